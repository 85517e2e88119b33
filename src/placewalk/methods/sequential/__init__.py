"""Methods that predict the next venue from the order of a user's latest check-ins."""
