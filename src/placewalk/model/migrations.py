"""The steps that bring a model file of any released format up to the present one, in memory."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from placewalk.arrays import Arrays, Indices
from placewalk.data.dataset import Checkins, Visits
from placewalk.data.feedback import Feedback
from placewalk.data.ids import StringArray, Vocabulary
from placewalk.data.standing import established_by, established_visitors, experience_of
from placewalk.data.venues import Venues
from placewalk.serialisation import flatten, restore


class StoredModel(NamedTuple):
    """Holds a model file's contents, before they become objects."""

    settings: dict[str, Any]
    data: dict[str, Any]  # the Dataset's fields, by dotted name
    learned: Arrays | None  # the method's arrays, or None if it must be fitted again from the data


def _from_version_1(stored: StoredModel) -> StoredModel:
    """Adds time zones, standing and the three privacy classes. Users and venues keep their indices."""
    renamed = {"unvisited": "cold_venues", "idle_ids": "inactive_user_ids", "idle_friends": "inactive_friends"}
    data = {".".join(renamed.get(part, part) for part in name.split(".")): value for name, value in stored.data.items()}

    checkins, visits = restore(Checkins, "dataset.checkins", data), restore(Visits, "dataset.visits", data)
    sensitive = _venues_of_version_1(data, "dataset.venues").sensitive
    established = established_by(experience_of(checkins, visits, sensitive))
    venues = _venues_of_version_1(data, "dataset.venues", established_visitors(visits, established, len(sensitive)))
    cold_venues = _venues_of_version_1(data, "dataset.cold_venues")
    people = len(established) + len(data["dataset.inactive_user_ids.order"])
    no_feedback = Feedback.of(pl.DataFrame(schema=dict.fromkeys(Feedback._fields[1:], pl.Float64)), people)

    fields = {"venues": venues, "cold_venues": cold_venues, "established": established, "feedback": no_feedback}
    for name, record in fields.items():
        data |= flatten(record, f"dataset.{name}")
    if stored.settings["built_in"] and stored.settings["method"] == "blend":
        # That `blend` was another method under the same name. Only the families that it was to ignore carry over.
        settings = stored.settings | {"parameters": {"without": stored.settings["parameters"]["without"]}}
        return stored._replace(settings=settings, data=data, learned=None)
    return stored._replace(data=data)


def _venues_of_version_1(data: dict[str, Any], path: str, established_counts: Indices | int = 0) -> Venues:
    ids, categories = (restore(Vocabulary, f"{path}.{field}", data) for field in ("ids", "categories"))
    table = pl.DataFrame(
        {
            "venue": ids.series,
            "name": restore(StringArray, f"{path}.names", data).series,
            "category": categories.series.gather(pl.Series(data[f"{path}.category"]).replace(-1, None)),
            "public": pl.Series(data[f"{path}.declared_public"]).replace(-1, None).cast(pl.Boolean),
            "visitors": data[f"{path}.visitor_counts"],
            "established_visitors": np.zeros(len(ids), np.int32) + established_counts,
            **{field: data[f"{path}.{field}"] for field in ("lat", "lon", "pinned", "closed")},
        }
    )
    return Venues.of(table, categories, ids.order)


# Step n turns version n + 1 into version n + 2. A new format is one more step.
_STEPS: list[Callable[[StoredModel], StoredModel]] = [_from_version_1]
FORMAT_VERSION = len(_STEPS) + 1


def migrated(stored: StoredModel, version: int) -> StoredModel:
    """Returns the contents of a file of that format version as the present version holds them."""
    for step in _STEPS[version - 1 :]:
        stored = step(stored)
    return stored
