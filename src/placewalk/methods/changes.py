"""What a live method is told about the writes made since its fit.

Venues are indexed as in the catalogue: the dataset's venues, its cold venues, then those added since. Users are the
dataset's, its inactive users, then newcomers. An index never changes its meaning.
"""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class VenueChange:
    """The present details of a venue that was added or changed."""

    venue: int
    lat: float
    lon: float
    name: str | None
    category: str | None
    popularity: float | None
    sensitive: bool


@dataclass(slots=True)
class Changes:
    """The writes since the last `Method.update`, each list in the order of the log.

    A check-in is (user, venue, time). In `checkins`, a bare user index means that all of that user's earlier check-ins
    are void, fitted ones too; any that still count follow it again.
    """

    venues: list[VenueChange] = field(default_factory=list)
    checkins: list[tuple[int, int, float] | int] = field(default_factory=list)
