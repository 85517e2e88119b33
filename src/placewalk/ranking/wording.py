"""Reasons in words, and as a code with values for an app to word in its own language."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from placewalk.methods.reasons import Reason
from placewalk.ranking.places import FrozenDict

# Each reason's words, and the name under which its number is given.
WORDS: dict[Reason, tuple[str, str | None]] = {
    Reason.PLAIN: ("a little-known place", None),
    Reason.OWN_VISITS: ("you have been here {}", "times"),
    Reason.FRIENDS: ("{} of your friends have been", "people"),
    Reason.VISITORS: ("{} people have been here", "people"),
    Reason.CLOSE: ("close by", None),
    Reason.LOCAL_GUIDES: ("a favourite of {} local experts and trusted people", "people"),
    Reason.FIND: ("little known; a regular haunt of {} people who share your places", "people"),
    Reason.SIMILAR_PEOPLE: ("{} people who share your places have been", "people"),
    Reason.NEXT_STOP: ("often the next stop from here", None),
    Reason.BUSY_NOW: ("busy at this hour", None),
    Reason.TRENDING: ("popular lately", None),
    Reason.OWN_KIND: ("the kind of place that you go to", None),
    Reason.OWN_ROUTE: ("you have gone here next {}", "times"),
    Reason.LONE_FIND: ("little known; found by way of the places that you go to", None),
    Reason.LIKE_OWN_VENUE: ("because you like {}", None),
    Reason.NEW_AND_RISING: ("new, and filling up", None),
    Reason.OPEN_UNTIL: ("open until {}", "time"),
    Reason.SAVED: ("you saved this", None),
    Reason.LIKED: ("you like this", None),
    Reason.WELL_RATED: ("rated {} out of 5", "rating"),
    Reason.WELL_KNOWN: ("a well-known place", None),
    Reason.KIND_FOR_HOUR: ("a good kind of place for this hour", None),
    Reason.SHORT_WALK: ("about {} min on foot", "minutes"),
    Reason.UNDISCOVERED: ("a place still to be discovered", None),
}
_BY_CODE = {reason.value: (reason.name.lower(), *words) for reason, words in WORDS.items()}


class Wording(NamedTuple):
    """A wording holds a place's `reason`, `reason_code` and `reason_values`."""

    text: str
    code: str
    values: FrozenDict


def wording_of(code: int, number: int, venues: Mapping[int, tuple]) -> Wording:
    """Returns the wording of a reason. `venues` gives the id and name of a venue that the reason mentions.

    >>> wording_of(Reason.OWN_VISITS, 2, {})
    Wording(text='you have been here twice', code='own_visits', values={'times': 2})
    >>> wording_of(Reason.OPEN_UNTIL, 150, {}).text
    'open until 02:30'
    """
    code_name, words, name = _BY_CODE[code]
    if code_name == "like_own_venue":
        venue, called = venues[number][:2]
        text = words.format(called) if called else "like another place that you go to"
        return Wording(text, code_name, FrozenDict(venue=venue, name=called))
    value: Any
    match name:
        case "times":
            value, shown = number, {1: "once", 2: "twice"}.get(number, f"{number:,} times")
        case "time":
            value = f"{number // 60:02}:{number % 60:02}"
            shown = value if number else "midnight"
        case "rating":
            value, shown = number / 10, f"{number / 10:.1f}"
        case _:
            value, shown = number, f"{number:,}"
    return Wording(words.format(shown), code_name, FrozenDict({name: value} if name else {}))
