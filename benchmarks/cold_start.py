"""`blend` where it knows little: a city on its first day, a traveller, a new bar, and a bar that new accounts visit.

    python benchmarks/cold_start.py DATA/foursquare-phoenix DATA/foursquare-calgary DATA/foursquare-nyc

On a first day all check-ins are hidden, and every move is a query. That is fair only on cities that the shipped weights
never saw. A traveller is someone whose check-ins within 2 km of their first later move are hidden. The bar opens where
a venue is drawn at random by its check-ins, and the figure is the share of top tens within 500 m that hold it.
"""

from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl
from common import parser_of, print_table, tables_in

import placewalk
from placewalk.data.building import build_dataset
from placewalk.data.moves import moves
from placewalk.geo import distance_m
from placewalk.methods.base import State

BARS = 8


def moves_of(data):
    checkins, rows = data.tables().checkins, moves(data.checkins)
    return checkins[rows].select("user", "lat", "lon", "time", at="venue", target=checkins["venue"][rows + 1])


def ndcg(model, queries):
    lists = model.recommend_many(queries.drop("target", "owner"), visited="include")
    queries = queries.with_row_index("query").cast({"query": pl.Int64})
    found = queries.join(lists, left_on=["query", "target"], right_on=["query", "venue"], how="left")
    gain = (1 / (pl.col("rank") + 1).log(2)).fill_null(0)
    return found.group_by("owner").agg(gain=gain.mean())["gain"].mean()


def first_day(data):
    venues = data.venues.table().select("venue", "lat", "lon", "name", "category")
    catalogue, queries = placewalk.load(venues=venues), moves_of(data).rename({"user": "owner"})
    # With no check-ins no method but `blend` has a score, and the fallback lists the nearest venues.
    ours, nearest = (ndcg(placewalk.fit(catalogue, name, privacy=False), queries) for name in ("blend", "nearest"))
    return f"{ours / nearest:.2f}× ({ours:.3f})"


def traveller(data):
    checkins, friends, venues = data.tables()[:3]
    cut = checkins["time"].quantile(0.8)
    queries = moves_of(data).filter(pl.col("time") >= cut).unique("user", keep="first", maintain_order=True)
    past = checkins.filter(pl.col("time") < cut).join(queries.select("user", "lat", "lon"), "user", how="left")
    metres = distance_m(*(past[axis].to_numpy() for axis in ("lat", "lon", "lat_right", "lon_right")))
    past = past.filter(~(metres < 2000)).select(checkins.columns)
    model = placewalk.fit(build_dataset(past, friends, venues.join(past, "venue", how="semi")), privacy=False)
    queries = queries.join(past, "user", how="semi").with_columns(owner="user")
    return f"{ndcg(model, queries) / ndcg(model, queries.drop('user')):.2f}× ({len(queries)} people)"


def new_bars(data):
    """Returns the mean share for established people, and the greatest for new accounts before and after a refit."""
    rng, checkins = np.random.default_rng(0), data.tables().checkins
    people = rng.permutation(data.user_ids.series.filter(data.established).to_numpy())
    evening, fitted = checkins["time"].max().replace(hour=23) + timedelta(days=1), placewalk.fit(data)
    spots = checkins.sample(BARS, seed=0).select("lat", "lon").rows()

    def opened(visitors, spots):
        model = placewalk.Model(fitted.method, State(data, fitted.state.arrays), True, {})
        for bar, spot in enumerate(spots):
            model.add_venue(f"bar-{bar}", spot, category="Bar")
            for i, user in enumerate(visitors):
                time = evening + timedelta(days=3 * i // len(visitors), minutes=5 * (i % 33))
                model.check_in(f"{user}{bar if user.startswith('new-') else ''}", f"bar-{bar}", time=time)
        return model

    def share(model, bar, spot):
        angles, degrees = rng.uniform(0, 2 * np.pi, 300), 500 * np.sqrt(rng.random(300)) / 111_195
        lat, lon = spot[0] + degrees * np.sin(angles), spot[1] + degrees * np.cos(angles) / np.cos(np.radians(spot[0]))
        users, time = rng.choice(people[100:], 300), evening + timedelta(days=3)
        lists = model.recommend_many(pl.DataFrame({"user": users, "lat": lat, "lon": lon, "time": time}))
        return (lists["venue"] == f"bar-{bar}").sum() / 300

    real = [share(opened(people[:100], [spot]), 0, spot) for spot in spots]
    attacked = opened([f"new-{i}-" for i in range(50)], spots)
    fake = [[share(model, *bar) for bar in enumerate(spots)] for model in (attacked, attacked.refit())]
    return [f"{np.mean(shares):.0%} ({min(shares):.0%} to {max(shares):.0%})" for shares in (real, *fake)]


def rows(folders):
    for folder in folders:
        data = placewalk.load(*tables_in(folder))
        yield [folder.name, first_day(data), traveller(data), *new_bars(data)]


if __name__ == "__main__":
    parser = parser_of(__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    header = ["Data", "First day, over the nearest", "Traveller, over anonymous"]
    header += ["100 established people", "50 new accounts", "The same, refitted"]
    print_table("NDCG@10, and shares of lists", header, rows(parser.parse_args().folders))
