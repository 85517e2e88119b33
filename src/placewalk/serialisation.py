"""Nested records of arrays (dataclasses and NamedTuples), to and from arrays by dotted name."""

from dataclasses import fields, is_dataclass
from typing import Any, TypeVar, get_type_hints

import numpy as np

from placewalk.arrays import Arrays

Record = TypeVar("Record")


def flatten(record: Any, path: str) -> Arrays:
    """Returns a record's arrays by dotted name, under `path`. Fields that hold no array are left out."""
    if isinstance(record, np.ndarray):
        return {path: np.ascontiguousarray(record)}
    parts = (flatten(getattr(record, name), f"{path}.{name}") for name in _field_names(type(record)))
    return {name: array for part in parts for name, array in part.items()}


def restore(kind: type[Record], path: str, values: dict[str, Any]) -> Record:
    """Reverses `flatten`. The fields that it left out must be among the `values`."""
    if path in values or not _field_names(kind):
        return values[path]
    kinds = get_type_hints(kind)
    return kind(*(restore(kinds[name], f"{path}.{name}", values) for name in _field_names(kind)))


def _field_names(kind: Any) -> tuple[str, ...]:
    return tuple(field.name for field in fields(kind)) if is_dataclass(kind) else getattr(kind, "_fields", ())
