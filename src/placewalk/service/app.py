"""The web application: routes, pages and errors, behind the access checks."""

from dataclasses import dataclass, field
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

import placewalk
from placewalk.errors import InputError
from placewalk.service.manager import ModelManager
from placewalk.service.middleware import AccessMiddleware
from placewalk.service.responses import PROBLEMS, problem
from placewalk.service.routes.discovery import discovery_routes
from placewalk.service.routes.map import map_routes, no_map_routes
from placewalk.service.routes.operation import operation_routes, probe_routes
from placewalk.service.routes.pages import add_pages
from placewalk.service.routes.reads import Reader, read_routes, with_shortcut
from placewalk.service.routes.schemas import with_model_defaults
from placewalk.service.routes.validation import describe
from placewalk.service.routes.writes import write_routes
from placewalk.storage.errors import Unavailable

_DESCRIPTION = (
    "Which places near here should this person go to? If the service has an API key, send it as"
    " `Authorization: Bearer KEY`. The key can read anyone's history: keep it on a server, never in an app."
)


@dataclass(frozen=True)
class Settings:
    """Holds the options of `placewalk serve` that concern HTTP and the map."""

    api_key: str | None = field(default=None, repr=False)
    tiles: str | None = None
    tiles_credit: str = ""
    log_reads: bool = False


def make_app(manager: ModelManager, settings: Settings) -> ASGIApp:
    """Returns the whole web application for one worker."""
    app = FastAPI(
        title="placewalk",
        version=placewalk.__version__,
        description=_DESCRIPTION,
        docs_url=None,  # FastAPI's pages load their scripts from the internet.
        redoc_url=None,
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # OpenTelemetry would export positions.
        generate_unique_id_function=lambda route: route.name,
    )
    reader = Reader(manager)
    for routes in (
        read_routes(reader),
        discovery_routes(manager),
        write_routes(manager),
        operation_routes(manager),
        no_map_routes() if manager.path.is_dir() else map_routes(manager, settings.tiles, settings.tiles_credit),
    ):
        app.include_router(routes, responses=PROBLEMS)
    app.include_router(probe_routes(manager))
    add_pages(app, settings.tiles)
    _word_errors(app)
    _complete_document(app, manager)
    return AccessMiddleware(with_shortcut(app, reader), manager, settings.api_key, settings.log_reads)


def _complete_document(app: FastAPI, manager: ModelManager) -> None:
    """Adds to the OpenAPI document what the routes do not know: the optional key, and the model's own defaults."""
    generate = app.openapi

    def document() -> dict[str, Any]:
        completed = with_model_defaults(generate(), {} if manager.why_not_ready else manager.version.model.defaults)
        completed["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        return completed | {"security": [{"key": []}, {}]}

    app.openapi = document  # type: ignore[method-assign]


def _word_errors(app: FastAPI) -> None:
    @app.exception_handler(InputError)
    async def bad_input(_: Request, error: InputError) -> Response:
        return problem(422, str(error))

    @app.exception_handler(RequestValidationError)
    async def bad_form(_: Request, error: RequestValidationError) -> Response:
        return problem(422, describe(error))

    @app.exception_handler(HTTPException)
    async def refused(_: Request, error: HTTPException) -> Response:
        return problem(error.status_code, error.detail, error.headers)

    @app.exception_handler(Unavailable)
    async def database_down(request: Request, error: Unavailable) -> Response:
        if request.method == "GET":
            return problem(503, "The database does not answer. Try again later.")
        return problem(503, "The database did not confirm the write. Send it again later, with the same ids.")
