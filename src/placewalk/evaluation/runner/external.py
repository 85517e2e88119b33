"""For methods that live elsewhere: the data and cases go out, and their lists come back to be scored."""

import json
import logging
from collections.abc import Iterator
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, get_args

import numpy as np
import polars as pl

from placewalk.arrays import pair_keys
from placewalk.atomic import replacing
from placewalk.data.dataset import Dataset
from placewalk.data.loading.ranked_lists import read_ranked
from placewalk.errors import InputError
from placewalk.evaluation.config import EvaluationConfig, Form, Task, config_of, settings_of
from placewalk.evaluation.entries import MethodSpec
from placewalk.evaluation.protocols import VISITED, Cases, Split, make_splits
from placewalk.evaluation.runner.cache import DataFingerprint, make_folder
from placewalk.evaluation.runner.jobs import LIST_COLUMNS, Outcome
from placewalk.live.overlay import Overlay
from placewalk.query.assembly import blocks
from placewalk.query.block import Block
from placewalk.query.options import Options
from placewalk.ranking.resolve import many_queries

log = logging.getLogger("placewalk")

_PAIRS_IN_A_PART = 2_000_000


def export_cases(
    data: Dataset,
    folder: str | PathLike[str],
    *,
    test: Dataset | None = None,
    config: str | PathLike[str] | None = None,
    **settings: Any,
) -> None:
    """Writes `test/fold-N/` and `validation/fold-N/` as `evaluate` would cut them, with the same `settings`."""
    settings = settings_of(config, settings)
    settings.pop("methods", None)
    chosen, root = config_of(settings, ready_made=test is not None), Path(folder)
    parts = {part: make_splits(data, chosen.model_copy(update={"part": part}), test) for part in ("test", "validation")}
    if any(make_folder(root).iterdir()):
        raise InputError(f"The folder {root} is not empty, and two exports must not mix. Name a new one.")
    for part, splits in parts.items():
        for split in splits:
            _write_split(split, chosen.privacy, make_folder(root / part / f"fold-{split.fold}"))
    with replacing(root / "manifest.json") as draft:
        draft.write_text(
            json.dumps({"data": DataFingerprint(data, test).hashes, "settings": chosen.model_dump()}, indent=2)
        )


def with_lists_read(entry: MethodSpec, config: EvaluationConfig) -> MethodSpec:
    if entry.method is not None:
        return entry
    known = {"task": get_args(Task), "form": get_args(Form), "fold": range(config.folds)}
    return replace(entry, lists=read_ranked(entry.lists, config.main_form, **known))


def outcomes_of(entry: MethodSpec, splits: list[Split], config: EvaluationConfig) -> Iterator[tuple[int, Outcome]]:
    """Each fold's lists, held to the rules of every method: a venue that is repeated or not eligible is dropped."""
    for split in splits:
        live, parts = Overlay(split.train, config.privacy, None), []
        for number, cases in enumerate(split.cases):
            where = f"{entry.label}, fold {split.fold}, task {cases.task}, form {cases.form}"
            lists = entry.lists.filter(fold=split.fold, task=cases.task, form=cases.form).sort("case", "rank")
            lists = lists.join(cases.table.select("case").with_row_index("row"), "case", "left", maintain_order="left")
            _check_cases(lists, cases, where)
            kept = _eligible_part(lists, live, cases)
            if dropped := len(lists) - len(kept):
                log.warning(f"{where}: dropped {dropped:,} of {len(lists):,} venues as not eligible.")
            kept = kept.with_columns(cases=number, from_fallback=False).filter(pl.col("rank") <= config.cutoffs[-1])
            parts.append(kept.select(pl.col(name).cast(dtype) for name, dtype in LIST_COLUMNS.items()))
        yield split.fold, Outcome(pl.concat(parts))


def _check_cases(lists: pl.DataFrame, cases: Cases, where: str) -> None:
    if lists.is_empty():
        raise InputError(f"{where}: there are no lists. Evaluate only the tasks and forms that were ranked.")
    if len(unknown := lists.filter(pl.col("row").is_null())["case"]):
        raise InputError(
            f"{where}: there is no case {unknown[0]}. Evaluate with the data, settings and part of the export."
        )
    if missing := len(cases.table) - lists["row"].n_unique():
        log.warning(f"{where}: {missing:,} of {len(cases.table):,} cases have no list, and score 0.")


def _write_split(split: Split, privacy: bool, folder: Path) -> None:
    tables = split.train.tables()
    for name in ("checkins", "friends", "venues"):
        getattr(tables, name).write_parquet(folder / f"{name}.parquet")
    asked = [cases.labelled(cases.table.select("case", *cases.queries(), "answers")) for cases in split.cases]
    pl.concat(asked).write_parquet(folder / "cases.parquet")
    live, eligible = Overlay(split.train, privacy, None), make_folder(folder / "eligible")
    for cases in split.cases:
        for number, part in enumerate(_eligible_tables(live, cases)):
            cases.labelled(part).write_parquet(eligible / f"{cases.task}-{cases.form}-{number:04}.parquet")


def _blocks(live: Overlay, cases: Cases) -> Iterator[tuple[np.ndarray, Block]]:
    """The cases' vicinities as the ranking path sees them, with the row of each pair's case."""
    options = Options(visited=VISITED[cases.task])  # type: ignore[arg-type]
    queries, filters = many_queries(live, live.catalogue, cases.queries(), ()), live.catalogue.filters(options)
    for first_row, block in blocks(live.index, filters, queries, options.radius_m):
        yield first_row + block.query_numbers(), block


def _eligible_tables(live: Overlay, cases: Cases) -> Iterator[pl.DataFrame]:
    """In parts, since all pairs of a case and a venue may not fit in memory."""
    tables: list[pl.DataFrame] = []
    for rows, block in _blocks(live, cases):
        venues = live.dataset.venues.ids.series.gather(block.venues[block.eligible])
        tables.append(pl.DataFrame({"case": cases.table["case"].gather(rows[block.eligible]), "venue": venues}))
        if sum(map(len, tables)) >= _PAIRS_IN_A_PART:
            yield pl.concat(tables)
            tables = []
    if tables:
        yield pl.concat(tables)


def _eligible_part(lists: pl.DataFrame, live: Overlay, cases: Cases) -> pl.DataFrame:
    lists = lists.with_columns(venue=live.dataset.venues.ids.find_all(lists["venue"]))
    row = lists["row"].to_numpy()
    listed, eligible = pair_keys(row, lists["venue"].to_numpy()), np.zeros(len(lists), np.bool_)
    distance_m = np.full(len(lists), np.nan, np.float32)
    for rows, block in _blocks(live, cases):
        if len(pairs := pair_keys(rows, block.venues)):
            here = slice(*np.searchsorted(row, [rows[0], rows[-1] + 1]))
            pair = np.minimum(np.searchsorted(pairs, listed[here]), len(pairs) - 1)
            eligible[here], distance_m[here] = (
                block.eligible[pair] & (pairs[pair] == listed[here]),
                block.distance_m[pair],
            )
    kept = (
        lists.with_columns(distance_m=distance_m)
        .filter(eligible)
        .unique(["row", "venue"], keep="first", maintain_order=True)
    )
    return kept.with_columns(rank=pl.int_range(1, pl.len() + 1).over("row"))
