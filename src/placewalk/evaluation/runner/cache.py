"""Finished lists on disk, under a hash of all that they depend on, so that a run resumes and is never stale."""

import hashlib
import json
import platform
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import polars as pl

import placewalk
from placewalk.atomic import replacing
from placewalk.data.dataset import Dataset
from placewalk.errors import InputError
from placewalk.evaluation.runner.jobs import RankedLists

_PACKAGE = Path(placewalk.__file__).parent
_LIBRARIES = ("numpy", "scipy", "numba", "polars", "jax", "optax")
_SOURCE_SUFFIXES = (".py", ".toml", ".safetensors")  # Word lists and shipped weights shape the lists as code does.


@dataclass(frozen=True)
class DataFingerprint:
    """Identifies the data of an evaluation by its content."""

    data: Dataset
    test: Dataset | None

    @cached_property
    def hashes(self) -> dict[str, str | None]:
        """Returns the SHA-256 of each table as loaded, so the order of rows and the file's format play no part."""
        tables = self.data.tables()._asdict() | ({"test": self.test.tables().checkins} if self.test else {})
        return {name: _hash(table.write_csv()) for name, table in tables.items()} | {"timezone": self.data.timezone}


def privacy_classes(dataset: Dataset) -> str:
    """Returns a hash of which venues are private or sensitive. A user's own words change that, but not the tables."""
    return hashlib.sha256(dataset.venues.private.tobytes() + dataset.venues.sensitive.tobytes()).hexdigest()


@cache
def versions() -> dict[str, str]:
    """Returns the versions of the code. `source` hashes placewalk's, which can change while its version does not."""
    sources = sorted(path for path in _PACKAGE.rglob("*") if path.suffix in _SOURCE_SUFFIXES)
    found = {
        "placewalk": placewalk.__version__,
        "source": hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest(),
        "python": platform.python_version(),
    }
    for library in _LIBRARIES:
        try:
            found[library] = version(library)
        except PackageNotFoundError:
            continue
    return found


def make_folder(folder: Path) -> Path:
    """Makes the folder if it is missing, and returns it. Raises InputError if it cannot."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}. Name another.") from None
    return folder


class ResultCache:
    """Names the files in which finished lists are kept."""

    def __init__(self, folder: Path, common: Any) -> None:
        """`common` is any JSON: what every list of the run depends on."""
        self.folder, self.common = make_folder(folder), [common, versions()]

    def path(self, particular: Any) -> Path:
        """Returns the file for the lists that depend on `particular`, which is any JSON."""
        return self.folder / f"{_hash(json.dumps([self.common, particular], sort_keys=True))[:32]}.parquet"


def is_kept(path: Path) -> bool:
    """Says whether the file holds finished lists. One that cannot be read is as good as none."""
    try:
        return "timings" in pl.read_parquet_metadata(path)
    except (OSError, pl.exceptions.PolarsError):
        return False


def keep(outcome: RankedLists, path: Path) -> None:
    """Writes the lists and their timings, all or nothing."""
    with replacing(path) as draft:
        outcome.lists.write_parquet(draft, metadata={"timings": json.dumps(outcome[1:])})


def fetch(path: Path) -> RankedLists:
    """Reads what `keep` wrote."""
    with path.open("rb") as file:  # given a name, polars would take brackets in it for a pattern
        return RankedLists(pl.read_parquet(file), *json.loads(pl.read_parquet_metadata(path)["timings"]))


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
