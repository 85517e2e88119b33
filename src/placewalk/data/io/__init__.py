"""From bytes and databases to raw tables, and from results back to files."""
