"""The routes of the HTTP interface, with their request and response schemas."""
