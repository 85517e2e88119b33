"""Following the tables of an app: noticing new rows, and turning them into writes."""
