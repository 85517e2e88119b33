"""The model file: arrays and JSON in the safetensors layout, with a format version and a checksum."""

import json
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xxhash
from safetensors.numpy import save_file

from placewalk.arrays import Arrays
from placewalk.atomic import replacing
from placewalk.data.dataset import Dataset
from placewalk.errors import InputError
from placewalk.model.migrations import FORMAT_VERSION, StoredModel, migrated
from placewalk.serialisation import flatten, restore

_LONGEST_HEADER = 1 << 26
_DTYPES = {"BOOL": "?"} | {f"{kind}{8 * size}": f"<{kind.lower()}{size}" for kind in "FIU" for size in (1, 2, 4, 8)}
_METHOD = "method."


class Contents(NamedTuple):
    settings: dict[str, Any]
    dataset: Dataset
    arrays: Arrays | None  # None if a migration requires the method to be fitted again


def write_model(path: str | PathLike[str], contents: Contents) -> None:
    assert contents.arrays is not None
    arrays = flatten(contents.dataset, "dataset") | {_METHOD + name: array for name, array in contents.arrays.items()}
    description = json.dumps({"settings": contents.settings, "timezone": contents.dataset.timezone}, sort_keys=True)
    metadata = {
        "placewalk": str(FORMAT_VERSION),
        "description": description,
        "checksum": _checksum(description, arrays),
    }
    with replacing(path, mode=0o600) as draft:
        save_file(arrays, draft, metadata)


def read_model(path: str | PathLike[str]) -> Contents:
    """Verifies the file, and maps its arrays without copying them."""
    header, start = _read_header(path)
    metadata = header.pop("__metadata__")
    if metadata["placewalk"] not in map(str, range(1, FORMAT_VERSION + 1)):
        raise InputError(
            f"{path} has format version {metadata['placewalk']}, and this placewalk reads up to {FORMAT_VERSION}."
            " It was written by a newer release: upgrade placewalk, or fit the model again."
        )
    damaged = InputError(f"{path} is truncated or damaged. Copy it again, or fit the model again.")
    try:
        # Copy-on-write, because a read-only array would make every kernel compile a second time.
        mapped = np.asarray(np.memmap(path, np.uint8, "c"))[start:]
        arrays = {
            name: mapped[slice(*entry["data_offsets"])].view(_DTYPES[entry["dtype"]]).reshape(entry["shape"])
            for name, entry in header.items()
        }
        if _checksum(metadata["description"], arrays) != metadata["checksum"]:
            raise damaged
    except (KeyError, TypeError, ValueError):
        raise damaged from None
    description = json.loads(metadata["description"])
    learned = {name.removeprefix(_METHOD): array for name, array in arrays.items() if name.startswith(_METHOD)}
    data = arrays | {"dataset.timezone": description["timezone"]}
    stored = migrated(StoredModel(description["settings"], data, learned), int(metadata["placewalk"]))
    return Contents(stored.settings, restore(Dataset, "dataset", stored.data), stored.learned)


def is_model_file(path: str | PathLike[str]) -> bool:
    """Whether the file begins as a model does, whole or not."""
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as file:
        return file.read(24)[8:] == b'{"__metadata__":'


def _read_header(path: str | PathLike[str]) -> tuple[dict[str, Any], int]:
    """The header, and where the arrays start."""
    try:
        with Path(path).open("rb") as file:
            length = int.from_bytes(file.read(8), "little")
            header = json.loads(file.read(length if length < _LONGEST_HEADER else 0))
        header["__metadata__"]["placewalk"]
    except OSError as error:
        raise InputError(f"Cannot open {path}: {error.strerror}. Make a model with `placewalk fit`.") from None
    except (KeyError, TypeError, ValueError, RecursionError):
        raise InputError(
            f"{path} is not a placewalk model, or only a part of one. Make one with `placewalk fit`."
        ) from None
    return header, 8 + length


def _checksum(description: str, arrays: Arrays) -> str:
    digest = xxhash.xxh3_128(description.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name}{array.dtype.str}{array.shape}".encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()
