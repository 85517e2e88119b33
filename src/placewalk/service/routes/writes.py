"""The routes that write, one for each type in `live.writes.replay`. Each answers once the write is durable."""

import inspect
from collections.abc import Awaitable, Callable
from functools import cache
from typing import Annotated, Any, get_type_hints

from anyio import CapacityLimiter, move_on_after, to_thread
from fastapi import APIRouter, Path, Query
from pydantic import BaseModel, create_model
from starlette.convertors import PathConvertor, register_url_convertor

from placewalk.live.operations import LiveWrites
from placewalk.live.writes.base import Write
from placewalk.live.writes.replay import WRITE_TYPES
from placewalk.service import limits
from placewalk.service.routes.validation import checked_later, one_or_many
from placewalk.storage.errors import Unavailable


class _AnyId(PathConvertor):
    regex = "(?s:.*)"  # It takes line breaks too, so that whoever can check in can be erased.


register_url_convertor("id", _AnyId())


def write_routes(manager: LiveWrites) -> APIRouter:
    """Returns a route for each type of write that declares one."""
    routes, threads = APIRouter(tags=["Writes"]), CapacityLimiter(2)  # One checks its input while the other commits.

    async def perform(write: type[Write], rows: list[Any]) -> Any:
        with move_on_after(limits.WRITE_WAIT_S):
            return await to_thread.run_sync(manager.perform, write, rows, limiter=threads, abandon_on_cancel=True)
        raise Unavailable("it does not answer")

    for write in WRITE_TYPES.values():
        if write.route:
            verb, path = write.route.split()
            response = _response_model(get_type_hints(write.perform)["return"])
            routes.add_api_route(
                path.replace("}", ":id}"),
                _endpoint(write, perform),
                methods=[verb],
                name=write.type,
                description=inspect.getdoc(write),
                response_model=response,
                status_code=200 if response else 204,
            )
    return routes


def _endpoint(write: type[Write], perform: Callable[[type[Write], list[Any]], Awaitable[Any]]) -> Callable:
    """Returns a function whose signature tells FastAPI where the write's fields are: in the body, path or query."""
    assert write.route is not None
    in_path = "{" in write.route
    parameters: dict[str, Any]
    if in_path:
        parameters = dict.fromkeys(write.model_fields, Annotated[str, Path()])
    elif write.route.startswith("DELETE"):
        parameters = {"fields": Annotated[write, Query()]}
    else:
        parameters = {"fields": one_or_many(checked_later(write), limits.CHECKINS_IN_BATCH) if write.noun else write}

    async def endpoint(**arguments: Any) -> Any:
        given = arguments if in_path else arguments["fields"]
        answer = await perform(write, given if isinstance(given, list) else [given])
        return answer and answer._asdict()

    keyword = inspect.Parameter.KEYWORD_ONLY
    signature = inspect.Signature([inspect.Parameter(name, keyword, annotation=t) for name, t in parameters.items()])
    endpoint.__signature__ = signature  # type: ignore[attr-defined]
    return endpoint


@cache
def _response_model(answer: Any) -> type[BaseModel] | None:
    """Returns the JSON object for a NamedTuple, which pydantic would write as an array, or None for no answer."""
    if not hasattr(answer, "_fields"):
        return None
    return create_model(answer.__name__, __doc__=answer.__doc__, **get_type_hints(answer, include_extras=True))
