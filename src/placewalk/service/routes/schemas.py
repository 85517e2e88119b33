"""A query as it comes over HTTP, and its answer. The parameters are those that `query/parts.py` declares."""

import re
from collections.abc import Iterable, Mapping
from copy import deepcopy
from typing import Any, Literal, TypeVar, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, create_model, model_validator

from placewalk.errors import InputError, validating
from placewalk.live.schemas import IdText, Latitude, Longitude, whole_position
from placewalk.query.options import Options, Situation
from placewalk.query.parts import LISTS, PARTS
from placewalk.ranking.places import Place
from placewalk.service import limits
from placewalk.service.responses import AnswerFields

Format = Literal["json", "geojson"]
Parameters = TypeVar("Parameters", bound=BaseModel)

_LOST_PLUS = re.compile(r"(?<=:\d\d)(\.\d+)? (?=\d\d:?\d\d$)")  # A URL reads the + of +02:00 as a space.
_AS_TEXT_IN_URL = {"bbox": "40.73,-74.0,40.75,-73.98", "where": '{"price":{"max":2}}', "boost": '{"v0017":2}'}
_EXAMPLE_QUERY: Any = {"user": "u0001", "lat": 40.742, "lon": -73.989, "text": "ramen", "open": "known", "k": 5}
_EXAMPLE_PLACE = Place(
    venue="v0017",
    name="Golden Bowl",
    category="Food:Ramen",
    lat=40.7436,
    lon=-73.9872,
    distance_m=234.0,
    score=0.081,
    reason="open until 23:00",
    source="blend",
    reason_code="open_until",
    reason_values={"time": "23:00"},
    attributes={"cuisine": "ramen", "price": 2},
    open_until="2024-05-03T23:00:00-04:00",  # type: ignore[arg-type]
    promoted=False,
)


class RecommendRequest(Options, Situation):
    """Every part is optional, and null means absent. An absent option takes the model's own default, if it has one."""

    model_config = ConfigDict(defer_build=False, json_schema_extra={"examples": [_EXAMPLE_QUERY]})

    user: IdText | None = Field(None, description=PARTS["user"].description)
    at: IdText | None = Field(None, description=PARTS["at"].description)
    lat: Latitude | None = Field(None, description="With `lon`, the position. Without one, any venue may be listed")
    lon: Longitude | None = Field(None, description="The position's longitude")
    time: str | None = Field(None, description=f"{PARTS['time'].description}; now if absent")
    method: str | None = Field(None, description="One that the service was started with; the model's own if absent")
    k: int = Field(10, ge=1, le=limits.PLACES_IN_LIST, description=PARTS["k"].description)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        return {name: value for name, value in given.items() if value is not None} if isinstance(given, dict) else given

    _whole_position = model_validator(mode="after")(whole_position)


class UrlRequest(RecommendRequest):
    """Holds a query that came in a URL."""

    format: Format = Field("json", description="GeoJSON has the places as point features")


PlaceSchema: Any = create_model(
    "Place",
    __doc__="One venue of a list.",
    __config__=ConfigDict(json_schema_extra={"examples": [_EXAMPLE_PLACE._asdict()]}),
    **get_type_hints(Place, include_extras=True),
)


class RecommendResponse(AnswerFields):
    """Holds one list."""

    places: list[PlaceSchema] = Field(description="Best first")
    cursor: str | None = Field(description="The value of `after` for the next page; null if there is no more")
    method: str = Field(description="The method that ranked them")
    unknown_user: bool = Field(description="Whether a user was named, and answered as a newcomer")


class BatchResponse(BaseModel):
    """Holds the lists for an array of queries."""

    answers: list[RecommendResponse] = Field(description="In the order of the queries")


def read_parameters(schema: type[Parameters], pairs: Iterable[tuple[str, str]]) -> Parameters:
    """Returns a URL's parameters, checked against a schema. A list repeats its name, and a blank value is absent.

    Raises:
        InputError: A parameter is unknown, has a bad value, or has two.
    """
    given: dict[str, Any] = {}
    for name, value in pairs:
        if name in LISTS and (value or name == "among"):  # No candidates is not the same as no limit on them.
            given.setdefault(name, []).append(value)
        elif value and given.setdefault(name, value) != value:
            raise InputError(f"The parameter {name!r:.80} has two values. Give it once.")
    for name in given.keys() & {"time", "arrive"}:
        given[name] = _LOST_PLUS.sub(r"\1+", given[name])
    with validating("parameter", schema.model_fields):
        return schema.model_validate(given)


def documented_parameters(schema: type[BaseModel]) -> dict[str, Any]:
    """Returns the `openapi_extra` of a route that calls `read_parameters`."""
    parameters = []
    for name, part in schema.model_json_schema()["properties"].items():
        shown = {"type": "string", "examples": [_AS_TEXT_IN_URL[name]]} if name in _AS_TEXT_IN_URL else part
        parameters.append({"name": name, "in": "query", "schema": shown, "description": part.get("description", "")})
    return {"parameters": parameters}


def with_model_defaults(document: dict[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Returns a copy of the OpenAPI document in which recommendations have a model's own defaults."""
    document = deepcopy(document)
    in_url = {each["name"]: each["schema"] for each in document["paths"]["/v1/recommendations"]["get"]["parameters"]}
    in_body = document["components"]["schemas"]["RecommendRequest"]["properties"]
    for name, value in defaults.items():
        in_body[name]["default"] = value
        if name not in _AS_TEXT_IN_URL:
            in_url[name]["default"] = value
    return document
