"""A query as it comes over HTTP, and its answer."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, Field, create_model, model_validator

from placewalk.errors import InputError, suggest, validating
from placewalk.live.catalogue import Catalogue
from placewalk.live.schemas import IdText, Latitude, Longitude, whole_position
from placewalk.query.eligibility import PRIVATE
from placewalk.query.options import Options
from placewalk.ranking.places import Place, Places
from placewalk.service import limits
from placewalk.service.model_version import ModelVersion

Format = Literal["json", "geojson"]
_OPTIONS = frozenset(Options.model_fields)
_LOST_PLUS = re.compile(r"(?<=:\d\d)(\.\d+)? (?=\d\d:?\d\d$)")  # a URL reads the + of +02:00 as a space
_LISTS = {name for name, field in Options.model_fields.items() if field.default == ()}
_ID_LISTS = {"history", "exclude"}


class RecommendRequest(Options):
    """Every part is optional, and null means absent. An absent option takes the model's own default, if it has one."""

    user: IdText | None = Field(None, description="An unknown user is answered as a newcomer")
    lat: Latitude | None = Field(None, description="With `lon`, the centre of the circle; anywhere if absent")
    lon: Longitude | None = None
    at: IdText | None = Field(None, description="The venue that the person stands in")
    time: str | None = Field(None, description="ISO 8601; now if absent")
    method: str | None = Field(None, description="One that the service was started with; the model's own if absent")
    k: int = Field(10, ge=1, le=limits.PLACES_IN_LIST, description="How many places")

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        return {name: value for name, value in given.items() if value is not None} if isinstance(given, dict) else given

    _whole_position = model_validator(mode="after")(whole_position)


class UrlRequest(RecommendRequest):
    format: Format = Field("json", description="GeoJSON has the places as point features")


class RecommendResponse(BaseModel):
    places: list[create_model("Place", **Place.__annotations__)]  # type: ignore[valid-type]
    method: str
    unknown_user: bool = Field(description="A user was named, and answered as a newcomer")


class BatchResponse(BaseModel):
    answers: list[RecommendResponse]


class Result(NamedTuple):
    places: Places
    method: str

    def json(self) -> dict[str, Any]:
        return {"places": [place._asdict() for place in self.places], **self._notes()}

    def geojson(self, **properties: Any) -> dict[str, Any]:
        features = [
            {
                "type": "Feature",
                "geometry": {"type": "Point", "coordinates": (place.lon, place.lat)},
                "properties": {**properties, "rank": rank, **place._asdict()},
            }
            for rank, place in enumerate(self.places, 1)
        ]
        return {"type": "FeatureCollection", "features": features, **self._notes()}

    def _notes(self) -> dict[str, Any]:
        return {"method": self.method, "unknown_user": self.places.unknown_user}


def request_in(parameters: Iterable[tuple[str, str]]) -> UrlRequest:
    """A list repeats its name."""
    given: dict[str, Any] = {}
    for name, value in parameters:
        if name in _LISTS:
            given.setdefault(name, []).append(value)
        elif given.setdefault(name, value) != value:
            raise InputError(f"The parameter {name!r:.80} has two values. Give it once.")
    if "time" in given:
        given["time"] = _LOST_PLUS.sub(r"\1+", given["time"])
    with validating("parameter", UrlRequest.model_fields):
        return UrlRequest.model_validate(given)


def answer(version: ModelVersion, query: RecommendRequest) -> Result:
    method = query.method or version.model.method.name
    if (model := version.models.get(method)) is None:
        raise InputError(
            f"The service has no method {method!r:.80}; --compare adds one. {suggest(method, version.models)}"
        )
    near = None if query.lat is None or query.lon is None else (query.lat, query.lon)
    options = {name: getattr(query, name) for name in query.model_fields_set & _OPTIONS}
    if isinstance(query, UrlRequest):
        options |= {name: _split(options[name], model.live.catalogue) for name in options.keys() & _ID_LISTS}
    time = query.time or datetime.now(UTC)
    return Result(model.recommend(query.user, near, at=query.at, time=time, **options), method)


def _split(ids: Iterable[str], catalogue: Catalogue) -> Iterator[str]:
    """In a URL people write `exclude=a,b`. So commas divide, unless the whole is the id of a public venue."""
    for whole in ids:
        yield whole
        if "," in whole and ((number := catalogue.find(whole)) < 0 or catalogue.flags[number] & PRIVATE):
            yield from map(str.strip, whole.split(","))


def answer_all(version: ModelVersion, queries: list[RecommendRequest]) -> list[Result]:
    usual_k = version.model.defaults.get("k", RecommendRequest.model_fields["k"].default)
    if sum(each.k if "k" in each.model_fields_set else usual_k for each in queries) > limits.PLACES_IN_BATCH:
        raise InputError(f"The batch asks for over {limits.PLACES_IN_BATCH:,} places. Lower k, or split it.")
    answers = []
    for number, query in enumerate(queries):
        try:
            answers.append(answer(version, query))
        except InputError as error:
            raise InputError(f"Query {number} (counting from 0): {error}") from None
    return answers
