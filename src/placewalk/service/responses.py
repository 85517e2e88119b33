"""Answers and refusals as JSON."""

import json
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_json
from starlette.responses import Response

_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


class Problem(BaseModel):
    error: str


PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "Bad input, no key, or past a limit: the message names the cure"},
    503: {"model": Problem, "description": "Starting, too busy, or the database is down: try again"},
}


def json_response(content: Any, media_type: str = "application/json") -> Response:
    return Response(to_json(content, inf_nan_mode="null"), media_type=media_type)


def problem(status: int, message: str, headers: Any = None) -> Response:
    """In ASCII, since the message may quote input that is not valid Unicode."""
    return Response(json.dumps({"error": message}), status, headers or _HEADERS.get(status), "application/json")
