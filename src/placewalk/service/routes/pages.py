"""The web pages: the map, the operator's status page and the API reference."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from fastapi import FastAPI, Response
from starlette.responses import FileResponse
from starlette.staticfiles import StaticFiles

from placewalk.service.pages.streets import streets_from

_STATIC = Path(__file__).parents[1] / "static"
_FOLDER = Path(__file__).parents[1] / "pages"  # Outside the static files, so that none is served without its policy.
PAGES = {"/": "map.html", "/status": "status.html", "/docs": "api.html"}


def add_pages(app: FastAPI, tiles: str | None) -> None:
    """Adds the pages and their static files. Nothing may come from another host but the streets' tiles."""
    images = f"'self' data: blob: {streets_from(tiles).origin}"
    headers = {
        "Content-Security-Policy": f"default-src 'self'; img-src {images}; base-uri 'none'; frame-ancestors 'none'",
        "Referrer-Policy": "strict-origin",  # OpenStreetMap's tile policy asks for a referrer.
    }
    for path, name in PAGES.items():
        app.add_api_route(path, _page(name, headers), include_in_schema=False)
    app.mount("/static", StaticFiles(directory=_STATIC))


def _page(name: str, headers: dict[str, str]) -> Callable[[], Awaitable[Response]]:
    async def page() -> Response:
        return FileResponse(_FOLDER / name, headers=headers)

    return page
