"""The routes that recommend."""

from time import thread_time
from typing import Any

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Request, Response

from placewalk.service import limits
from placewalk.service.bodies import one_or_many
from placewalk.service.edition import Edition
from placewalk.service.keeper import Keeper
from placewalk.service.questions import Answer, Answers, Format, Question, UrlQuestion, answer, answer_all, question_in
from placewalk.service.responses import json_response
from placewalk.work import core_count

_GEOJSON = "application/geo+json"
_QUICK_S = 0.003
Questions: Any = one_or_many(Question, limits.QUERIES_IN_BATCH)


def read_routes(keeper: Keeper) -> APIRouter:
    routes, threads = APIRouter(tags=["Recommendations"]), CapacityLimiter(core_count() + 1)
    schemas = UrlQuestion.model_json_schema()["properties"]
    parameters = [
        {"name": name, "in": "query", "schema": schema, "description": schema.get("description", "")}
        for name, schema in schemas.items()
    ]

    async def respond(question: Question, format: Format) -> Response:
        """A hop to a thread costs about as much as a quick query, and a slow query must not hold up the others."""
        edition = keeper.edition
        if _is_ordinary(question) and edition.cost_s.get(question.method or edition.model.method.name, 0) < _QUICK_S:
            return _one(edition, question, format)
        return await to_thread.run_sync(_one, edition, question, format, limiter=threads)

    # The busiest route checks its own parameters, in one call where FastAPI would make one for each.
    @routes.get("/v1/recommendations", responses=_documented(Answer), openapi_extra={"parameters": parameters})
    async def recommend(request: Request) -> Response:
        """The places that a person should go to, best first. Repeat a parameter to give a list."""
        question = question_in(request.query_params.multi_items())
        return await respond(question, question.format)

    @routes.post("/v1/recommendations", responses=_documented(Answer | Answers))
    async def recommend_many(body: Questions, format: Format = "json") -> Response:
        """One query, or an array of them, which gives `answers` in the same order. A bad query fails the batch."""
        if isinstance(body, Question):
            return await respond(body, format)
        return await to_thread.run_sync(_many, keeper.edition, body, format, limiter=threads)

    return routes


def _documented(model: Any) -> dict[int | str, dict[str, Any]]:
    return {200: {"model": model, "content": {_GEOJSON: {"schema": {"type": "object"}}}}}


def _is_ordinary(question: Question) -> bool:
    lists = (question.history, question.exclude, question.categories, question.exclude_categories)
    is_placed = question.lat is not None or question.at is not None
    return is_placed and question.radius_m <= 5000 and question.k <= 100 and sum(map(len, lists)) <= 100


def _one(edition: Edition, question: Question, format: Format) -> Response:
    started, answered = thread_time(), answer(edition, question)
    if _is_ordinary(question):
        edition.cost_s[answered.method] += 0.2 * (thread_time() - started - edition.cost_s[answered.method])
    return json_response(answered.json()) if format == "json" else json_response(answered.geojson(), _GEOJSON)


def _many(edition: Edition, questions: list[Question], format: Format) -> Response:
    answers = answer_all(edition, questions)
    if format == "json":
        return json_response({"answers": [answered.json() for answered in answers]})
    features = [one for query, answered in enumerate(answers) for one in answered.geojson(query=query)["features"]]
    return json_response({"type": "FeatureCollection", "features": features}, _GEOJSON)
