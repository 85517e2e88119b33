"""Itineraries: a sequence of stops, chosen as a whole from the model's own scores."""
