"""The one ranking path, from a query to a list of places."""
