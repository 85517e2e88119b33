"""The durable log of writes, in SQLite or PostgreSQL."""
