"""A folder's index, which says where everything is. Replacing that one file replaces the whole folder."""

import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from placewalk.arrays import Offsets
from placewalk.atomic import folder_claimed, remove_abandoned_drafts
from placewalk.errors import InputError
from placewalk.live.events import digest
from placewalk.model.file import INDEX_NAME, Binding, read_arrays, write_arrays
from placewalk.regions.layout import Layout

_PARTS_NAME = re.compile(r"parts-[0-9a-f]{16}")
_LOCK_NAME = ".lock"
_DIRECTORIES = ("venues", "people")


def digests(ids: pl.Series) -> pl.Series:
    """Returns the digest of each id, by which the index knows it."""
    return pl.Series("key", list(map(digest, ids.to_list())), pl.Int64)


class Directory(NamedTuple):
    """Finds the regions of venues or of people, by the digests of their ids."""

    keys: Offsets  # in ascending order
    regions: np.ndarray

    @classmethod
    def of(cls, table: pl.DataFrame) -> Self:
        """Returns the directory of a table with the columns key and region. The rows of one key keep their order."""
        table = table.sort("key", maintain_order=True)
        return cls(table["key"].to_numpy(), table["region"].to_numpy().astype(np.int32))

    def find(self, id: str) -> list[int]:
        """Returns the regions under an id."""
        key = digest(id)
        return self.regions[self.keys.searchsorted(key) : self.keys.searchsorted(key, "right")].tolist()


@dataclass(frozen=True)
class Description:
    """Holds what the index says besides its directories, as JSON values."""

    parts: str  # the name of the subfolder that holds the other files
    settings: dict[str, Any]  # as a model file has them
    timezone: str | None
    boxes: list
    margin_m: float
    checkins: list[int]  # by region, without those in its margin or carried from elsewhere
    user_count: int
    taste_starts: list[int]  # the least digest that each file of taste may hold
    position: int  # These two are as in the regions' ledgers.
    checkpoint: str | None

    @property
    def layout(self) -> Layout:
        """The regions' boxes."""
        return Layout(self.boxes, self.margin_m)


class Index(NamedTuple):
    """Holds a folder's index."""

    description: Description
    venues: Directory  # each venue's one region
    people: Directory  # each person's regions, that with most of their check-ins first
    binding: Binding | None = None
    id: str | None = None

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Returns the index of a folder.

        Raises:
            InputError: If the index is missing or damaged.
        """
        if not (folder / INDEX_NAME).exists():
            raise InputError(f"{folder} is a folder, but not one of regions. Make one with `placewalk fit --regions`.")
        stored = read_arrays(folder / INDEX_NAME, mapped=True)
        venues, people = (
            Directory(*(stored.arrays[f"{of}.{name}"] for name in Directory._fields)) for of in _DIRECTORIES
        )
        return cls(Description(**stored.description), venues, people, stored.binding, stored.id)

    def write(self, folder: Path) -> None:
        """Writes the index, which puts its regions in the place of any earlier ones."""
        arrays = {f"{of}.{name}": array for of in _DIRECTORIES for name, array in getattr(self, of)._asdict().items()}
        write_arrays(folder / INDEX_NAME, asdict(self.description), arrays, self.binding)


def region_path(parts: Path, region: int) -> Path:
    """Returns the model file of a region."""
    return parts / f"region-{region:04}.placewalk"


@contextmanager
def new_parts(folder: Path) -> Iterator[Path]:
    """Yields an empty subfolder. Afterwards only the subfolder that the index names is left, whatever has happened.

    Raises:
        InputError: If the folder holds other things, cannot be written, or is being written by another process.
    """
    try:
        is_new = not folder.exists()
        folder.mkdir(mode=0o700, exist_ok=True)
        remove_abandoned_drafts(folder / INDEX_NAME)
        names = [path.name for path in folder.iterdir()]
    except OSError as error:
        raise InputError(f"Cannot write the folder {folder}: {error.strerror}. Name another.") from None
    if INDEX_NAME not in names and not all(name == _LOCK_NAME or _PARTS_NAME.fullmatch(name) for name in names):
        raise InputError(f"{folder} holds other files than regions. Name a new folder, or an empty one.")

    def tidy() -> None:
        _remove_unnamed_parts(folder)
        if is_new and not (folder / INDEX_NAME).exists():
            shutil.rmtree(folder, ignore_errors=True)

    with folder_claimed(folder / _LOCK_NAME, tidy):
        _remove_unnamed_parts(folder)
        (parts := folder / f"parts-{secrets.token_hex(8)}").mkdir(mode=0o700)
        yield parts


def _remove_unnamed_parts(folder: Path) -> None:
    """Removes what a refit has replaced and what a killed fit has left, since both may hold erased people."""
    try:
        kept = Index.read(folder).description.parts if (folder / INDEX_NAME).exists() else None
    except InputError:
        return  # An index that cannot be read might name any of them.
    for path in folder.iterdir():
        if _PARTS_NAME.fullmatch(path.name) and path.name != kept:
            shutil.rmtree(path, ignore_errors=True)
