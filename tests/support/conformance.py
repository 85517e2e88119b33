"""The parts of the conformance suite that also run in another process."""

import tomllib
from pathlib import Path

import numpy as np
import polars as pl

import placewalk
from placewalk.data.building import build_dataset
from placewalk.datasets.simulated import CENTRE

# A method joins the suite with a table in a TOML file beside its own tests:
#   floor       the least lift over a random ranking (see `test_accuracy_is_above_the_floor`)
#   parameters  optional: settings that keep it quick on a tiny city
#   visited     optional: "include", for a method that knows only visited venues
ENTRIES = {
    name: entry
    for path in sorted((Path(__file__).parents[1] / "methods").glob("*/*.toml"))
    for name, entry in tomllib.loads(path.read_text()).items()
}


def fit(name, dataset, **settings):
    return placewalk.fit(dataset, name, **ENTRIES[name].get("parameters", {}), **settings)


def varied_queries(dataset):
    """Every form of query: with and without a known user, a position, a venue and a time."""
    rng, public = np.random.default_rng(0), np.flatnonzero(~dataset.venues.private)
    rows = []
    for form in range(48):
        lat, lon = np.array(CENTRE) + rng.normal(0, 0.01, 2) if form & 1 else (None, None)
        user = dataset.user_ids[rng.integers(dataset.user_count)] if form % 6 else [None, "stranger"][form % 12 // 6]
        at = dataset.venues.ids[rng.choice(public)] if form & 2 else None
        time = f"2024-06-01T{rng.integers(24):02}:30:00Z" if form & 4 else None
        rows.append({"user": user, "lat": lat, "lon": lon, "at": at, "time": time})
    return pl.DataFrame(rows)


def answers(model, **options):
    return model.recommend_many(varied_queries(model.dataset), visited="include", reasons=True, **options).rows()


def answers_when_opened(path):
    return answers(placewalk.open_model(path))


def answers_when_shuffled(name, path):
    tables = placewalk.open_model(path).dataset.tables()
    shuffled = build_dataset(*(table.sample(fraction=1, shuffle=True, seed=1) for table in tables[:3]))
    return answers(fit(name, shuffled, threads=1), threads=1)
