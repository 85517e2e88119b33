"""Kinds of venue: which the asker likes, and which follows which."""

from typing import NamedTuple

import numpy as np
import polars as pl

from placewalk.arrays import Indices, Scores, pair_keys
from placewalk.data.dataset import Dataset
from placewalk.data.moves import moves
from placewalk.data.venues import Venues
from placewalk.kernels.compiling import kernel
from placewalk.methods.blend.signals.base import Ask, Shortlist, Signal, ln, prefetch_venues, put
from placewalk.methods.reasons import Reason

SIGNALS = (
    Signal("own venues of the kind", Reason.OWN_KIND, prior=0.25),
    Signal("kind follows kind", prior=0.2),
    Signal("same kind"),
    Signal("kind as a next stop"),
    Signal("kind's repeat rate"),
    Signal("has a kind"),
)
CONTEXT = ()
_MOST_KINDS = 400
_FEWEST_NAMESAKES = 12


class Kinds(NamedTuple):
    kind: Indices  # by venue; 0 for none
    share: Scores  # by kind: of all visits
    follows: Scores  # by kind and next kind: the log of how much likelier than chance
    traits: Scores  # by kind


def _kinds_of(venues: Venues) -> Indices:
    """A venue's category; or, without one, the commonest word that ends names and is in its name, such as "hotel"."""
    table = pl.DataFrame({"kind": venues.category_names(np.arange(len(venues))), "name": venues.names.series})
    table = table.with_row_index().with_columns(word=pl.col("name").str.to_lowercase().str.extract_all(r"\p{L}{3,}"))
    endings = table.group_by(pl.col("word").list.last()).len().filter(pl.col("len") >= _FEWEST_NAMESAKES)
    named = table.filter(pl.col("kind").is_null()).explode("word").join(endings, "word")
    named = named.group_by("index").agg(kind=pl.col("word").sort_by("len", "word").last())
    kinds = table.update(named, on="index").sort("index")["kind"]
    common = kinds.drop_nulls().value_counts().sort("count", "kind", descending=True).head(_MOST_KINDS)["kind"]
    return (
        (kinds.cast(pl.Enum(common), strict=False).to_physical().cast(pl.Int32) + 1)
        .fill_null(0)
        .to_numpy(writable=True)
    )


def fit(dataset: Dataset) -> Kinds:
    kind, checkins, visits = _kinds_of(dataset.venues), dataset.checkins, dataset.visits
    count = int(kind.max()) + 1
    visited = np.bincount(kind[visits.venues], minlength=count) + 1.0
    starts = moves(checkins)
    steps = kind[checkins.venue[starts]] * count + kind[checkins.venue[starts + 1]]
    steps = np.unique(pair_keys(steps, checkins.user[starts])) >> 32
    seen = np.bincount(steps, minlength=count**2).reshape(count, count)
    expected = np.outer(seen.sum(axis=1), seen.sum(axis=0)) / max(seen.sum(), 1)
    share = visited / visited.sum()
    as_next = np.log((seen.sum(axis=0) + 5) / (share * seen.sum() + 5))
    repeats = np.log((np.bincount(kind[visits.venues], np.sqrt(visits.counts), count) + 5) / (visited + 4))
    tables = (share, np.log((seen + 3) / (expected + 3)), np.column_stack([as_next, repeats]))
    return Kinds(kind, *(table.astype(np.float32) for table in tables))


@kernel
def describe(kinds: Kinds, ask: Ask, shortlist: Shortlist, out: Scores, context: Scores) -> None:
    prefetch_venues(kinds.kind, shortlist.venues)
    own = np.zeros(len(kinds.share), np.int32)
    for venue in ask.own:
        own[kinds.kind[venue]] += 1
    here = kinds.kind[ask.at] if ask.at >= 0 else -1
    for row, venue in enumerate(shortlist.venues):
        kind = kinds.kind[venue]
        values = (
            ln((own[kind] + 1) / (kinds.share[kind] * len(ask.own) + 1)) if kind else 0.0,
            kinds.follows[here, kind] if here >= 0 else 0.0,
            1.0 * (kind == here and kind > 0),
            1.0 * kinds.traits[kind, 0],
            1.0 * kinds.traits[kind, 1],
            1.0 * (kind > 0),
        )
        put(out, row, values)
        shortlist.facts[row, Reason.OWN_KIND.value] = own[kind] * (own[kind] > 1 and values[0] > 0.3)
