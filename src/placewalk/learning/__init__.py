"""Training machinery that methods share."""
