"""The routes for a venue's details, similar and trending places, categories and itineraries."""

import json
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, get_type_hints

import polars as pl
from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, HTTPException, Path, Request, Response
from pydantic import BaseModel, ConfigDict, Field, create_model, model_validator

from placewalk.discovery.details import VenueDetails
from placewalk.discovery.itineraries.shape import Shape
from placewalk.discovery.itineraries.trip import Itinerary, Stop
from placewalk.discovery.lookup import UnknownVenue
from placewalk.discovery.parts import FILTERS, ITINERARY_PARTS
from placewalk.live.schemas import IdText, Latitude, Longitude
from placewalk.model.model import Model
from placewalk.parallel.threads import core_count
from placewalk.query.options import Options
from placewalk.ranking.parts.opening import local_time
from placewalk.service.manager import ModelManager
from placewalk.service.responses import json_response
from placewalk.service.routes.answers import feature_collection, split_lists
from placewalk.service.routes.schemas import Format, UrlRequest, documented_parameters, read_parameters

_GEOJSON = "application/geo+json"
_VenueId = Annotated[str, Path(description="The venue's id")]


class _Parameters(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        return {name: value for name, value in given.items() if value is not None} if isinstance(given, dict) else given

    @model_validator(mode="after")
    def _whole_positions(self) -> Any:
        for lat, lon in (("lat", "lon"), ("end_lat", "end_lon")):
            if (lat in self.model_fields_set) != (lon in self.model_fields_set):
                raise ValueError(f"give both {lat} and {lon}, or neither")
        if {"end", "end_lat"} <= self.model_fields_set:
            raise ValueError("give the end as a venue or as a position, not both")
        return self


def _parameters(name: str, shared: Iterable[str], **own: Any) -> Any:
    """Returns a schema with these parameters of a recommendation, and some of its own."""
    fields: dict[str, Any] = {
        part: (UrlRequest.model_fields[part].annotation, UrlRequest.model_fields[part]) for part in shared
    }
    return create_model(name, __base__=_Parameters, **fields | own)


def _optional(kind: Any, description: str) -> tuple[Any, Any]:
    return kind | None, Field(None, description=description)


_LIST_PARTS = ("user", "lat", "lon", "k", *FILTERS, "format")
VenueRequest = _parameters(
    "VenueRequest", ["user"], time=_optional(str, "When to say whether it is open; now if absent")
)
SimilarRequest = _parameters("SimilarRequest", _LIST_PARTS, time=_optional(str, "Leave out places that are shut then"))
TrendingRequest = _parameters(
    "TrendingRequest", _LIST_PARTS, time=_optional(str, "The end of the three hours that count; now if absent")
)
CategoriesRequest = _parameters("CategoriesRequest", ["lat", "lon", "radius_m", "bbox"])
ItineraryRequest = _parameters(
    "ItineraryRequest",
    ("user", "lat", "lon", "at", "method", *ITINERARY_PARTS, "format"),
    time=_optional(str, "When it starts, such as 2024-05-03T18:00-04:00; now if absent"),
    end=_optional(IdText, "The id of the venue at which to finish"),
    end_lat=_optional(Latitude, "With `end_lon`, the position at which to finish"),
    end_lon=_optional(Longitude, "The longitude of that position"),
    destinations_only=(bool, Field(True, description=Options.model_fields["destinations_only"].description)),
    **{name: (field.annotation, field) for name, field in Shape.model_fields.items()},
)
ItineraryRequest.model_config["json_schema_extra"] = {
    "examples": [
        {"user": "u0001", "lat": 40.742, "lon": -73.989, "time": "2024-09-27T18:00", "kinds": ["food", "bar", None]}
    ]
}

VenueResponse: Any = create_model("Venue", __doc__="One venue.", **get_type_hints(VenueDetails, include_extras=True))
StopSchema: Any = create_model("Stop", __doc__="One stop of an itinerary.", **get_type_hints(Stop, include_extras=True))


class ListedVenue(BaseModel):
    """Holds what similar and trending places have in common."""

    rank: int = Field(description="Its place in the list, from 1")
    venue: str = Field(description="The venue's id")
    name: str | None = Field(description="Its name, if it has one")
    category: str | None = Field(description="Its category, if it has one")
    lat: float = Field(description="Its latitude, in degrees")
    lon: float = Field(description="Its longitude, in degrees")
    attributes: dict[str, Any] = Field(description="The venue's attributes, such as its cuisine")
    open_until: datetime | None = Field(description="When it shuts, in its own zone; null unless open at `time`")


class SimilarPlace(ListedVenue):
    """Holds one similar place."""

    distance_m: float = Field(description="Metres from the position, or else from the venue that it is like")
    similarity: float = Field(description="Up to 1, which is the most alike")


class TrendingPlace(ListedVenue):
    """Holds one trending place."""

    distance_m: float | None = Field(description="Metres from the position; null if there is none")
    people: int = Field(description="How many people came in the three hours; never under three")
    usual: float = Field(description="How many usually come in those hours")


class CategoryCount(BaseModel):
    """Holds one value of the filter `categories`."""

    category: str = Field(description="What to filter by")
    level: Literal["family", "kind", "label"] = Field(description="A label is from the venue table, and the narrowest")
    family: str | None = Field(description="The family that it belongs to, if that is known")
    venues: int = Field(description="How many public venues it matches")


class SimilarResponse(BaseModel):
    """Holds the places that are like a venue."""

    places: list[SimilarPlace] = Field(description="The most alike first")


class TrendingResponse(BaseModel):
    """Holds the places that are busier than usual."""

    places: list[TrendingPlace] = Field(description="The most surprising crowd first")


class CategoriesResponse(BaseModel):
    """Holds what a list can be filtered by."""

    categories: list[CategoryCount] = Field(description="The commonest first")


class ItineraryResponse(BaseModel):
    """Holds one itinerary."""

    stops: list[StopSchema] = Field(description="In order, without the start and the end")
    minutes: float = Field(description="How long it all takes, with the walk to the end")
    walk_m: float = Field(description="How far it all is, with the walk to the end")
    method: str = Field(description="The method whose scores chose the stops")
    unknown_user: bool = Field(description="Whether a user was named, and answered as a newcomer")


def discovery_routes(manager: ModelManager) -> APIRouter:
    """Returns the routes. Each answers in a thread, since none is as quick as a plain recommendation."""
    routes, threads = APIRouter(tags=["Discovery"]), CapacityLimiter(core_count())

    def get(path: str, schema: Any, response: Any) -> Callable:
        return routes.get(path, responses=_documented(schema, response), openapi_extra=documented_parameters(schema))

    async def answer(respond: Callable[..., Response], schema: Any, request: Request, *path: str) -> Response:
        query = read_parameters(schema, request.query_params.multi_items())
        given = _given(query)
        given |= split_lists(given, manager.version.model.live, given.get("user"))
        try:
            return await to_thread.run_sync(respond, manager, given, *path, limiter=threads)
        except UnknownVenue as error:
            raise HTTPException(404 if path else 422, str(error)) from None

    @get("/v1/venues/{venue:path}/similar", SimilarRequest, SimilarResponse)
    async def similar(venue: _VenueId, request: Request) -> Response:
        """Lists the places most like a venue. Visited places are included unless `visited` says otherwise."""
        return await answer(_similar, SimilarRequest, request, venue)

    @get("/v1/venues/{venue:path}", VenueRequest, VenueResponse)
    async def venue(venue: _VenueId, request: Request) -> Response:
        """Describes one venue. A private one is unknown (404) to all but its own visitors."""
        return await answer(_venue, VenueRequest, request, venue)

    @get("/v1/trending", TrendingRequest, TrendingResponse)
    async def trending(request: Request) -> Response:
        """Lists the places that are busier than is usual for them at this hour."""
        return await answer(_trending, TrendingRequest, request)

    @get("/v1/categories", CategoriesRequest, CategoriesResponse)
    async def categories(request: Request) -> Response:
        """Lists what can be filtered by, with counts of public venues."""
        return await answer(_categories, CategoriesRequest, request)

    @get("/v1/itineraries", ItineraryRequest, ItineraryResponse)
    async def itinerary(request: Request) -> Response:
        """Plans an outing. Give a start, and `stops`, `minutes` or `kinds`, such as `kinds=food,bar,any`."""
        return await answer(_itinerary, ItineraryRequest, request)

    @routes.post("/v1/itineraries", responses=_documented(ItineraryRequest, ItineraryResponse))
    async def itinerary_from_body(body: ItineraryRequest, format: Format = "json") -> Response:  # type: ignore[valid-type]
        """Plans an outing from a JSON body. As GeoJSON, the stops are points and the last feature is the route."""
        return await to_thread.run_sync(_itinerary, manager, {"format": format} | _given(body), limiter=threads)

    return routes


def _documented(schema: Any, response: Any) -> dict[int | str, dict[str, Any]]:
    geojson = {"content": {_GEOJSON: {"schema": {"type": "object"}}}} if "format" in schema.model_fields else {}
    return {200: {"model": response} | geojson}


def _given(query: BaseModel) -> dict[str, Any]:
    """Returns the parameters that were given, as a model takes them."""
    given = {name: getattr(query, name) for name in query.model_fields_set}
    for name, lat, lon in (("near", "lat", "lon"), ("end", "end_lat", "end_lon")):
        if lat in given:
            given[name] = given.pop(lat), given.pop(lon)
    return given


def _now_unless(given: dict[str, Any]) -> dict[str, Any]:
    """Returns the parameters with the present time, unless they have one."""
    return {"time": datetime.now(UTC)} | given


def _model(manager: ModelManager, given: dict[str, Any]) -> Model:
    return manager.choose(given.get("user"), given.pop("method", None)).model


def _venue(manager: ModelManager, given: dict[str, Any], venue: str) -> Response:
    return json_response(_model(manager, given).venue(venue, **_now_unless(given))._asdict())


def _similar(manager: ModelManager, given: dict[str, Any], venue: str) -> Response:
    format, model = given.pop("format", "json"), _model(manager, given)
    return _places(model, model.similar(venue, **given), format)


def _trending(manager: ModelManager, given: dict[str, Any]) -> Response:
    format, model = given.pop("format", "json"), _model(manager, given)
    return _places(model, model.trending(**_now_unless(given)), format)


def _categories(manager: ModelManager, given: dict[str, Any]) -> Response:
    return json_response({"categories": _model(manager, given).categories(**given).to_dicts()})


def _places(model: Model, places: pl.DataFrame, format: Format) -> Response:
    if format != "json":
        return json_response(feature_collection([places]), _GEOJSON)
    catalogue, rows = model.live.catalogue, places.to_dicts()
    for row in rows:
        row["attributes"] = json.loads(row["attributes"] or "{}")
        if until := row["open_until"]:
            row["open_until"] = local_time(catalogue, catalogue.find(row["venue"]), until.timestamp())
    return json_response({"places": rows})


def _itinerary(manager: ModelManager, given: dict[str, Any]) -> Response:
    format, model = given.pop("format", "json"), _model(manager, given)
    trip: Itinerary = model.itinerary(**_now_unless(given))
    fields = {"minutes": trip.minutes, "walk_m": trip.walk_m, "method": model.method.name}
    fields["unknown_user"] = trip.unknown_user
    if format == "json":
        return json_response({"stops": [stop._asdict() for stop in trip], **fields})
    return json_response(trip.to_geojson() | fields, _GEOJSON)
