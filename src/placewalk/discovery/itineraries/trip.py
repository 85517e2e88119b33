"""An itinerary as its caller gets it."""

from datetime import datetime
from typing import Annotated, Any, NamedTuple

import polars as pl
from pydantic import Field
from pydantic_core import to_jsonable_python

from placewalk.data.dataset import INSTANT
from placewalk.data.io.export import features
from placewalk.ranking.places import OBJECT_COLUMNS, PLACE_SCHEMA, json_text
from placewalk.terminal import aligned


class Stop(NamedTuple):
    """A stop is one venue of an itinerary."""

    venue: Annotated[str, Field(description="The venue's id")]
    name: Annotated[str | None, Field(description="Its name, if it has one")]
    category: Annotated[str | None, Field(description="Its category, if it has one")]
    lat: Annotated[float, Field(description="Its latitude, in degrees")]
    lon: Annotated[float, Field(description="Its longitude, in degrees")]
    arrive: Annotated[datetime | None, Field(description="In the venue's own zone; null if the plan has no time")]
    leave: Annotated[datetime | None, Field(description="In the venue's own zone; null if the plan has no time")]
    stay_minutes: Annotated[float, Field(description="How long people usually stay")]
    walk_m: Annotated[float, Field(description="The walk from the stop before, or from the start")]
    walk_minutes: Annotated[float, Field(description="How long it takes to get here from there")]
    reason: Annotated[str, Field(description="Why it is in the plan, in English")]
    reason_code: Annotated[str, Field(description="The kind of reason, for wording it in another language")]
    reason_values: Annotated[dict[str, Any], Field(description="What the reason states, such as a number of people")]
    attributes: Annotated[dict[str, Any], Field(description="The venue's attributes, such as its cuisine")]
    open_until: Annotated[datetime | None, Field(description="When it shuts; null unless it is known to be open")]
    promoted: Annotated[bool, Field(description="Whether `boost` lifted it")]


_TYPES = PLACE_SCHEMA | {"arrive": INSTANT, "leave": INSTANT}
_SCHEMA = {field: _TYPES.get(field, pl.Float64) for field in Stop._fields}


class Itinerary(list[Stop]):
    """An itinerary is a list of stops, in order. It includes neither the start nor the end.

    Attributes:
        minutes: How long it all takes, with the walk to the end.
        walk_m: How far it all is, with the walk to the end.
        route: The (latitude, longitude) of the start, of each stop, and of the end if there is one.
        unknown_user: Whether a user was named, and answered as a newcomer.
    """

    minutes: float
    walk_m: float
    route: list[tuple[float, float]]
    unknown_user: bool

    def to_polars(self) -> pl.DataFrame:
        """Returns a row for each stop, numbered from 1 in `stop`. Objects are JSON text; times are in UTC."""
        columns: dict[str, Any] = {field: [getattr(stop, field) for stop in self] for field in Stop._fields}
        columns |= {field: list(map(json_text, columns[field])) for field in OBJECT_COLUMNS}
        return pl.DataFrame(columns, _SCHEMA).with_row_index("stop", 1)

    def to_geojson(self) -> dict[str, Any]:
        """Returns a FeatureCollection with a point for each stop, and last a line along the route."""
        points = to_jsonable_python(features(self.to_polars()).to_dicts())
        line = {"type": "LineString", "coordinates": [[lon, lat] for lat, lon in self.route]}
        route = {"type": "Feature", "geometry": line, "properties": {"minutes": self.minutes, "walk_m": self.walk_m}}
        return {"type": "FeatureCollection", "features": [*points, route]}

    def __repr__(self) -> str:
        rows = [("", "when", "venue", "name", "walk", "reason")]
        for number, stop in enumerate(self, 1):
            when = f"{stop.arrive:%H:%M}-{stop.leave:%H:%M}" if stop.arrive else f"{stop.stay_minutes:.0f} min"
            reason = stop.reason + " (promoted)" * stop.promoted
            rows.append((str(number), when, stop.venue, stop.name or "", f"{stop.walk_m:,.0f} m", reason))
        total = f"{self.minutes:.0f} minutes in all, with {self.walk_m:,.0f} m of walking."
        return "\n".join([*aligned(rows, right={0, 4}), total])
