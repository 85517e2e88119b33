"""What one request may ask, and how many may wait."""

BODY_BYTES = 4 << 20
BODY_WAIT_S = 30.0
QUERY_STRING_BYTES = 16 << 10
CHECKINS_IN_BATCH = 10_000
QUERIES_IN_BATCH = 1_000
PLACES_IN_LIST = 1_000
PLACES_IN_BATCH = 100_000
WAITING = 128  # Reads and writes each have this many places, so that a slow database holds up no read.
CONNECTIONS = 1_000
WRITE_WAIT_S = 15.0
