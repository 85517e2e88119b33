"""The kinds of table, and the names under which their columns are known."""

import re
from collections.abc import Mapping
from typing import NamedTuple


class TableSchema(NamedTuple):
    """A kind of table. Each role lists its column names as `plain` spells them, the likeliest first."""

    name: str
    roles: Mapping[str, list[str]]
    required: tuple[str, ...]
    part_names: str  # a pattern for the file, sheet or table that holds it, where there are several


def _roles(**names: str) -> dict[str, list[str]]:
    return {role: spellings.split() for role, spellings in names.items()}


def plain(name: str) -> str:
    """
    >>> [plain(name) for name in ("User ID ", "userId", "user_id:token", "Latitude (deg)", "[user]")]
    ['userid', 'userid', 'userid', 'latitude', 'user']
    """
    return re.sub(r"[\W_]", "", re.sub(r":(token|float)(_seq)?$|(?<=.)\([^(]*\)$", "", name.strip().casefold()))


_USER = "userid user uid personid customerid memberid visitorid person customer member visitor username"
_VENUE = "venueid placeid poiid businessid locationid locid spotid itemid vid venue place poi business location item"
_PLACE = _roles(
    lat="lat latitude venuelat venuelatitude",
    lon="lon longitude lng long venuelon venuelng venuelongitude",
    name="venuename placename poiname businessname locationname spotname itemname name",
    category="venuecategory venuecategoryname categoryname category categories placecategory poicategory",
)
_TIMES = _roles(
    time="utctimestamp utctime timestamputc timeutc checkintime timestamp datetime time localtime visittime"
    " checkedinat visitedat createdat unixtime epoch ts",
    date="date checkindate visitdate",
    offset="timezoneoffset utcoffset tzoffset offset",
)
_COUNT = (
    "count counts visits visitcount nvisits numvisits totalvisits timesvisited checkins checkincount ncheckins"
    " numcheckins totalcheckins numrepeat clicktimes frequency freq"
)

CHECKINS = TableSchema(
    "checkins",
    _roles(user=_USER, venue=_VENUE, count=_COUNT) | _TIMES | _PLACE,
    ("user", "venue"),
    r"check.?in|visit|review|\.inter$",
)
FRIENDS = TableSchema(
    "friends",
    _roles(
        user=f"userid1 user1 user1id usera sourceid source from {_USER}",
        friend="userid2 user2 user2id userb targetid target to friendid friend frienduserid",
        friends="friends friendids",  # several in one cell
    )
    | _TIMES
    | {"time": [*_TIMES["time"], "since", "friendssince"]},
    ("user", "friend"),
    r"friend|edge|\.net$",
)
VENUES = TableSchema(
    "venues",
    _roles(venue=f"{_VENUE} id")
    | _PLACE
    | _roles(public="public ispublic", private="private isprivate", closed="closed isclosed", open="open isopen"),
    ("venue",),
    r"venue|place|poi|business|\.item$",
)
QUERIES = TableSchema(
    "queries",
    _roles(user=_USER, at=f"at atvenue {_VENUE}") | {axis: _PLACE[axis] for axis in ("lat", "lon")} | _TIMES,
    (),
    r"quer",
)
LISTS = TableSchema(
    "lists",
    _roles(task="task", form="form", fold="fold", case="case caseid", rank="rank", venue=_VENUE),
    ("task", "case", "rank", "venue"),
    r"list|rank",
)
# Those whose columns the user can name
KINDS = {kind.name: kind for kind in (CHECKINS, FRIENDS, VENUES, QUERIES)}
