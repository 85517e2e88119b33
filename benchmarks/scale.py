"""How time and memory grow with the data, and what lopsided data costs. Each figure comes from a fresh process.

    python benchmarks/scale.py DATA/gowalla-nyc X10 X46 DENSE --methods tlorw,blend --shapes

A folder has checkins.*, and optionally friends.* and venues.*. In brackets is the ratio to the first folder. Queries
are medians: of users at their own check-ins, with venue and time, and of the same users with no position.
"""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import polars as pl
from common import (
    FAILURES,
    arguments_of,
    compile_kernels,
    duration,
    failure,
    fit_and_save,
    in_fresh_process,
    listed,
    median_seconds,
    megabytes,
    open_and_ask,
    parser_of,
    print_table,
    sample_queries,
    tables_in,
)

import placewalk

HEADER = ["Input", "Check-ins", "File to model", "Peak memory", "Model file", "Open", "Query", "With no position"]
FORMS = ["{:,}".format, duration, megabytes, megabytes, duration, duration, duration]


class Input(NamedTuple):
    label: str
    folder: Path
    who: dict[str, str]  # whose check-ins become the queries; empty for everyone's


def hard_shapes(base: Path, size: int, scratch: Path) -> Iterator[Input]:
    """The base with simulated rows added. Two shapes need a crowd: `size` more users, with three check-ins each."""
    tables, random = placewalk.load(*tables_in(base)).tables()[:3], np.random.default_rng(0)
    real, friends = tables.checkins.drop("count"), tables.friends.drop("time")
    venues = real.unique("venue", keep="first", maintain_order=True)

    def visits(users: pl.Series, among: pl.DataFrame) -> pl.DataFrame:
        times = real["time"].gather(random.integers(len(real), size=len(users)))
        drawn = among[random.integers(len(among), size=len(users))].with_columns(user=users, time=times)
        return drawn.with_columns(
            pl.col("time") + pl.duration(seconds=pl.Series(random.integers(3600, size=len(users))))
        )

    def saved(label: str, who: dict[str, str], added: list[pl.DataFrame], friends: pl.DataFrame) -> Input:
        (folder := scratch / label).mkdir()
        pl.concat([real, *added]).write_parquet(folder / "checkins.parquet")
        if len(friends):
            friends.write_parquet(folder / "friends.parquet")
        if venue_file := tables_in(base)[2]:
            (folder / venue_file.name).symlink_to(venue_file.resolve())
        return Input(label, folder, who)

    busy = visits(pl.Series(["busy"] * 2 * size), venues)
    yield saved(f"A user with {len(busy):,} check-ins", {"user": "busy"}, [busy], friends)

    strangers = pl.Series([f"crowd-{number}" for number in range(size)])
    crowd = visits(pl.concat([strangers] * 3), real)
    hub, everyone = real["venue"].mode().min(), pl.concat([real["user"].unique().sort(), strangers])
    at_hub = visits(everyone, venues.filter(venue=hub))
    yield saved(f"A venue that all {len(everyone):,} users visit", {"at": hub}, [crowd, at_hub], friends)

    friends = pl.concat([friends, pl.DataFrame({"user": "sociable", "friend": strangers})])
    own = visits(pl.Series(["sociable"] * 100), real)
    yield saved(f"A user with {size:,} friends", {"user": "sociable"}, [crowd, own], friends)


def query_ratio(first: Path, other: Path, who: dict[str, str]) -> float:
    """The two take turns of 2,000 fresh queries, since a shared machine's speed drifts from minute to minute."""
    models = [placewalk.open_model(path) for path in (first, other)]
    queries = [
        sample_queries(model.dataset, 14_000, **profile) for model, profile in zip(models, ({}, who), strict=True)
    ]

    def turn(side: int, start: int) -> float:
        asked = arguments_of(queries[side].slice(start, 2000))
        return median_seconds(lambda query: models[side].recommend(**query), asked, budget_s=1)

    return float(np.median([turn(1, start) / turn(0, start) for start in range(0, 14_000, 2000)]))


def rows_of(method: str, inputs: list[Input], path: Path) -> Iterator[list[str]]:
    in_fresh_process(compile_kernels, method)
    first = first_path = None
    for label, folder, who in inputs:
        try:
            fitted = in_fresh_process(fit_and_save, folder, method, path)
            asked = in_fresh_process(open_and_ask, path, who)
        except FAILURES as error:
            yield [label, failure(error)]
            continue
        figures = [fitted.checkins, fitted.total_s, fitted.peak_bytes, path.stat().st_size, *asked]
        ratios = (
            [f" ({figure / base:.1f}×)" for figure, base in zip(figures, first, strict=True)] if first else [""] * 7
        )
        if first:
            ratios[5] = f" ({in_fresh_process(query_ratio, first_path, path, who):.2f}×)"
        yield [label, *(form(figure) + ratio for form, figure, ratio in zip(FORMS, figures, ratios, strict=True))]
        if folder == inputs[0].folder:
            first, first_path = figures, path.rename(path.with_name("first"))


def main() -> None:
    parser = parser_of(__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--methods", type=listed, default="tlorw,blend", metavar="A,B")
    parser.add_argument(
        "--shapes",
        type=int,
        nargs="?",
        const=50_000,
        metavar="N",
        help="add to the first folder a user with 2N check-ins, a venue that all visit, and a user with N friends",
    )
    arguments = parser.parse_args()
    inputs = [Input(folder.resolve().name, folder, {}) for folder in arguments.folders]
    with TemporaryDirectory() as scratch:
        if arguments.shapes:
            inputs += hard_shapes(arguments.folders[0], arguments.shapes, Path(scratch))
        for method in arguments.methods:
            print_table(f"`{method}`", HEADER, rows_of(method, inputs, Path(scratch, "model")))


if __name__ == "__main__":
    main()
