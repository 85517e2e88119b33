"""What can be said about why a venue was listed. `ranking/wording.py` puts it into words."""

from enum import IntEnum
from typing import NamedTuple

from placewalk.arrays import Indices


class Reason(IntEnum):
    """A reason comes with one number, which counts people wherever the reason speaks of others."""

    PLAIN = 0  # nothing to add: the ranking path states a plain fact
    OWN_VISITS = 1  # the user's check-ins there
    FRIENDS = 2  # friends who have been
    VISITORS = 3  # people who have been
    CLOSE = 4
    LOCAL_GUIDES = 5  # experts and trusted users who have been
    FIND = 6  # similar users who are regulars at this little-known venue
    SIMILAR_PEOPLE = 7  # people who have been, and who share venues with the user
    NEXT_STOP = 8  # people who went there from where the user is
    BUSY_NOW = 9  # people who have been at this hour
    TRENDING = 10  # people who have been lately
    OWN_KIND = 11  # the user's venues of the same category
    OWN_ROUTE = 12  # times that the user went there from here
    LONE_FIND = 13  # a FIND of too few people to mention
    LIKE_OWN_VENUE = 14  # the index of one of the user's own ordinary venues, which this one resembles
    NEW_AND_RISING = 15  # people who have been to this new venue
    # The ranking path gives the rest, and a method may give KIND_FOR_HOUR.
    OPEN_UNTIL = 16  # the closing time, in minutes after local midnight
    SAVED = 17
    LIKED = 18
    WELL_RATED = 19  # the mean rating, in tenths
    WELL_KNOWN = 20  # the venue table's popularity
    KIND_FOR_HOUR = 21  # the local hour, at which people go to this kind of place
    UNDISCOVERED = 22
    SHORT_WALK = 23  # minutes


ABOUT_OTHERS = frozenset(
    {Reason.FRIENDS, Reason.VISITORS, Reason.LOCAL_GUIDES, Reason.FIND, Reason.SIMILAR_PEOPLE}
    | {Reason.NEXT_STOP, Reason.BUSY_NOW, Reason.TRENDING, Reason.NEW_AND_RISING}
)


class Reasons(NamedTuple):
    """A method's `explain` returns one code of `Reason` and one number for each pair that it was asked about."""

    codes: Indices
    numbers: Indices
