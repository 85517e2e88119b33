"""A world that is too large for one model, as a folder with a model for each region."""
