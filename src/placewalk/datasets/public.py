"""Lists the public check-in datasets, and downloads those that can be downloaded."""

import gzip
import zlib
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple
from urllib.request import urlopen

from placewalk.atomic import replacing
from placewalk.errors import InputError, suggest
from placewalk.parallel.context import Progress, no_progress

SNAP = "https://snap.stanford.edu/data"
_PIECE_BYTES = 1 << 20
_CHO = "Cho, Myers and Leskovec, KDD 2011"


class PublicDataset(NamedTuple):
    """Says whom to cite for a dataset, and where it is."""

    citation: str
    how_to_get: str
    files: tuple[str, ...] = ()  # These are the check-ins and the friendships, at SNAP.


def _at_snap(name: str) -> PublicDataset:
    files = f"loc-{name}_totalCheckins.txt.gz", f"loc-{name}_edges.txt.gz"
    return PublicDataset(_CHO, f"placewalk datasets fetch {name}", files)


PUBLIC = {
    "gowalla": _at_snap("gowalla"),
    "brightkite": _at_snap("brightkite"),
    "foursquare-tsmc": PublicDataset(
        "Yang, Zhang, Zheng and Yu, IEEE TSMC 2015", "Download the TSMC2014 zip from Dingqi Yang's dataset page"
    ),
    "foursquare-tist": PublicDataset(
        "Yang, Zhang and Qu, ACM TIST 2016", "Download the TIST2015 zip from Dingqi Yang's dataset page"
    ),
    "foursquare-www": PublicDataset(
        "Yang, Qu, Yang and Cudré-Mauroux, WWW 2019", "Download the WWW2019 zip from Dingqi Yang's dataset page"
    ),
    "weeplaces": PublicDataset("Yong Liu and colleagues, NTU", "Download it from Yong Liu's dataset page"),
    "yelp": PublicDataset("Yelp Open Dataset", "Download it from Yelp; its reviews or tips are the check-ins"),
    "vldb": PublicDataset("Liu, Pham, Cong and Yuan, PVLDB 2017", "Download it from the paper's companion site"),
}


def fetch(name: str, folder: Path, mirror: str = SNAP, progress: Progress = no_progress) -> list[Path]:
    """Downloads a dataset's check-ins and friendships, unless they are in the folder, and returns their paths."""
    if name not in PUBLIC:
        raise InputError(f"There is no dataset {name!r}. {suggest(name, PUBLIC)}")
    if not PUBLIC[name].files:
        raise InputError(f"{name} has to be fetched by hand. {PUBLIC[name].how_to_get}.")
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / file for file in PUBLIC[name].files]
    for path in paths:
        if not path.exists():
            _download(f"{mirror.rstrip('/')}/{path.name}", path, progress)
    return paths


def _download(url: str, path: Path, progress: Progress) -> None:
    with replacing(path) as draft:
        try:
            with (
                urlopen(url, timeout=30) as response,
                draft.open("wb") as file,
                progress(path.name, int(response.headers.get("Content-Length", 0))) as advance,
            ):
                while piece := response.read(_PIECE_BYTES):
                    advance(file.write(piece))
            with gzip.open(draft) as content:  # Published checksums disagree, so gzip's own is checked.
                if not content.seek(0, 2):
                    raise EOFError("it is empty")
        except (OSError, EOFError, ValueError, HTTPException, zlib.error) as error:
            raise InputError(f"Cannot download {url}: {error}. Try again, or save it by hand as {path}.") from None
