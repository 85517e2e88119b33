"""What the map draws around the recommendations. It shows a private venue only among its visitor's own."""

import math
from datetime import UTC, datetime
from typing import Annotated, Any

import numpy as np
import polars as pl
from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field
from starlette.responses import FileResponse

from placewalk.data.zones import zone_name
from placewalk.live.catalogue import Catalogue
from placewalk.live.schemas import IdText, Latitude, Longitude
from placewalk.query.eligibility import CLOSED, PRIVATE
from placewalk.query.options import options_of
from placewalk.service.manager import ModelManager
from placewalk.service.pages.streets import ARCHIVE_ROUTE, Streets, streets_from
from placewalk.service.responses import json_response, problem

_MOST_DOTS = 20_000
_MOST_ROWS = 2_000
_SUGGESTIONS = 12
_SQUARE_DEGREES = 0.02  # about two kilometres


class Overview(BaseModel):
    """Holds what the map needs before its first query."""

    name: str = Field(description="The model file's name, without its ending")
    methods: list[str] = Field(description="Those that a query may name, the model's own first")
    centre: tuple[float, float] = Field(description="The latitude and longitude where public venues are densest")
    defaults: dict[str, Any] = Field(description="The model's `radius_m`, `visited` and `surprise`")
    has_hours: bool = Field(description="Whether any venue has opening hours")
    latest_checkin: datetime | None = Field(description="Null if no check-in has a date")
    streets: Streets


class Zone(BaseModel):
    """Names a time zone."""

    zone: str = Field(examples=["America/New_York"])


class Dots(BaseModel):
    """Holds the positions of public venues."""

    dots: list[list[float]] = Field(description="Each is a latitude, a longitude and a count of visitors")


class UserMatch(BaseModel):
    """Names a fitted user, and counts the venues that they have visited."""

    user: str
    venues: int


class UserMatches(BaseModel):
    """Holds the users whose id has some prefix."""

    users: list[UserMatch]


class Person(BaseModel):
    """Says what the service knows of one person, apart from where they have been."""

    known: bool = Field(description="False if a write under this id would create a user")
    checkins: int
    venues: int
    friends: list[str] = Field(description="Their ids, which a query may give as `companions`")
    saved: list[str] = Field(description="Venue ids")
    dismissed: list[str] = Field(description="Venue ids")


class _Located(BaseModel):
    venue: str = Field(description="The venue's id")
    name: str | None = Field(description="Its name, if it has one")
    category: str | None = Field(description="Its category, if it has one")
    lat: float
    lon: float


class VisitedVenue(_Located):
    """Counts a person's check-ins at one venue."""

    checkins: int


class VisitedVenues(BaseModel):
    """Holds a person's venues, and their totals."""

    visits: list[VisitedVenue] = Field(description=f"At most {_MOST_ROWS:,}")
    venues: int
    checkins: int
    friends: int


class SubgraphVenue(_Located):
    """Says who links a venue to the person. A count that could single anyone out is null."""

    own: bool
    friends: int | None
    experts: int | None
    trusted: int | None


class SubgraphVenues(BaseModel):
    """Holds the venues of a person's subgraph."""

    venues: list[SubgraphVenue] = Field(description=f"At most {_MOST_ROWS:,}, the person's own first")


def map_routes(manager: ModelManager, tiles: str | None, tiles_credit: str) -> APIRouter:
    """Returns the routes that the map needs besides an app's own."""
    routes = APIRouter(prefix="/v1/map", tags=["The map"])
    _add_city_routes(routes, manager, streets_from(tiles, tiles_credit))
    _add_people_routes(routes, manager)
    return routes


def no_map_routes() -> APIRouter:
    """Returns a route that tells the map why a folder of regions has none."""
    routes = APIRouter(prefix="/v1/map", include_in_schema=False)

    @routes.get("/{part}")
    async def refuse(part: str) -> Response:
        return problem(404, "The map shows a single model, and this service has a folder of regions.")

    return routes


def _add_city_routes(routes: APIRouter, manager: ModelManager, streets: Streets) -> None:
    @routes.get("/overview")
    def overview() -> Overview:
        """Gives the methods, the defaults, the source of streets, and a place to begin."""
        version = manager.version
        live = version.model.live
        return Overview(
            name=manager.path.stem,
            methods=list(version.models),
            centre=_densest_point(live.catalogue),
            defaults=options_of(version.model.defaults, {}).model_dump(include={"radius_m", "visited", "surprise"}),
            has_hours=live.catalogue.timetable.any_hours,
            latest_checkin=datetime.fromtimestamp(live.latest_time, UTC) if math.isfinite(live.latest_time) else None,
            streets=streets,
        )

    @routes.get("/zone")
    def zone(lat: Latitude, lon: Longitude) -> Zone:
        """Names the time zone at a position."""
        return Zone(zone=zone_name(lat, lon))

    @routes.get("/dots", response_model=Dots)
    def dots(south: Latitude = -90, west: Longitude = -180, north: Latitude = 90, east: Longitude = 180) -> Response:
        """Lists the most visited of the public venues in a box."""
        catalogue = manager.live.catalogue
        shown = _public_venues(catalogue)
        lat, lon, visitors = catalogue.lat[shown], catalogue.lon[shown], catalogue.visitor_counts[shown]
        inside = np.flatnonzero((south <= lat) & (lat <= north) & (west <= lon) & (lon <= east))
        chosen = inside[np.argsort(-visitors[inside], kind="stable")[:_MOST_DOTS]]
        columns = (lat[chosen].round(5).tolist(), lon[chosen].round(5).tolist(), visitors[chosen].tolist())
        return json_response({"dots": list(zip(*columns, strict=True))})

    if file := streets.file:

        @routes.get(ARCHIVE_ROUTE, response_class=FileResponse)
        async def street_tiles() -> Response:
            """Serves the PMTiles file that `--tiles` named. Ask for parts of it with the Range header."""
            return FileResponse(file, media_type="application/vnd.pmtiles")


def _add_people_routes(routes: APIRouter, manager: ModelManager) -> None:
    @routes.get("/users", response_model=UserMatches)
    def users(prefix: Annotated[str, Query(max_length=256)] = "") -> Response:
        """Lists the fitted users whose id begins so, those with the most venues first."""
        live = manager.live
        dataset = live.dataset
        table = pl.DataFrame({"user": dataset.user_ids.series, "venues": np.diff(dataset.visits.offsets)})
        table = table.filter(~live.erased[: dataset.user_count], pl.col("user").str.starts_with(prefix))
        table = table.sort(pl.col("user") == prefix, "venues", descending=True, maintain_order=True)
        return json_response({"users": table.head(_SUGGESTIONS).to_dicts()})

    @routes.get("/person")
    def person(user: IdText) -> Person:
        """Says whether a person is known, who their friends are, and what they have saved and dismissed."""
        live = manager.live
        profile, feedback = live.known_of(user), live.feedback_of(user)

        def venues_marked(wanted: str) -> list[str]:
            return sorted(live.catalogue.listing(venue)[0] for venue, kind in feedback if kind == wanted)

        return Person(
            known=live.index_of(user) >= 0,
            checkins=int(profile.counts.sum()),
            venues=len(profile.venues),
            friends=sorted(map(live.user_id, profile.friends.tolist())),
            saved=venues_marked("save"),
            dismissed=venues_marked("dismiss"),
        )

    @routes.get("/visits", response_model=VisitedVenues)
    def visits(user: IdText) -> Response:
        """Lists a person's venues, fitted and recorded, the most visited first."""
        live = manager.live
        profile = live.known_of(user)
        table = live.catalogue.listings(profile.venues).with_columns(checkins=profile.counts)
        rows = table.sort("checkins", "venue", descending=[True, False]).head(_MOST_ROWS).to_dicts()
        totals = {"venues": len(table), "checkins": int(profile.counts.sum()), "friends": len(profile.friends)}
        return json_response({"visits": rows, **totals})

    @routes.get("/subgraph", response_model=SubgraphVenues)
    def subgraph(lat: Latitude, lon: Longitude, user: IdText | None = None, radius_m: float | None = None) -> Response:
        """Lists the venues of a person's subgraph, with how many friends, experts and trusted users link each."""
        table = manager.version.model.subgraph(user, (lat, lon), radius_m)
        return json_response({"venues": table.sort("own", descending=True).head(_MOST_ROWS).to_dicts()})


def _public_venues(catalogue: Catalogue) -> np.ndarray:
    count = len(catalogue)  # The length is read first, since another thread may be adding a venue.
    return np.flatnonzero(catalogue.flags[:count] & (PRIVATE | CLOSED) == 0)


def _densest_point(catalogue: Catalogue) -> tuple[float, float]:
    """Returns the middle of the public venues in the square of the grid that has most of them."""
    shown = _public_venues(catalogue)
    venues = pl.DataFrame({"lat": catalogue.lat[shown], "lon": catalogue.lon[shown]})
    squares = venues.group_by(row=pl.col("lat") // _SQUARE_DEGREES, column=pl.col("lon") // _SQUARE_DEGREES)
    middles = squares.agg(pl.col("lat", "lon").median(), pl.len()).sort("len", "row", "column")
    return middles.select("lat", "lon").row(-1) if len(middles) else (0, 0)
