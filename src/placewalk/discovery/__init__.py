"""Questions that are built on the ranking path: similar places, trending places, categories and itineraries."""
