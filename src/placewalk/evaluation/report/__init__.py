"""An evaluation's tables, charts and files."""
