"""The kinds of table, the roles that their columns play, and the names by which each role is known."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property


@dataclass(frozen=True, eq=False)
class TableSchema:
    """Describes one kind of table. Each role lists its column names as `plain` spells them, the likeliest first."""

    name: str
    title: str  # How a message refers to the table.
    roles: Mapping[str, list[str]]
    required: tuple[str, ...]
    part_names: str  # A pattern for the file, sheet or table that holds it, where there are several.

    @cached_property
    def spellings(self) -> dict[str, list[tuple[str, int]]]:
        """Returns the roles that each column name can have, and the name's rank among those of each role."""
        found: dict[str, list[tuple[str, int]]] = {}
        for role, names in self.roles.items():
            for rank, name in enumerate(dict.fromkeys(names)):
                found.setdefault(name, []).append((role, rank))
        return found


def plain(name: str) -> str:
    """Returns a column's name without its letter case, punctuation, unit or type.

    >>> [plain(name) for name in ("User ID ", "userId", "user_id:token", "Latitude (deg)", "[user]")]
    ['userid', 'userid', 'userid', 'latitude', 'user']
    """
    bare = re.sub(r":(token|float)(_seq)?$|(?<=.)\([^(]*\)$", "", name.strip().casefold())
    return re.sub(r"[\W_]", "", bare)


VENUE_WORDS = ("venue", "place", "poi", "business", "location", "spot", "item", "restaurant", "store", "shop")


def _roles(**names: str) -> dict[str, list[str]]:
    return {role: spellings.split() for role, spellings in names.items()}


def _of_venue(names: str) -> str:
    """Returns each name with each word for a venue before it, as in `venuename` and `placename`."""
    return " ".join(word + name for word in VENUE_WORDS for name in names.split())


_USER = (
    "userid user uid personid customerid memberid visitorid useruid useruuid person customer member visitor username"
)
_VENUE = (
    "venueid placeid poiid businessid locationid locid spotid itemid vid venue place poi business location item"
    f" {_of_venue('id uuid')} fsqplaceid fsqid gmapid"
)
_POSITION = _roles(
    lat=f"lat latitude {_of_venue('lat latitude')} latitudee7 late7 geometryy locationy",
    lon=f"lon longitude lng long {_of_venue('lon lng longitude')} longitudee7 lnge7 lone7 geometryx locationx",
    position="geometry geom thegeom wkbgeometry geog geography wkt wkb position coordinates coordinate coords coord"
    " latlon latlng latlong lonlat lnglat longlat location loc point geopoint geo geolocation gps center centroid"
    f" {_of_venue('location coordinates position geometry')}",
    latlon="",  # These two are one column of pairs, in an order that the user gives.
    lonlat="",
)
_CATEGORY = _roles(
    category="venuecategory venuecategoryname categoryname category categories"
    f" {_of_venue('category categoryname categories catname')} fsqcategorylabels categorylabels categorylabel"
    " categorytitle categorynames primarycategory maincategory topcategory basiccategory taxonomy catname fclass"
    f" {_of_venue('type types')} primarytype",
    subcategory="subcategory subcategoryname",
    other_categories="categoriesalternate taxonomyalternates secondarycategories othercategories categories",
)
_TIMES = _roles(
    time="utctimestamp utctime timestamputc timeutc checkintime timestamp datetime time localtime visittime"
    " checkedinat visitedat unixtime epoch ts eventtimestamp eventtime eventts checkintimestamp checkinat"
    " visittimestamp visitedon occurredat arrivedat arrivaltime starttime starttimestamp starttimestampms startedat"
    " timestampms datetimeutc utcdatetime createdat createdatutc createdutc createdtime createdon created",
    date="date checkindate visitdate eventdate",
    offset="timezoneoffset utcoffset tzoffset offset",
)
_COUNT = (
    "count counts visits visitcount nvisits numvisits totalvisits timesvisited checkins checkincount ncheckins"
    " numcheckins totalcheckins numrepeat clicktimes frequency freq"
)
_RATING = "rating stars userrating starrating"
CLOSURES = _roles(
    closed="closed isclosed",
    open="open isopen",
    closed_on="dateclosed closeddate closedon closedat closuredate closingdate deletedat",
    status="operatingstatus businessstatus operationalstatus venuestatus placestatus status",
    permanently_closed="permanentlyclosed ispermanentlyclosed closedpermanently deleted isdeleted",
    active="active isactive",
)

CHECKINS = TableSchema(
    "checkins",
    "check-ins",
    _roles(user=_USER, venue=_VENUE, count=_COUNT, rating=_RATING, name=f"{_of_venue('name')} name")
    | _TIMES
    | _POSITION
    | _CATEGORY,
    ("user", "venue"),
    r"check.?in|visit|review|timeline|\.inter$",
)
FRIENDS = TableSchema(
    "friends",
    "friendships",
    _roles(
        user=f"userid1 user1 user1id usera sourceid source from fromid {_USER}",
        friend="userid2 user2 user2id userb targetid target to toid friendid friend frienduserid",
        friends="friends friendids",  # Several in one cell.
    )
    | _TIMES
    | {"time": [*_TIMES["time"], "since", "friendssince"]},
    ("user", "friend"),
    r"friend|edge|\.net$",
)
VENUES = TableSchema(
    "venues",
    "venue table",
    _roles(
        venue=f"venueid venue id {_VENUE} osmid gersid placekey uuid objectid fid gid",
        name=f"venuename placename poiname name {_of_venue('name')} names displayname title",
        public="public ispublic",
        private="private isprivate",
        sensitive="sensitive issensitive",
        hours="hours openinghours openhours businesshours workinghours operatinghours openingtimes",
        popularity="popularity reviewcount reviewscount numreviews numofreviews nreviews userratingstotal"
        " userratingcount ratingcount checkinscount statscheckinscount checkincount totalcheckins visitcount reviews",
        attributes="",  # An object that is kept whole, if the user names one.
    )
    | _POSITION
    | _CATEGORY
    | CLOSURES,
    ("venue",),
    r"venue|place|poi|business|\.item$",
)
FEEDBACK = TableSchema(
    "feedback",
    "feedback",
    _roles(
        user=_USER,
        venue=_VENUE,
        kind="kind feedbacktype feedbackkind feedback action reaction eventtype event type",
        value=f"value {_RATING} score",
    )
    | _TIMES,
    ("user", "venue"),
    r"feedback|rating|reaction",
)
QUERIES = TableSchema(
    "queries",
    "queries",
    _roles(user=_USER, at=f"at atvenue {_VENUE}", arrive="arrive arrival arrivetime arriveat arrivaltime")
    | _POSITION
    | _TIMES
    | {"time": [name for name in _TIMES["time"] if name != "arrivaltime"]},
    (),
    r"quer",
)
LISTS = TableSchema(
    "lists",
    "ranked lists",
    _roles(task="task", form="form", fold="fold", case="case caseid", rank="rank", venue=_VENUE),
    ("task", "case", "rank", "venue"),
    r"list|rank",
)
# The user can name the columns of these tables.
SCHEMAS = {schema.name: schema for schema in (CHECKINS, FRIENDS, VENUES, FEEDBACK, QUERIES)}

# These keys of OpenStreetMap say what a place is. (https://wiki.openstreetmap.org/wiki/Map_features)
OSM_KEYS = (
    *("amenity", "shop", "tourism", "leisure", "craft", "office", "healthcare", "social_facility", "club", "historic"),
    *("military", "railway", "public_transport", "aeroway", "natural", "building"),
    *("lgbtq", "gay", "access", "disused:amenity", "disused:shop"),  # These say more of it.
)

# These attributes are kept without being asked for, since they say nothing of any person.
USUAL_ATTRIBUTES = _roles(
    cuisine="cuisine cuisines",
    price="price pricelevel pricerange pricetier restaurantspricerange2",
    wheelchair="wheelchair wheelchairaccessible",
    outdoor_seating="outdoorseating",
    takeaway="takeaway takeout restaurantstakeout",
    delivery="delivery restaurantsdelivery",
    reservation="reservation reservations restaurantsreservations",
    wifi="wifi internetaccess",
    dogs="dogs dog dogsallowed",
    brand="brand brandname brandnames",
    diet="diet diets",
    vegan="vegan dietvegan",
    vegetarian="vegetarian dietvegetarian",
    gluten_free="glutenfree dietglutenfree",
    halal="halal diethalal",
    kosher="kosher dietkosher",
)
