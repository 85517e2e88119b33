"""The HTTP service and its map, the durable store of writes, and refitting from it."""
