"""One venue's page, and the categories that a list can be filtered by."""

import json
import re
from collections import Counter
from datetime import datetime
from typing import Annotated, Any, NamedTuple

import numpy as np
import polars as pl
from pydantic import Field

from placewalk.data.categories import TRAITS, family_of, kind_of, kinds_of
from placewalk.data.hours import OPEN, UNKNOWN
from placewalk.data.words.phrases import Words, words_of
from placewalk.discovery.lookup import eligible, visible_venue
from placewalk.query.eligibility import CLOSED
from placewalk.query.inputs import seconds_of
from placewalk.query.options import options_of
from placewalk.ranking.fitted import Fitted
from placewalk.ranking.parts.categories import CategoryTable
from placewalk.ranking.parts.opening import local_time
from placewalk.ranking.plan import Plan, Planner

_CATEGORY_SCHEMA = {"category": pl.String, "level": pl.String, "family": pl.String, "venues": pl.Int64}
_STEPS = re.compile("[:;>]")


class VenueDetails(NamedTuple):
    """Holds what anyone who may see a venue is told of it."""

    venue: Annotated[str, Field(description="The venue's id")]
    name: Annotated[str | None, Field(description="Its name, if it has one")]
    category: Annotated[str | None, Field(description="Its category, if it has one")]
    kind: Annotated[str | None, Field(description="Its kind, such as `cafe`, from its category or else its name")]
    family: Annotated[str | None, Field(description="The family of that kind, such as `food`")]
    lat: Annotated[float, Field(description="Its latitude, in degrees")]
    lon: Annotated[float, Field(description="Its longitude, in degrees")]
    timezone: Annotated[str, Field(description="The IANA name of its time zone")]
    hours: Annotated[str | None, Field(description="Its opening hours, in OpenStreetMap's syntax")]
    open: Annotated[bool | None, Field(description="Whether it is open at `time`; null if that is unknown")]
    open_until: Annotated[datetime | None, Field(description="When it shuts, if it is open and shuts within a week")]
    attributes: Annotated[dict[str, Any], Field(description="Its attributes, such as its cuisine")]
    popularity: Annotated[float | None, Field(description="The venue table's own count, if it has one")]
    closed: Annotated[bool, Field(description="Whether it has closed for good")]


def venue_details(model: Fitted, venue: Any, user_id: str | None, time: Any) -> VenueDetails:
    """Returns a venue's details, with its state at `time` if there is one."""
    catalogue, index = model.live.catalogue, visible_venue(model, venue, user_id)
    time_s = np.nan if time is None else seconds_of(time, model.dataset.timezone)
    (state,), (until,) = catalogue.timetable.at(np.array([index]), time_s)
    venue_id, name, category, lat, lon = catalogue.listing(index)
    details, kind, closed = catalogue.details(index), kind_of(category, name), bool(catalogue.flags[index] & CLOSED)
    is_open = bool(state == OPEN) and not closed
    return VenueDetails(
        venue=venue_id,
        name=name,
        category=category,
        kind=kind,
        family=family_of(kind),
        lat=lat,
        lon=lon,
        timezone=catalogue.zones[catalogue.zone[index]],
        hours=details["hours"],
        open=None if state == UNKNOWN and not closed else is_open,
        open_until=local_time(catalogue, index, float(until)) if is_open and np.isfinite(until) else None,
        attributes=json.loads(details["attributes"] or "{}"),
        popularity=details["popularity"],
        closed=closed,
    )


def category_counts(planner: Planner, near: Any, area: dict[str, Any]) -> pl.DataFrame:
    """Returns each family, kind and label of the public venues in an area, with how many venues its filter passes."""
    catalogue, tables = planner.model.live.catalogue, planner.tables
    defaults = {name: value for name, value in planner.model.defaults.items() if name in area}
    venues = eligible(Plan(planner, options_of(defaults, area)), None, near, None).venues
    rows = []
    with tables.lock_of(CategoryTable):
        table = tables.get(CategoryTable)
        counts = np.bincount(catalogue.category[venues] + 1, minlength=table.count + 1)[1:]
        present = {catalogue.categories[index]: int(counts[index]) for index in np.flatnonzero(counts)}
        for name, level, family in _filters(present):
            if total := int(counts[table.matching(name)].sum()):
                rows.append((name, level, family, total))
    return pl.DataFrame(rows, _CATEGORY_SCHEMA, orient="row").sort("venues", "category", descending=[True, False])


def _filters(categories: dict[str, int]) -> list[tuple[str, str, str | None]]:
    """Returns the name, level and family of each filter. Of labels that are the same filter, the commonest stands."""
    # A kind that no venue has may still match as a word, as "home" does a Home Store. So does "shop" a Coffee Shop.
    kinds = {kind for category in categories for kind in kinds_of(category)}
    families = {TRAITS[kind].family for kind in kinds}
    filters: dict[Words, tuple[str, str, str | None]] = {words_of(name): (name, "family", name) for name in families}
    for kind in kinds - {"shop"}:
        filters.setdefault(words_of(kind), (kind, "kind", family_of(kind)))
    labels: Counter[str] = Counter()
    for category, count in categories.items():
        labels.update({step.strip(): count for step in _STEPS.split(category) if step.strip()})
    for label, _ in labels.most_common():
        filters.setdefault(words_of(label) or (label,), (label, "label", family_of(kind_of(label))))
    return list(filters.values())
