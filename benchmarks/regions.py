"""The accuracy of regions that are fitted on Dask, where one of two workers is killed midway, against a single fit's.

    python benchmarks/regions.py DATA/brightkite-na --region-checkins 150000

A fifth of the (person, venue) pairs are hidden. A fifth of the people also have hidden all their venues over 300 km
from their favourite. Each hidden pair is asked for from a position that is off by a third of the radius on each
axis, with the fallback off. A traveller asks outside the region that has most of their check-ins, and a first-time
visitor in a region that has none of them.
"""

import os
import signal
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from common import parser_of, print_table, tables_in

import placewalk
from placewalk.arrays import row_numbers
from placewalk.geo import distance_m, jittered, points


def split(data, radius_m):
    """Returns the tables to fit, and the queries with their `target`."""
    rng, visits, venues = np.random.default_rng(0), data.visits, data.venues
    user, venue = row_numbers(visits.offsets), visits.venues
    home = visits.favourites()[user]
    is_far = distance_m(venues.lat[home], venues.lon[home], venues.lat[venue], venues.lon[venue]) > 300_000
    hidden = (venue != home) & ((rng.random(len(user)) < 0.2) | (is_far & (rng.random(data.user_count) < 0.2)[user]))
    lat, lon = jittered(points(venues.lat[venue[hidden]], venues.lon[venue[hidden]]), radius_m / 3, rng)
    ids = {"user": data.user_ids.take(user[hidden]), "target": venues.ids.take(venue[hidden])}
    checkins, friends, listed, _ = data.tables()
    tables = (checkins.filter(~hidden[data.visit_numbers()]), friends, listed)
    tables = [table.select(column.name for column in table if column.count()) for table in tables]
    return [table if table.width > 1 else None for table in tables], pl.DataFrame(ids | {"lat": lat, "lon": lon})


def gains(model, queries):
    """Returns each query's NDCG@10."""
    lists = model.recommend_many(queries.drop("target"), fallback=False)
    hits = lists.filter(lists["venue"] == queries["target"].gather(lists["query"]))
    found = np.zeros(len(queries))
    found[hits["query"].to_numpy()] = 1 / np.log2(hits["rank"].to_numpy() + 1)
    return found


def groups_of(world, queries):
    regions = world.router.layout.regions_at(queries["lat"].to_numpy(), queries["lon"].to_numpy())
    own = [world.router.index.people.find(user) for user in queries["user"]]
    return {
        "Everyone": np.ones(len(queries), bool),
        "Travellers": np.array([region != theirs[0] for region, theirs in zip(regions, own, strict=True)]),
        "First-time visitors": np.array([region not in theirs for region, theirs in zip(regions, own, strict=True)]),
    }


def killing_a_worker(client, killed):
    """Returns a progress that kills the busiest worker once the first region is back."""

    @contextmanager
    def progress(label, total):
        def advance(steps):
            if label == "Fitting regions" and not killed:
                tasks = client.processing()
                killed.append(pids[max(tasks, key=lambda worker: len(tasks[worker]))])
                os.kill(killed[0], signal.SIGKILL)

        pids = client.run(os.getpid)
        yield advance

    return progress


def fit_on_dask(tables, out, **options):
    from distributed import Client, LocalCluster

    killed = []
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        world = placewalk.fit_regions(
            *tables, out=out, cluster=client, threads=1, progress=killing_a_worker(client, killed), **options
        )
    assert killed
    return world


def rows(folder, most_checkins, radius_m, seeds):
    tables, queries = split(placewalk.load(*tables_in(folder)), radius_m)
    defaults = {"radius_m": radius_m}
    single, anonymous, regional = [], [], []
    for seed in range(seeds):
        model = placewalk.fit(placewalk.load(*tables), seed=seed, defaults=defaults)
        single.append(gains(model, queries))
        anonymous.append(gains(model, queries.drop("user")))
        with TemporaryDirectory() as scratch:
            world = fit_on_dask(
                tables, Path(scratch, "world"), most_checkins=most_checkins, seed=seed, defaults=defaults
            )
            regional.append(gains(world, queries))
    for name, chosen in groups_of(world, queries).items():
        if not chosen.any():
            continue
        one, many, nobody = (np.array(each)[:, chosen].mean(axis=1) for each in (single, regional, anonymous))
        ratios = ", ".join(f"{ratio:.3f}" for ratio in many / one)
        means = (f"{each.mean():.4f}" for each in (one, many, nobody))
        yield [name, f"{chosen.sum():,}", str(len(world.regions())), *means, f"{many.mean() / one.mean():.3f}", ratios]


if __name__ == "__main__":
    parser = parser_of(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--region-checkins", type=int, default=150_000)
    parser.add_argument("--radius", type=float, default=25_000, help="in metres")
    parser.add_argument("--seeds", type=int, default=3)
    given = parser.parse_args()
    header = ["Who asks", "Queries", "Regions", "One fit", "By regions", "One fit, with no user", "Ratio", "By seed"]
    print_table("NDCG@10", header, rows(given.folder, given.region_checkins, given.radius, given.seeds))
