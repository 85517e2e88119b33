"""The recommendation methods: one file each, listed in `table.py`."""
