"""The default method: a cheap pass over the vicinity, then a small network over many signals for a shortlist."""
