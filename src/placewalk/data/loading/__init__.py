"""Turns raw tables into checked ones, and those into a Dataset."""

from placewalk.data.loading.loader import load, read

__all__ = ["load", "read"]
