"""Cutting data into regions and fitting them, with only a part of it in memory at a time."""
