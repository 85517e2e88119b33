"""From raw tables to checked ones, and from those to a Dataset."""

from placewalk.data.loading.checkins import load, read

__all__ = ["load", "read"]
