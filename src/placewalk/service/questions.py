"""A query as it comes over HTTP, and its answer."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, Field, create_model, model_validator

from placewalk.errors import InputError, suggest, validating
from placewalk.model.catalogue import Catalogue
from placewalk.model.forms import IdText, Latitude, Longitude, whole_position
from placewalk.model.options import Options
from placewalk.model.places import Place, Places
from placewalk.query.eligibility import PRIVATE
from placewalk.service import limits
from placewalk.service.edition import Edition

Format = Literal["json", "geojson"]
_OPTIONS = frozenset(Options.model_fields)
_LOST_PLUS = re.compile(r"(?<=:\d\d)(\.\d+)? (?=\d\d:?\d\d$)")  # a URL reads the + of +02:00 as a space
_LISTS = {name for name, field in Options.model_fields.items() if field.default == ()}
_ID_LISTS = {"history", "exclude"}


class Question(Options):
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


class UrlQuestion(Question):
    format: Format = Field("json", description="GeoJSON has the places as point features")


class Answer(BaseModel):
    places: list[create_model("Place", **Place.__annotations__)]  # type: ignore[valid-type]
    method: str
    unknown_user: bool = Field(description="A user was named, and answered as a newcomer")


class Answers(BaseModel):
    answers: list[Answer]


class Answered(NamedTuple):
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


def question_in(parameters: Iterable[tuple[str, str]]) -> UrlQuestion:
    """A list repeats its name."""
    given: dict[str, Any] = {}
    for name, value in parameters:
        if name in _LISTS:
            given.setdefault(name, []).append(value)
        elif given.setdefault(name, value) != value:
            raise InputError(f"The parameter {name!r:.80} has two values. Give it once.")
    if "time" in given:
        given["time"] = _LOST_PLUS.sub(r"\1+", given["time"])
    with validating("parameter", UrlQuestion.model_fields):
        return UrlQuestion.model_validate(given)


def answer(edition: Edition, question: Question) -> Answered:
    method = question.method or edition.model.method.name
    if (model := edition.models.get(method)) is None:
        raise InputError(
            f"The service has no method {method!r:.80}; --compare adds one. {suggest(method, edition.models)}"
        )
    near = None if question.lat is None or question.lon is None else (question.lat, question.lon)
    options = {name: getattr(question, name) for name in question.model_fields_set & _OPTIONS}
    if isinstance(question, UrlQuestion):
        options |= {name: _split(options[name], model.live.catalogue) for name in options.keys() & _ID_LISTS}
    time = question.time or datetime.now(UTC)
    return Answered(model.recommend(question.user, near, at=question.at, time=time, **options), method)


def _split(ids: Iterable[str], catalogue: Catalogue) -> Iterator[str]:
    """In a URL people write `exclude=a,b`. So commas divide, unless the whole is the id of a public venue."""
    for whole in ids:
        yield whole
        if "," in whole and ((number := catalogue.find(whole)) < 0 or catalogue.flags[number] & PRIVATE):
            yield from map(str.strip, whole.split(","))


def answer_all(edition: Edition, questions: list[Question]) -> list[Answered]:
    usual_k = edition.model.defaults.get("k", Question.model_fields["k"].default)
    if sum(each.k if "k" in each.model_fields_set else usual_k for each in questions) > limits.PLACES_IN_BATCH:
        raise InputError(f"The batch asks for over {limits.PLACES_IN_BATCH:,} places. Lower k, or split it.")
    answers = []
    for number, question in enumerate(questions):
        try:
            answers.append(answer(edition, question))
        except InputError as error:
            raise InputError(f"Query {number} (counting from 0): {error}") from None
    return answers
