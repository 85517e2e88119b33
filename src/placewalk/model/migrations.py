"""The steps that bring a model file of any released format up to the present one, in memory."""

from collections.abc import Callable
from typing import Any, NamedTuple

from placewalk.arrays import Arrays


class StoredModel(NamedTuple):
    """A model file's contents, before they become objects."""

    settings: dict[str, Any]
    data: dict[str, Any]  # the Dataset's fields, by dotted name
    learned: Arrays | None  # the method's arrays, or None if it must be fitted again from the data


def _from_version_1(stored: StoredModel) -> StoredModel:
    renamed = {"unvisited": "cold_venues", "idle_ids": "inactive_user_ids", "idle_friends": "inactive_friends"}
    data = {".".join(renamed.get(part, part) for part in name.split(".")): value for name, value in stored.data.items()}
    return stored._replace(data=data)


# Step n turns version n + 1 into version n + 2. A new format is one more step.
_STEPS: list[Callable[[StoredModel], StoredModel]] = [_from_version_1]
FORMAT_VERSION = len(_STEPS) + 1


def migrated(stored: StoredModel, version: int) -> StoredModel:
    """Returns the contents of a file of that format version as the present version holds them."""
    for step in _STEPS[version - 1 :]:
        stored = step(stored)
    return stored
