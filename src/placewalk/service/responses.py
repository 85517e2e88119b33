"""Answers and refusals as JSON."""

import json
from typing import Any

import msgspec
from pydantic import BaseModel, Field
from pydantic_core import to_jsonable_python
from starlette.responses import Response

_ENCODER = msgspec.json.Encoder(enc_hook=to_jsonable_python)
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


class Problem(BaseModel):
    """Says why a request was refused, and what cures it."""

    error: str


class AnswerFields(BaseModel):
    """Identifies a list, and the model that made it."""

    id: str = Field(description="Unique to this answer")
    model: str = Field(description="The id of the model, as `GET /v1/model` gives it")
    variant: str | None = Field(description="The user's side of the running experiment, if there is one")


PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "Bad input, no key, or past a limit: the message names the cure"},
    503: {"model": Problem, "description": "Starting, too busy, or the database is down: try again"},
}


def json_response(content: Any, media_type: str = "application/json") -> Response:
    """Returns a response with the content as JSON, in which NaN becomes null."""
    return Response(_ENCODER.encode(content), media_type=media_type)


def problem(status: int, message: str, headers: Any = None) -> Response:
    """In ASCII, since the message may quote input that is not valid Unicode."""
    return Response(json.dumps({"error": message}), status, headers or _HEADERS.get(status), "application/json")
