"""Rebuilds the weights that `blend` ships with, from four public sets of New York check-ins.

    python scripts/train_blend.py DATA

Only the training parts are read: the oldest 80% of each set, and of the Foursquare set only what precedes the test part
of the next-place benchmark, with which it shares check-ins. Each set is also shown in poorer forms, such as with no
categories or no dates, so that the weights suit whatever data a user has.
"""

import argparse
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from safetensors.numpy import save_file

import placewalk
from placewalk.arrays import Mask
from placewalk.data.building import build_dataset
from placewalk.data.dataset import Dataset
from placewalk.methods.blend.learning.examples import Examples, examples_of
from placewalk.methods.blend.learning.queries import TrainingQueries
from placewalk.methods.blend.learning.training import TrainConfig, train
from placewalk.methods.blend.log import Log
from placewalk.methods.blend.network import Network
from placewalk.methods.blend.signals.columns import CONTEXT_COUNT, SIGNAL_COUNT
from placewalk.methods.blend.signals.hours import COLUMNS
from placewalk.methods.blend.tracker import Tracker
from placewalk.methods.blend.weights import (
    KIND_HABITS_FILE,
    KIND_NAMES,
    PRIOR_FILE,
    KindHabits,
    arrays_of,
    prior_kind_habits,
)
from placewalk.parallel.context import Context

FOURSQUARE_UNTIL = datetime(2012, 11, 9, tzinfo=UTC)
SHARES = {"gowalla-nyc": 0.36, "foursquare-nyc": 0.15, "weeplaces-nyc": 0.19, "nextpoi-nyc": 0.3}


class Variant(NamedTuple):
    share: float  # of the set's training queries
    dataset: Dataset
    privacy: bool = False
    unseen: Mask | None = None


def training_part(folder: Path, share: float = 0.8) -> Dataset:
    """Returns the oldest `share` of a set, and no more than may be trained on."""
    if folder.name == "nextpoi-nyc":
        rows = pl.read_csv(folder / "checkins.csv.gz", infer_schema=False).filter(part="train")
        tables = placewalk.load(rows.select("user", "venue", "time"), venues=folder / "venues.csv").tables()
        return build_dataset(tables.checkins, None, tables.venues)
    friends = folder / "friends.tsv" if (folder / "friends.tsv").exists() else None
    tables = placewalk.load(folder / "checkins.tsv.gz", friends=friends, venues=folder / "venues.csv").tables()
    until = tables.checkins["time"].sort()[int(share * len(tables.checkins)) - 1]
    until = min(until, FOURSQUARE_UNTIL) if folder.name == "foursquare-nyc" else until
    return build_dataset(tables.checkins.filter(pl.col("time") < until), tables.friends, tables.venues)


def kind_habits(datasets: dict[str, Dataset]) -> KindHabits:
    """Returns when each kind is visited, and which kind follows which."""
    count = len(KIND_NAMES)
    votes, moves = np.zeros((count, COLUMNS)), np.zeros((count, count))
    for dataset in datasets.values():
        stats = Tracker.after(Log.of(dataset, 0), dataset, privacy=False).stats
        np.add.at(votes, stats.venues["kind"], stats.venue_hours)
        moves += stats.kind_moves[:, :count]
    totals = votes[:, -1:]
    hours = np.where((totals >= 100) & (np.arange(count) > 0)[:, None], votes / np.maximum(totals, 1), 0)
    expected = np.outer(moves.sum(axis=1), moves.sum(axis=0)) / moves.sum()
    return KindHabits(hours.astype(np.float32), ((moves + 3) / (expected + 3)).astype(np.float32))


def variants_of(dataset: Dataset, rng: np.random.Generator) -> Iterator[Variant]:
    """Yields the dataset as it is, and as poorer data of several kinds would have it."""
    checkins, friends, venues = dataset.tables()[:3]
    bare_venues = venues.drop("category", "name")
    yield Variant(0.36, dataset)
    yield Variant(0.22, dataset, privacy=True)
    yield Variant(0.1, build_dataset(checkins, None, bare_venues))
    for privacy in (False, True):
        few_users = rng.choice(checkins["user"].unique().sort(), dataset.user_count // 6, replace=False)
        small = checkins.filter(pl.col("user").is_in(few_users.tolist()))
        yield Variant(0.05, build_dataset(small, None if privacy else friends, venues), privacy)
    counts = checkins.group_by("user", "venue").agg(pl.col("lat", "lon").median(), pl.col("count").sum())
    yield Variant(0.06, build_dataset(counts, friends, bare_venues))
    yield Variant(0.03, build_dataset(checkins.drop("time"), None, venues), privacy=True)
    yield Variant(0.02, build_dataset(checkins.with_columns(pl.col("time").dt.truncate("1d")), friends, venues), True)

    # A city or a district on its first day, with and without a noisy count as the venue table's popularity.
    noisy = (dataset.venues.visitor_counts * rng.lognormal(0, 1, dataset.venue_count)) ** 1.4
    popularity = pl.DataFrame({"venue": dataset.venues.ids.series, "popularity": noisy})
    reviewed = build_dataset(checkins, friends, venues.drop("popularity").join(popularity, "venue", how="left"))
    everywhere, north = np.ones(dataset.venue_count, bool), dataset.venues.lat > np.median(dataset.venues.lat)
    yield Variant(0.06, dataset, True, everywhere)
    yield Variant(0.02, reviewed, True, everywhere)
    yield Variant(0.03, dataset, False, north)


def examples_from(datasets: dict[str, Dataset], query_count: int, seed: int = 0) -> Examples:
    """Returns examples from every variant of every set."""
    rng = np.random.default_rng(seed)
    jobs = [
        (variant, int(query_count * SHARES[name] * variant.share))
        for name, dataset in datasets.items()
        for variant in variants_of(dataset, rng)
    ]

    def replay(job: int, _: int) -> Examples:
        variant, count = jobs[job]
        log = Log.of(variant.dataset, seed + job)
        queries = TrainingQueries(variant.dataset, log, np.random.default_rng([seed, job])).draw(count)
        return examples_of(variant.dataset, log, queries, Context(privacy=variant.privacy), variant.unseen)

    return Examples.joined(Context().in_parts("Replaying", replay, len(jobs), 1))


def trained(examples: Examples, epochs: int = 6, learning_rate: float = 0.002, seed: int = 0) -> Network:
    """Returns a network trained from random weights."""
    rng, start = np.random.default_rng(seed), Network.zeros(SIGNAL_COUNT, CONTEXT_COUNT, len(KIND_NAMES))
    for weights, deviation in ((start.by_signal, 0.08), (start.by_first, 0.12), (start.output, 0.05)):
        weights[:] = rng.normal(0, deviation, weights.shape)
    masks = np.ones(SIGNAL_COUNT, bool), np.ones(CONTEXT_COUNT, bool)
    return train(start, examples, TrainConfig(epochs, learning_rate, 200.0, *masks), Context(seed))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of real datasets")
    parser.add_argument("--queries", type=int, default=900_000)
    parser.add_argument("--without", choices=SHARES, help="leave one set out, to see how the weights carry over")
    arguments = parser.parse_args()
    datasets = {name: training_part(arguments.data / name) for name in SHARES if name != arguments.without}
    save_file(kind_habits(datasets).arrays(), KIND_HABITS_FILE)
    prior_kind_habits.cache_clear()
    save_file(arrays_of(trained(examples_from(datasets, arguments.queries))), PRIOR_FILE)


if __name__ == "__main__":
    main()
