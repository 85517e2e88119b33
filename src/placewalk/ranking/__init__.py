"""The one ranking path, from a caller's ids to lists with reasons."""
