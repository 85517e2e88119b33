"""The map and the API reference as web pages, with their Content-Security-Policy."""

from pathlib import Path
from urllib.parse import urlsplit

from fastapi import FastAPI, Response
from starlette.responses import FileResponse
from starlette.staticfiles import StaticFiles

from placewalk.errors import InputError

_STATIC = Path(__file__).parents[1] / "static"
_PAGES = Path(__file__).parents[1] / "pages"  # Outside the static files, so that none is served without its policy.


def add_pages(app: FastAPI, tiles: str | None) -> None:
    """Adds the pages and their static files. Images may also come from the host of the `tiles` URL."""
    policy = f"default-src 'self'; img-src 'self' data: {_tile_origin(tiles)}; base-uri 'none'; frame-ancestors 'none'"
    headers = {"Content-Security-Policy": policy, "Referrer-Policy": "strict-origin"}  # the URL holds a position

    @app.get("/", include_in_schema=False)
    async def map_page() -> Response:
        return FileResponse(_PAGES / "map.html", headers=headers)

    @app.get("/docs", include_in_schema=False)
    async def api_page() -> Response:
        return FileResponse(_PAGES / "api.html", headers=headers)

    app.mount("/static", StaticFiles(directory=_STATIC))


def _tile_origin(tiles: str | None) -> str:
    if tiles is None:
        return ""
    url = urlsplit(tiles)
    if url.scheme not in ("http", "https") or not all(f"{{{part}}}" in tiles for part in "zxy"):
        raise InputError("Cannot use those tiles. Give a URL like https://tiles.example.org/{z}/{x}/{y}.png.")
    return f"{url.scheme}://{url.netloc.replace('{s}', '*')}"
