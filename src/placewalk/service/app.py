"""The web application: routes, pages and errors, behind the guard."""

from dataclasses import dataclass, field

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp

import placewalk
from placewalk.errors import InputError
from placewalk.service.manager import ModelManager
from placewalk.service.middleware import AccessMiddleware
from placewalk.service.responses import PROBLEMS, json_response, problem
from placewalk.service.routes.map import console_routes
from placewalk.service.routes.pages import add_pages
from placewalk.service.routes.reads import Reader, read_routes, with_shortcut
from placewalk.service.routes.validation import describe
from placewalk.service.routes.writes import write_routes
from placewalk.service.telemetry import Telemetry
from placewalk.storage.store import Unavailable

_DESCRIPTION = (
    "Which places near here should this person go to? If the service has an API key, send it as"
    " `Authorization: Bearer KEY`. The key can read anyone's history: keep it on a server, never in an app."
)


@dataclass(frozen=True)
class Settings:
    api_key: str | None = field(default=None, repr=False)
    tiles: str | None = None
    tiles_credit: str = ""
    log_reads: bool = False


def make_app(manager: ModelManager, settings: Settings) -> ASGIApp:
    app = FastAPI(
        title="placewalk",
        version=placewalk.__version__,
        description=_DESCRIPTION,
        docs_url=None,  # FastAPI's pages load their scripts from the internet
        redoc_url=None,
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # OpenTelemetry would export positions
        generate_unique_id_function=lambda route: route.name,
    )
    telemetry, reader = Telemetry(manager, settings.log_reads), Reader(manager)
    console = console_routes(manager, settings.tiles, settings.tiles_credit)
    for routes in (read_routes(reader), write_routes(manager), console):
        app.include_router(routes, responses=PROBLEMS)
    _add_probes(app, manager, telemetry)
    add_pages(app, settings.tiles)
    _word_errors(app)
    return AccessMiddleware(with_shortcut(app, reader), settings.api_key, lambda: manager.is_ready, telemetry)


def _add_probes(app: FastAPI, manager: ModelManager, telemetry: Telemetry) -> None:
    @app.get("/healthz", tags=["Operation"])
    async def health() -> Response:
        """200 while the process runs."""
        return json_response({"alive": True})

    @app.get("/readyz", tags=["Operation"], responses={503: PROBLEMS[503]})
    async def readiness() -> Response:
        """200 once warm. It stays so with the database down, since reads go on."""
        if not manager.is_ready:
            return problem(503, "The service is starting.")
        return json_response(
            {"ready": True, "database_up": manager.database_is_up, "model_opened": manager.version.opened}
        )

    @app.get("/metrics", tags=["Operation"], response_class=PlainTextResponse, responses={"4XX": {}})
    async def metrics() -> Response:
        """For Prometheus."""
        return Response(generate_latest(telemetry.registry), media_type=CONTENT_TYPE_LATEST)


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
    async def database_down(_: Request, error: Unavailable) -> Response:
        return problem(503, "The database did not confirm the write. Send it again later, with the same ids.")
