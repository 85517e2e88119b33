"""How a Dataset becomes training data and cases, under each protocol."""
