"""Public datasets, and a simulated city."""
