"""The model file: arrays and JSON in the safetensors layout, with a format version and a checksum."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import xxhash

from placewalk.arrays import Arrays
from placewalk.atomic import replacing
from placewalk.data.dataset import Dataset
from placewalk.errors import InputError
from placewalk.live.ledger import Ledger
from placewalk.model.migrations import FORMAT_VERSION, StoredModel, migrated
from placewalk.serialisation import flatten, restore

FilePath = str | PathLike[str]

INDEX_NAME = "regions.index"  # This file has the same layout, and stands for a folder of regions.

_LONGEST_HEADER = 1 << 26
_ID_LENGTH = 16
_DTYPES = {"BOOL": "?"} | {f"{kind}{8 * size}": f"<{kind.lower()}{size}" for kind in "FIU" for size in (1, 2, 4, 8)}
_DTYPE_NAMES = {np.dtype(dtype): name for name, dtype in _DTYPES.items() if name != "F8"}
_METADATA, _METHOD, _LEDGER = "__metadata__", "method.", "ledger."


class Binding(NamedTuple):
    """Names the database with which a model has been served. It lies outside the checksum."""

    identity: str
    name: str  # a path, or a URL with no password


class Contents(NamedTuple):
    """Holds what a model file stores."""

    settings: dict[str, Any]
    dataset: Dataset
    arrays: Arrays | None  # None if a migration requires the method to be fitted again
    ledger: Ledger
    binding: Binding | None
    id: str | None = None  # known once the file is written


class Stored(NamedTuple):
    """Holds what any file of this layout stores."""

    description: dict[str, Any]
    arrays: Arrays
    version: int
    binding: Binding | None
    id: str


class FileReplaced(InputError):
    """Another model has taken the place of the one that was to be overwritten."""


def write_model(path: FilePath, contents: Contents, replacing_id: str | None = None) -> str:
    """Writes a model file, and returns its id. A model with no binding takes that of the file that it replaces.

    Raises:
        FileReplaced: If `replacing_id` is given, and the file there is another model.
        InputError: If the file cannot be written.
    """
    assert contents.arrays is not None
    arrays = flatten(contents.dataset, "dataset")
    for prefix, more in ((_METHOD, contents.arrays), (_LEDGER, contents.ledger.to_arrays())):
        arrays |= {prefix + name: array for name, array in more.items()}
    description = {"settings": contents.settings, "timezone": contents.dataset.timezone}
    return write_arrays(path, description, arrays, contents.binding, replacing_id)


def write_arrays(
    path: FilePath, values: dict[str, Any], arrays: Arrays, binding: Binding | None, replacing_id: str | None = None
) -> str:
    """Writes JSON values and arrays as `write_model` does, and returns the file's id."""
    description = json.dumps(values, sort_keys=True)
    checksum = _checksum(description, arrays)
    metadata = {"placewalk": str(FORMAT_VERSION), "description": description, "checksum": checksum}
    if binding := binding or binding_of(path):
        metadata["database"] = json.dumps(binding)

    header: dict[str, Any] = {_METADATA: metadata}
    in_order, start = sorted(arrays, key=lambda name: (-arrays[name].itemsize, name)), 0  # Each is then aligned.
    for name in in_order:
        array = arrays[name]
        place = [start, start := start + array.nbytes]
        header[name] = {"dtype": _DTYPE_NAMES[array.dtype], "shape": array.shape, "data_offsets": place}
    with _writing(path, header, replacing_id) as file:
        file.writelines(_bytes_of(arrays[name]) for name in in_order)
    return checksum[:_ID_LENGTH]


def read_model(path: FilePath, *, mapped: bool = False) -> Contents:
    """Reads and verifies a model file.

    With `mapped` its arrays stay in the file, so that processes share them. Overwriting that file in place then
    crashes the process, so map only a file that nobody else writes.

    Raises:
        InputError: If the file is missing, damaged, no model, or of a newer format.
    """
    if Path(path).is_dir() and is_model_file(path):
        raise InputError(f"{path} is a folder of regions, and this needs a single model file.")
    description, arrays, version, binding, file_id = read_arrays(path, mapped=mapped)
    if "boxes" in description:
        raise InputError(f"{path} is the index of a folder of regions. Name the folder.")

    def under(prefix: str) -> Arrays:
        return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}

    data = arrays | {"dataset.timezone": description["timezone"]}
    stored = migrated(StoredModel(description["settings"], data, under(_METHOD)), version)
    dataset, ledger = restore(Dataset, "dataset", stored.data), Ledger.from_arrays(under(_LEDGER))
    return Contents(stored.settings, dataset, stored.learned, ledger, binding, file_id)


def read_arrays(path: FilePath, *, mapped: bool = False) -> Stored:
    """Reads and verifies what `write_arrays` wrote, as `read_model` does."""
    damaged = InputError(f"{path} is truncated or damaged. Copy it again, or fit the model again.")
    with _reading(path) as (header, file):
        metadata, start = header.pop(_METADATA), file.tell()
        if metadata["placewalk"] not in map(str, range(1, FORMAT_VERSION + 1)):
            raise InputError(
                f"{path} has format version {metadata['placewalk']}, and this placewalk reads up to {FORMAT_VERSION}."
                " It was written by a newer release: upgrade placewalk, or fit the model again."
            )
        # The map is copy-on-write, because a read-only array would make every kernel compile a second time.
        body = np.asarray(np.memmap(file, np.uint8, "c"))[start:] if mapped else np.fromfile(file, np.uint8)
    try:
        arrays = {
            name: body[slice(*entry["data_offsets"])].view(_DTYPES[entry["dtype"]]).reshape(entry["shape"])
            for name, entry in header.items()
        }
        # The checksum cannot see damage to the offsets of an empty array.
        is_reversed = any(entry["data_offsets"] != sorted(entry["data_offsets"]) for entry in header.values())
        if is_reversed or _checksum(metadata["description"], arrays) != metadata["checksum"]:
            raise damaged
        binding = _binding_in(metadata)
    except (KeyError, TypeError, ValueError):
        raise damaged from None
    description, version = json.loads(metadata["description"]), int(metadata["placewalk"])
    return Stored(description, arrays, version, binding, metadata["checksum"][:_ID_LENGTH])


def model_id(path: FilePath) -> str | None:
    """Returns the id of the model in a file, from its header alone, or None if it holds no model."""
    with suppress(InputError, KeyError, TypeError), _reading(path) as (header, _):
        return header[_METADATA]["checksum"][:_ID_LENGTH]
    return None


def binding_of(path: FilePath) -> Binding | None:
    """Returns the database with which the model in a file has been served, if any."""
    if is_model_file(path):
        with suppress(TypeError, ValueError), _reading(path) as (header, _):
            return _binding_in(header[_METADATA])
    return None


def remembered_database(path: FilePath) -> str | None:
    """Returns the name of the SQLite file with which the model in a file was served or refitted, if any."""
    if binding := binding_of(path):
        return None if "://" in binding.name else Path(binding.name).name
    with suppress(KeyError, TypeError, ValueError), _reading(path) as (header, _):
        if header[_METADATA]["placewalk"] == "1":
            return Path(json.loads(header[_METADATA]["description"])["settings"]["labels"]["database"]).name
    return None


def write_binding(path: FilePath, binding: Binding) -> None:
    """Notes a database in a model file of any format. The model and its id stay the same.

    Raises:
        FileReplaced: If another model lands there meanwhile.
        InputError: If the file cannot be read or written.
    """
    with _reading(path := _file_of(path)) as (header, old):
        metadata = header.pop(_METADATA) | {"database": json.dumps(binding)}
        with _writing(path, {_METADATA: metadata} | header, metadata.get("checksum", "")[:_ID_LENGTH]) as new:
            shutil.copyfileobj(old, new)


def is_model_file(path: FilePath) -> bool:
    """Returns whether the file begins as a model does, whole or not."""
    if _file_of(path).is_file():
        with suppress(OSError), _file_of(path).open("rb") as file:
            return file.read(24)[8:] == b'{"__metadata__":'
    return False


def _file_of(path: FilePath) -> Path:
    index = Path(path) / INDEX_NAME
    return index if index.is_file() else Path(path)


@contextmanager
def _reading(path: FilePath) -> Iterator[tuple[dict[str, Any], BinaryIO]]:
    """Yields the header, and the file at the start of its arrays."""
    try:
        file = _file_of(path).open("rb")
    except OSError as error:
        raise InputError(f"Cannot open {path}: {error.strerror}. Make a model with `placewalk fit`.") from None
    with file:
        try:
            length = int.from_bytes(file.read(8), "little")
            header = json.loads(file.read(length if length < _LONGEST_HEADER else 0))
            header[_METADATA]["placewalk"]
        except (KeyError, TypeError, ValueError, RecursionError):
            raise InputError(
                f"{path} is not a placewalk model, or only a part of one. Make one with `placewalk fit`."
            ) from None
        yield header, file


@contextmanager
def _writing(path: FilePath, header: dict[str, Any], replacing_id: str | None) -> Iterator[BinaryIO]:
    """Yields a draft that holds the header, and is ready for the arrays."""

    def check() -> None:
        if replacing_id is not None and Path(path).exists() and model_id(path) != replacing_id:
            raise FileReplaced(f"Another file has replaced {path} meanwhile, and is kept. Start again from that one.")

    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    with replacing(path, mode=0o600, check=check) as draft, draft.open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        yield file


def _binding_in(metadata: dict[str, str]) -> Binding | None:
    return Binding(*json.loads(metadata["database"])) if "database" in metadata else None


def _bytes_of(array: np.ndarray) -> memoryview:
    return array.reshape(-1).view(np.uint8).data


def _checksum(description: str, arrays: Arrays) -> str:
    digest = xxhash.xxh3_128(description.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name}{array.dtype.str}{array.shape}".encode())
        digest.update(_bytes_of(array))
    return digest.hexdigest()
