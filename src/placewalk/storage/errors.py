"""The ways in which the log of writes can fail its reader."""

from placewalk.errors import InputError


class Unavailable(Exception):
    """The database did not do what was asked, and may later. The message gives the cause, and quotes no row."""


class NeverServed(InputError):
    """The database holds no log of writes, and was not to be given one."""


class MissingWrites(InputError):
    """Check-ins that a model lacks were dropped from the database, so it cannot be brought up to date."""


def unknown_schema(name: str, version: int, known: int) -> InputError:
    """Returns the error for a database that a newer release has written."""
    return InputError(
        f"The database {name} has schema version {version}, and this placewalk knows version {known}."
        " It was written by a newer release: upgrade placewalk."
    )
