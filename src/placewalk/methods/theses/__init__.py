"""The methods that the two theses propose."""
