"""The statistics that the signals read. Each is a function of the log of check-ins so far, and of nothing later."""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core import cgutils

from placewalk.arrays import Mask, Scores
from placewalk.data.zones import ZoneOffsets
from placewalk.kernels.compiling import intrinsic, kernel
from placewalk.methods.blend.rows import Rows


def record(**fields: str) -> np.dtype:
    """Returns the type of a record whose fields kernels read as attributes."""
    return np.dtype(list(fields.items()), align=True)


# Indices are unsigned where they can be, which spares numba its check for a negative one.
CITY = record(
    privacy="?",
    has_time_of_day="?",
    least_people="i4",  # how many established others must stand behind a link from a user to a venue
    arrivals="i4",  # how many users have checked in
    venue_count="i4",
    experience="f8",  # summed over users; the next is the sum of its squares
    experience_squared="f8",
    votes="f8",
    popularity="f8",  # the greatest of any venue
    epoch="f8",  # the clock's reading at which decayed sums have their face value
)
VENUE = record(
    x="f4",
    y="f4",
    z="f4",
    category="u4",  # 0 for none, like the kind
    kind="u4",
    zone="i4",
    popularity="f4",  # the venue table's count, as an equivalent number of visitors
)
USER = record(
    standing="f4",  # the weight of their votes, from 0 to 1; at 1 they are established
    bit="u4",  # one of 32 bits, so that a few distinct people can be counted without a set
    venue_count="i4",
    day_count="i4",
    last_day="i4",
    experience="i4",
)
CHECKIN = record(
    time="f8",
    venue="u4",
    stamp="f4",
    vote="f4",  # 1 for a first visit, and less for a return, above all a quick one
    earlier="i4",  # the user's earlier visits to the venue
    count="i4",
    own_venues="i4",  # how many venues the user had been to
    hop_m="f4",  # the length of the move that ended here, or -1 if none did
    quarter="i2",
    weekday="i2",
)
VISIT = record(
    venue="u4",
    count="i4",
    last="f4",
    before_last="f4",  # a visit that was a day old when a later one came, or infinity; others see this until `last` is
)
VISITOR = record(user="u4", stamp="f4")


class Stats(NamedTuple):
    """All the state of a live model. The arrays have spare room at their ends."""

    city: np.ndarray  # one record, like the clock
    clock: np.ndarray
    zones: ZoneOffsets
    venues: np.ndarray
    sensitive: Mask  # by venue; never true with privacy off
    users: np.ndarray
    checkins: Rows  # by user, in the order of the log; none is at a sensitive venue
    visits: Rows  # by user, in ascending order of venue
    visitors: Rows  # by venue, in the order of their first visits
    links: Rows  # by venue; see `signals/sequence.py`
    crowd: np.ndarray  # by venue; see `signals/crowd.py`, like the next
    crowd_summaries: np.ndarray
    venue_hours: Scores  # see `signals/hours.py`, like the next
    category_hours: Scores
    categories: np.ndarray  # see `signals/kinds.py`, like the rest
    kinds: np.ndarray
    kind_moves: Scores
    usual_move_lifts: Scores


@intrinsic
def clear(typing: Any, record: Any) -> Any:
    """Sets every field of a record to zero, in a kernel."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        cgutils.memset(builder, arguments[0], cgutils.intp_t(record.size), 0)

    return types.void(record), generate


@kernel(allocates=False)
def metres_between(one: Any, other: Any) -> float:
    """Returns the straight distance between two venues' records."""
    return np.sqrt((one.x - other.x) ** 2 + (one.y - other.y) ** 2 + (one.z - other.z) ** 2)
