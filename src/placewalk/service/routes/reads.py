"""The routes that recommend."""

from contextlib import suppress
from time import thread_time
from types import SimpleNamespace
from typing import Any
from urllib.parse import parse_qsl

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Request, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from placewalk.errors import InputError
from placewalk.parallel.threads import core_count
from placewalk.service import limits
from placewalk.service.manager import ModelManager
from placewalk.service.model_version import ModelVersion
from placewalk.service.responses import json_response
from placewalk.service.routes.schemas import (
    BatchResponse,
    Format,
    RecommendRequest,
    RecommendResponse,
    UrlRequest,
    answer,
    answer_all,
    request_in,
)
from placewalk.service.routes.validation import one_or_many

_ROUTE = SimpleNamespace(path="/v1/recommendations")  # all that logs and metrics need of a route
_GEOJSON = "application/geo+json"
_QUICK_S = 0.003
RecommendRequests: Any = one_or_many(RecommendRequest, limits.QUERIES_IN_BATCH)


class Reader:
    def __init__(self, manager: ModelManager) -> None:
        self._keeper, self._threads = manager, CapacityLimiter(core_count() + 1)

    async def from_url(self, query_string: bytes) -> Response:
        query = request_in(parse_qsl(query_string.decode("latin-1")))
        return await self.one(query, query.format)

    async def one(self, query: RecommendRequest, format: Format) -> Response:
        """A hop to a thread costs about as much as a quick query, and a slow query must not hold up the others."""
        version = self._keeper.version
        if _is_ordinary(query) and version.cost_s.get(query.method or version.model.method.name, 0) < _QUICK_S:
            return _one(version, query, format)
        return await to_thread.run_sync(_one, version, query, format, limiter=self._threads)

    async def many(self, queries: list[RecommendRequest], format: Format) -> Response:
        return await to_thread.run_sync(_many, self._keeper.version, queries, format, limiter=self._threads)


def read_routes(reader: Reader) -> APIRouter:
    routes = APIRouter(tags=["Recommendations"])
    parameters = [
        {"name": name, "in": "query", "schema": schema, "description": schema.get("description", "")}
        for name, schema in UrlRequest.model_json_schema()["properties"].items()
    ]

    @routes.get(_ROUTE.path, responses=_documented(RecommendResponse), openapi_extra={"parameters": parameters})
    async def recommend(request: Request) -> Response:
        """The places that a person should go to, best first. Repeat a parameter to give a list."""
        return await reader.from_url(request.scope["query_string"])

    @routes.post(_ROUTE.path, responses=_documented(RecommendResponse | BatchResponse))
    async def recommend_many(body: RecommendRequests, format: Format = "json") -> Response:
        """One query, or an array of them, which gives `answers` in the same order. A bad query fails the batch."""
        return await (reader.one(body, format) if isinstance(body, RecommendRequest) else reader.many(body, format))

    return routes


def with_shortcut(app: ASGIApp, reader: Reader) -> ASGIApp:
    """Takes the busiest route past FastAPI, whose layers cost as much as a quick query. Refusals go the long way."""

    async def answer_or_pass_on(scope: Scope, receive: Receive, send: Send) -> None:
        respond = app
        if scope.get("path") == _ROUTE.path and scope["method"] == "GET":
            scope["route"] = _ROUTE
            with suppress(InputError):
                respond = await reader.from_url(scope["query_string"])
        await respond(scope, receive, send)

    return answer_or_pass_on


def _documented(model: Any) -> dict[int | str, dict[str, Any]]:
    return {200: {"model": model, "content": {_GEOJSON: {"schema": {"type": "object"}}}}}


def _is_ordinary(query: RecommendRequest) -> bool:
    lists = (query.history, query.exclude, query.categories, query.exclude_categories)
    is_placed = query.lat is not None or query.at is not None
    return is_placed and query.radius_m <= 5000 and query.k <= 100 and sum(map(len, lists)) <= 100


def _one(version: ModelVersion, query: RecommendRequest, format: Format) -> Response:
    started, answered = thread_time(), answer(version, query)
    if _is_ordinary(query):
        version.cost_s[answered.method] += 0.2 * (thread_time() - started - version.cost_s[answered.method])
    return json_response(answered.json()) if format == "json" else json_response(answered.geojson(), _GEOJSON)


def _many(version: ModelVersion, queries: list[RecommendRequest], format: Format) -> Response:
    answers = answer_all(version, queries)
    if format == "json":
        return json_response({"answers": [answered.json() for answered in answers]})
    features = [one for query, answered in enumerate(answers) for one in answered.geojson(query=query)["features"]]
    return json_response({"type": "FeatureCollection", "features": features}, _GEOJSON)
