"""Small tables for the tests of reading, and a way to compare what was read."""

from datetime import UTC, datetime

CHECKINS = """\
user,venue,time,lat,lon,name
ana,007,2024-03-14 18:05:09,40.7363,-73.9922,Café Zoë
ana,NA,2024-03-02 09:30:00,40.7469,-74.0082,"Joe's Pizza, Broadway"
björn,NA,2024-04-25 23:59:59,40.7469,-74.0082,"Joe's Pizza, Broadway"
1234567890123456789,007,2024-12-31 12:00:00,40.7363,-73.9922,Café Zoë
"""


def utc(*parts):
    return datetime(*parts, tzinfo=UTC)


def saved(folder, content, name="checkins.csv"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def contents(dataset):
    """Everything that a Dataset was built from, as plain lists."""
    return [table.rows() for table in dataset.tables()]


def left_out(table_account):
    return {cause: each.first_lines for cause, each in table_account.left_out.items()}
