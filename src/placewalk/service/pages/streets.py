"""Where the map's streets come from: OpenStreetMap, the operator's tile server, or a local PMTiles file."""

from pathlib import Path
from urllib.parse import urlsplit

from pydantic import BaseModel, Field

from placewalk.errors import InputError

ARCHIVE_ROUTE = "/streets.pmtiles"
_OPENSTREETMAP = "https://tile.openstreetmap.org/{z}/{x}/{y}.png"
_PMTILES_3 = b"PMTiles\x03"
_CURE = "Give a PMTiles file, or a URL like https://tiles.example.org/{z}/{x}/{y}.png."


class Streets(BaseModel):
    """Says where the map gets its streets."""

    url: str = Field(description="A template with {z}, {x} and {y}, or the route of a PMTiles file")
    host: str | None = Field(description="The host that sees the view once streets are on; null for a local file")
    credit: str = Field(description="The credit to show; if it is empty, the map credits OpenStreetMap where it is due")
    shown: bool = Field(description="Whether streets are on until the person chooses: only if the operator named them")
    file: Path | None = Field(None, exclude=True)

    @property
    def origin(self) -> str:
        """The source that the Content-Security-Policy must allow for images, or nothing for a local file."""
        url = urlsplit(self.url)
        return f"{url.scheme}://{url.netloc.replace('{s}', '*')}" if self.host else ""


def streets_from(tiles: str | None, credit: str = "") -> Streets:
    """Returns the streets that `--tiles` names, or OpenStreetMap's if it names none.

    Raises:
        InputError: `tiles` is neither a URL template nor a readable PMTiles file.
    """
    if tiles is None:
        return Streets(url=_OPENSTREETMAP, host=urlsplit(_OPENSTREETMAP).hostname, credit="", shown=False)
    if "://" not in tiles:
        file = _checked_archive(Path(tiles).expanduser())
        return Streets(url=f"v1/map{ARCHIVE_ROUTE}", host=None, credit=credit, shown=True, file=file)
    url = urlsplit(tiles)
    if url.scheme not in ("http", "https") or not url.hostname or not all(f"{{{part}}}" in tiles for part in "zxy"):
        raise InputError(f"Cannot use those tiles. {_CURE}")
    return Streets(url=tiles, host=url.hostname.removeprefix("{s}."), credit=credit, shown=True)


def _checked_archive(path: Path) -> Path:
    try:
        with path.open("rb") as file:
            signature = file.read(len(_PMTILES_3))
    except OSError as error:
        raise InputError(f"Cannot read the tiles in {path}: {error.strerror}. {_CURE}") from None
    if signature != _PMTILES_3:
        raise InputError(f"{path} is not a PMTiles file of version 3. `pmtiles convert` makes one from MBTiles.")
    return path.resolve()
