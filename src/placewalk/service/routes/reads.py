"""The routes that recommend."""

import asyncio
from collections.abc import Sequence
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
from placewalk.query.options import options_of
from placewalk.service import limits
from placewalk.service.manager import ModelManager
from placewalk.service.responses import json_response
from placewalk.service.routes.answers import Answer, answer, answer_all, feature_collection
from placewalk.service.routes.schemas import (
    BatchResponse,
    Format,
    RecommendRequest,
    RecommendResponse,
    UrlRequest,
    documented_parameters,
    read_parameters,
)
from placewalk.service.routes.validation import one_or_many

_ROUTE = SimpleNamespace(path="/v1/recommendations")  # all that logs and metrics need of a route
_GEOJSON = "application/geo+json"
_QUICK_S = 0.003
# Any other part may look at many venues, or wait for a table that is made at its first use.
_QUICK_PARTS = {"user", "lat", "lon", "at", "time", "arrive", "method", "k", "radius_m", "visited", "open", "dismissed"}
_QUICK_PARTS |= {"history", "exclude", "named_only", "surprise", "distance_decay", "fallback"}
RecommendRequests: Any = one_or_many(RecommendRequest, limits.QUERIES_IN_BATCH)


class Reader:
    """Answers queries. Quick ones are ranked on the event loop, together with those that arrived at the same moment."""

    def __init__(self, manager: ModelManager) -> None:
        self._manager, self._threads = manager, CapacityLimiter(core_count() + 1)
        self._waiting: dict[str | None, list[tuple[RecommendRequest, asyncio.Future[Answer]]]] = {}  # by method

    async def from_url(self, query_string: bytes) -> Response:
        """Answers the query in a URL."""
        query = read_parameters(UrlRequest, parse_qsl(query_string.decode("latin-1"), keep_blank_values=True))
        return await self.one(query, query.format)

    async def one(self, query: RecommendRequest, format: Format) -> Response:
        """Answers one query. A hop to a thread costs as much as a quick one, but a slow one must hold up no other."""
        version = self._manager.version
        if _is_ordinary(query) and version.cost_s.get(query.method or version.model.method.name, 0) < _QUICK_S:
            return _response(await self._with_others(query), format)
        return await to_thread.run_sync(lambda: _response(self._timed([query])[0], format), limiter=self._threads)

    async def many(self, queries: list[RecommendRequest], format: Format) -> Response:
        """Answers an array of queries."""
        return await to_thread.run_sync(_many, self._manager, queries, format, limiter=self._threads)

    def _with_others(self, query: RecommendRequest) -> asyncio.Future[Answer]:
        """Adds no wait: the queries are answered as soon as the loop has read the requests that are already here."""
        loop = asyncio.get_running_loop()
        if query.method not in self._waiting:
            self._waiting[query.method] = []
            loop.call_soon(lambda: self._settle(self._waiting.pop(query.method)))
        self._waiting[query.method].append((query, future := loop.create_future()))
        return future

    def _settle(self, waiting: list[tuple[RecommendRequest, asyncio.Future[Answer]]]) -> None:
        if not (waiting := [each for each in waiting if not each[1].cancelled()]):
            return
        queries, futures = zip(*waiting, strict=True)
        try:
            for future, answered in zip(futures, self._timed(queries), strict=True):
                future.set_result(answered)
        except Exception as error:
            if len(waiting) == 1:
                futures[0].set_exception(error)
            else:  # One bad query must fail no other.
                for each in waiting:
                    self._settle([each])

    def _timed(self, queries: Sequence[RecommendRequest]) -> list[Answer]:
        """Answers in this thread, and notes what an ordinary query costs with the method that answered."""
        manager, started = self._manager, thread_time()
        answers = answer_all(manager, queries, threads=1) if len(queries) > 1 else [answer(manager, queries[0])]
        if _is_ordinary(queries[0]):
            cost_s, taken_s = manager.version.cost_s, (thread_time() - started) / len(queries)
            for method in {answered.fields["method"] for answered in answers}:
                cost_s[method] += 0.2 * (taken_s - cost_s[method])
        return answers


def read_routes(reader: Reader) -> APIRouter:
    """Returns the routes that recommend."""
    routes = APIRouter(tags=["Recommendations"])

    @routes.get(_ROUTE.path, responses=_documented(RecommendResponse), openapi_extra=documented_parameters(UrlRequest))
    async def recommend(request: Request) -> Response:
        """Lists the places that a person should go to, best first. Repeat a parameter to give a list."""
        return await reader.from_url(request.scope["query_string"])

    @routes.post(_ROUTE.path, responses=_documented(RecommendResponse | BatchResponse))
    async def recommend_many(body: RecommendRequests, format: Format = "json") -> Response:
        """Answers one query, or an array of them with `answers` in the same order. A bad query fails the batch."""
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
    is_placed = query.lat is not None or query.at is not None
    is_small = query.radius_m <= 5000 and query.k <= 100 and len(query.history) + len(query.exclude) <= 100
    return is_placed and is_small and query.model_fields_set <= _QUICK_PARTS


def _response(answered: Answer, format: Format) -> Response:
    if format == "json":
        return json_response(answered.json())
    return json_response(feature_collection([answered.places.to_polars()]) | answered.fields, _GEOJSON)


def _many(manager: ModelManager, queries: list[RecommendRequest], format: Format) -> Response:
    usual_k = options_of(manager.version.model.defaults, {}).k
    if sum(each.k if "k" in each.model_fields_set else usual_k for each in queries) > limits.PLACES_IN_BATCH:
        raise InputError(f"The batch asks for over {limits.PLACES_IN_BATCH:,} places. Lower k, or split it.")
    answers = answer_all(manager, queries, core_count())
    if format == "json":
        return json_response({"answers": [answered.json() for answered in answers]})
    tables = (answered.places.to_polars().with_columns(query=row) for row, answered in enumerate(answers))
    return json_response(feature_collection(tables), _GEOJSON)
