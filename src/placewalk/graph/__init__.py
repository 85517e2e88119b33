"""Graph machinery that methods share."""
