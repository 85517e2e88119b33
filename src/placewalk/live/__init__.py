"""Writes to a fitted model: their events, the overlay that holds them, and merging them at a refit."""
