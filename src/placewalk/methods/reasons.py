"""What a method can say about why it listed a venue. `ranking/explanations.py` puts it into words."""

from enum import IntEnum
from typing import NamedTuple

from placewalk.arrays import Indices


class Reason(IntEnum):
    """Each comes with one number, which counts people wherever the reason speaks of others."""

    PLAIN = 0  # nothing to add: the model states the plainest true fact
    OWN_VISITS = 1  # the user's check-ins there
    FRIENDS = 2  # friends who have been
    VISITORS = 3  # people who have been
    CLOSE = 4
    LOCAL_GUIDES = 5  # experts and trusted users who have been
    FIND = 6  # similar users for whom this little-known venue is a regular haunt
    SIMILAR_PEOPLE = 7  # people who have been, and who share venues with the user
    NEXT_STOP = 8  # people who went there from where the user is
    BUSY_NOW = 9  # people who have been at this hour
    TRENDING = 10  # people who have been lately
    OWN_KIND = 11  # the user's venues of the same category
    OWN_ROUTE = 12  # times that the user went there from here
    LONE_FIND = 13  # a FIND of too few people to mention


ABOUT_OTHERS = frozenset(
    {Reason.FRIENDS, Reason.VISITORS, Reason.LOCAL_GUIDES, Reason.FIND, Reason.SIMILAR_PEOPLE}
    | {Reason.NEXT_STOP, Reason.BUSY_NOW, Reason.TRENDING}
)


class Reasons(NamedTuple):
    codes: Indices
    numbers: Indices
