"""Venues that were added since the fit."""

from collections.abc import Iterable

import polars as pl

from placewalk.data.building import VENUE_COLUMNS
from placewalk.data.ids import Vocabulary
from placewalk.data.privacy import is_private
from placewalk.data.venues import Venues
from placewalk.live.events import Event


def amended(earlier: Event | None, write: Event) -> Event:
    """A detail that a write leaves out stays as it was: a new name must not make a private venue public."""
    return Event._make(old if new is None else new for old, new in zip(earlier or write, write, strict=True))


def venue_table(writes: Iterable[Event]) -> pl.DataFrame:
    """As rows of a venue table, with no visitors."""
    table = pl.DataFrame(
        [(w.venue, w.lat, w.lon, w.name, w.category, w.public, None) for w in writes], VENUE_COLUMNS, orient="row"
    )
    return table.with_columns(pinned=True, visitors=pl.lit(0, pl.Int32))


def declared_private(writes: Iterable[Event]) -> set[str]:
    """The venues that are private by these details, however many visitors they have."""
    return set(venue_table(writes).with_columns(visitors=2**31).filter(is_private())["venue"])


def with_venues(venues: Venues, writes: Iterable[Event]) -> Venues:
    """New venues and categories come last, so that all others keep their numbers."""
    table = pl.concat([venues.table(), venue_table(writes)]).group_by("venue", maintain_order=True).last()
    categories = pl.concat([venues.categories.series, table["category"].drop_nulls()]).unique(maintain_order=True)
    return Venues.of(table, Vocabulary.of(categories))
