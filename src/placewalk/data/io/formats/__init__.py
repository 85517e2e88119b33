"""One reader for each file format. They give cells, and know nothing of what the cells mean."""
