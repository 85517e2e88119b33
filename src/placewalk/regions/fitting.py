"""`fit_regions`: from the sources to a folder of regions."""

import gc
import math
from collections.abc import Iterator
from io import BytesIO
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import polars as pl

from placewalk.data.building import build_dataset
from placewalk.data.dataset import Dataset
from placewalk.data.loading import doubts
from placewalk.errors import InputError
from placewalk.methods.base import Method
from placewalk.methods.registry import DEFAULT_METHOD, is_registered, make_method
from placewalk.model.model import AnyMethod, Model, fit
from placewalk.parallel.context import Progress, context_of, no_progress
from placewalk.parallel.pool import pool_sharing
from placewalk.query.options import options_of
from placewalk.regions.index import new_parts, region_path
from placewalk.regions.layout import Layout
from placewalk.regions.making.census import Census, Survey, with_standing
from placewalk.regions.making.splitting import RegionTables, Sources
from placewalk.regions.model import RegionalModel
from placewalk.regions.taste import carried_venues

MOST_CHECKINS = 5_000_000
MARGIN_M = 5_000.0


class _Job(NamedTuple):
    """Holds all that a worker needs in order to survey or fit one region."""

    region: int
    layout: Layout
    tables: list[bytes]  # compressed, since several regions are on their way at once
    timezone: str | None
    least_experience: float

    def dataset(self) -> Dataset:
        """Returns the region's data."""
        checkins, friends, venues, feedback = (pl.read_ipc(table) for table in self.tables)
        venues = venues.unique("venue") if len(venues) else venues  # Many people may carry the same one.
        return with_standing(build_dataset(checkins, friends, venues, self.timezone, feedback), self.least_experience)


def fit_regions(
    checkins: Any,
    friends: Any = None,
    venues: Any = None,
    feedback: Any = None,
    *,
    out: str | PathLike[str],
    method: AnyMethod = DEFAULT_METHOD,
    most_checkins: int = MOST_CHECKINS,
    margin_m: float | None = None,
    seed: int = 0,
    privacy: bool = True,
    defaults: dict[str, Any] | None = None,
    threads: int | None = None,
    cluster: Any = None,
    progress: Progress = no_progress,
    **options: Any,
) -> RegionalModel:
    """Cuts check-ins that are too many for one model into regions, and writes a folder with a model for each.

    The folder is written completely or not at all. It holds the check-ins, so it is personal data.

    Args:
        checkins: Any source that `load` takes, such as a folder of Parquet files. It is read in parts.
        friends: Pairs of friends.
        venues: The venues' positions and details.
        feedback: Dismissals, saves, likes and ratings.
        out: The folder to write. It may be new or empty, or hold earlier regions.
        method: A name from `placewalk methods`, or a method with its parameters.
        most_checkins: The most rows of check-ins within the borders of one region.
        margin_m: How far past its borders a region knows the venues. By default it is 5 km, or the default radius
            if that is larger.
        seed: The same data and seed give the same lists.
        privacy: False lets anyone be sent to anyone's home. It is for reproducing published figures.
        defaults: Query options that the models keep, such as `{"radius_m": 500}`.
        threads: How many threads a fit uses; all the cores of its machine by default.
        cluster: A Dask scheduler's address or a `distributed.Client`. Without one, regions are fitted here in turn.
        progress: Called as the work advances.
        **options: Those of `load` that say how to read, such as `timezone` and `columns`, but none that cuts.

    Returns:
        The folder, opened.

    Raises:
        InputError: A source, the method or an option is bad, or the folder cannot be written.
    """
    chosen, kept = make_method(method, {}), options_of({}, defaults or {})
    margin_m = max(MARGIN_M, kept.radius_m) if margin_m is None else margin_m
    if not isinstance(most_checkins, Integral) or most_checkins < 1:
        raise InputError(f"A region cannot have at most {most_checkins!r} check-ins. Give a whole number from 1 up.")
    if not isinstance(margin_m, Real) or not kept.radius_m <= margin_m < math.inf:
        raise InputError(f"The margin cannot be {margin_m!r}: it must hold the default radius, {kept.radius_m:g} m.")
    context, folder = context_of(seed, threads, progress), Path(out)
    keywords = {"seed": seed, "privacy": bool(privacy), "defaults": kept.model_dump(exclude_defaults=True)}
    shared = keywords | {"method": chosen, "threads": threads}

    with (
        pool_sharing(shared, cluster, threads=1, large_jobs=True) as pool,
        new_parts(folder) as parts,
        TemporaryDirectory(dir=parts) as scratch,
    ):
        sources = Sources(Path(scratch), (checkins, friends, venues, feedback), **options)
        layout, tables = sources.split(int(most_checkins), float(margin_m), context)
        census, timezone, count = Census(parts, Path(scratch)), sources.timezone, len(layout.boxes)
        census.add_friends(sources.friends)
        del sources

        def jobs(least_experience: float) -> Iterator[_Job]:
            for region in range(count):
                yield _Job(region, layout, list(map(_packed, tables.read(region))), timezone, least_experience)

        for _, survey in zip(context.rounds("Surveying regions", count), pool(_survey, jobs(0)), strict=True):
            census.add(survey)
        for rows, homes in census.write_taste():
            _carry(rows, homes, layout, tables)
        fitted = pool(_fit, jobs(census.least_experience))
        for region in context.rounds("Fitting regions", count):
            next(fitted).save(region_path(parts, region))
            gc.collect()  # A model has cycles, which would keep its memory for long.

        settings = keywords | _description_of(chosen) | {"seed": int(seed)}
        census.index(layout, settings=settings, timezone=timezone, position=0, checkpoint=None).write(folder)
    return RegionalModel(folder, type(chosen))


def _description_of(method: Method) -> dict[str, Any]:
    return {"method": method.name, "parameters": method.model_dump(mode="json"), "built_in": is_registered(method)}


def _packed(table: pl.DataFrame) -> bytes:
    table.write_ipc(packed := BytesIO(), compression="lz4", compat_level=pl.CompatLevel.oldest())
    return packed.getvalue()


def _survey(shared: dict[str, Any], job: _Job) -> Survey:
    doubts.check_ids(dataset := job.dataset(), "the check-ins")
    return Survey.of(dataset, job.layout, job.region, shared["privacy"])


def _fit(shared: dict[str, Any], job: _Job) -> Model:
    return fit(job.dataset(), **shared)


def _carry(rows: pl.DataFrame, homes: pl.DataFrame, layout: Layout, tables: RegionTables) -> None:
    """Gives each region its people's friends, and their taste from beyond its margin."""
    tables.add(tables.friends, rows.drop_nulls("friend").join(homes, "key"))
    visits = rows.drop_nulls("venue")
    for _, people in homes.group_by("region"):
        carried = visits.join(people, "key")
        carried = carried.filter(~layout.covers(*(carried[name].to_numpy() for name in ("region", "lat", "lon"))))
        tables.add(tables.checkins, carried)
        tables.add(tables.venues, carried_venues(carried).with_columns(region=people["region"][0]))
