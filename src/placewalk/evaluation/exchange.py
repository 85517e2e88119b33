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
from placewalk.data.dataset import Dataset
from placewalk.data.ranked import read_ranked
from placewalk.errors import InputError
from placewalk.evaluation.entries import Entry
from placewalk.evaluation.jobs import LIST_COLUMNS, Outcome
from placewalk.evaluation.keeping import Sources, make_folder
from placewalk.evaluation.plan import Form, Plan, Task, plan_of, settings_of
from placewalk.evaluation.protocols import VISITED, Cases, Split, make_splits
from placewalk.files import replacing
from placewalk.model.asking import many_queries
from placewalk.model.live import Live
from placewalk.model.options import Options
from placewalk.query.assembly import blocks
from placewalk.query.block import Block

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
    plan, root = plan_of(settings, ready_made=test is not None), Path(folder)
    parts = {part: make_splits(data, plan.model_copy(update={"part": part}), test) for part in ("test", "validation")}
    if any(make_folder(root).iterdir()):
        raise InputError(f"The folder {root} is not empty, and two exports must not mix. Name a new one.")
    for part, splits in parts.items():
        for split in splits:
            _write_split(split, plan.privacy, make_folder(root / part / f"fold-{split.fold}"))
    with replacing(root / "manifest.json") as draft:
        draft.write_text(json.dumps({"data": Sources(data, test).hashes, "settings": plan.model_dump()}, indent=2))


def with_lists_read(entry: Entry, plan: Plan) -> Entry:
    if entry.method is not None:
        return entry
    known = {"task": get_args(Task), "form": get_args(Form), "fold": range(plan.folds)}
    return replace(entry, lists=read_ranked(entry.lists, plan.main_form, **known))


def outcomes_of(entry: Entry, splits: list[Split], plan: Plan) -> Iterator[tuple[int, Outcome]]:
    """Each fold's lists, held to the rules of every method: a venue that is repeated or not eligible is dropped."""
    for split in splits:
        live, parts = Live(split.train, plan.privacy, None), []
        for number, cases in enumerate(split.cases):
            where = f"{entry.label}, fold {split.fold}, task {cases.task}, form {cases.form}"
            lists = entry.lists.filter(fold=split.fold, task=cases.task, form=cases.form).sort("case", "rank")
            lists = lists.join(cases.table.select("case").with_row_index("row"), "case", "left", maintain_order="left")
            _check_cases(lists, cases, where)
            kept = _eligible_part(lists, live, cases)
            if dropped := len(lists) - len(kept):
                log.warning(f"{where}: dropped {dropped:,} of {len(lists):,} venues as not eligible.")
            kept = kept.with_columns(cases=number, from_fallback=False).filter(pl.col("rank") <= plan.cutoffs[-1])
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
    for name, table in split.train.tables()._asdict().items():
        table.write_parquet(folder / f"{name}.parquet")
    asked = [cases.labelled(cases.table.select("case", *cases.queries(), "answers")) for cases in split.cases]
    pl.concat(asked).write_parquet(folder / "cases.parquet")
    live, eligible = Live(split.train, privacy, None), make_folder(folder / "eligible")
    for cases in split.cases:
        for number, part in enumerate(_eligible_tables(live, cases)):
            cases.labelled(part).write_parquet(eligible / f"{cases.task}-{cases.form}-{number:04}.parquet")


def _blocks(live: Live, cases: Cases) -> Iterator[tuple[np.ndarray, Block]]:
    """The cases' vicinities as the ranking path sees them, with the row of each pair's case."""
    options = Options(visited=VISITED[cases.task])  # type: ignore[arg-type]
    queries, filters = many_queries(live, live.catalogue, cases.queries(), ()), live.catalogue.filters(options)
    for first_row, block in blocks(live.world, filters, queries, options.radius_m):
        yield first_row + block.query_numbers(), block


def _eligible_tables(live: Live, cases: Cases) -> Iterator[pl.DataFrame]:
    """In parts, since all pairs of a case and a venue may not fit in memory."""
    tables: list[pl.DataFrame] = []
    for rows, block in _blocks(live, cases):
        venues = live.dataset.venues.ids.series.gather(block.venues[block.wanted])
        tables.append(pl.DataFrame({"case": cases.table["case"].gather(rows[block.wanted]), "venue": venues}))
        if sum(map(len, tables)) >= _PAIRS_IN_A_PART:
            yield pl.concat(tables)
            tables = []
    if tables:
        yield pl.concat(tables)


def _eligible_part(lists: pl.DataFrame, live: Live, cases: Cases) -> pl.DataFrame:
    lists = lists.with_columns(venue=live.dataset.venues.ids.find_all(lists["venue"]))
    row = lists["row"].to_numpy()
    listed, eligible = pair_keys(row, lists["venue"].to_numpy()), np.zeros(len(lists), np.bool_)
    distance_m = np.full(len(lists), np.nan, np.float32)
    for rows, block in _blocks(live, cases):
        if len(pairs := pair_keys(rows, block.venues)):
            here = slice(*np.searchsorted(row, [rows[0], rows[-1] + 1]))
            pair = np.minimum(np.searchsorted(pairs, listed[here]), len(pairs) - 1)
            eligible[here], distance_m[here] = (
                block.wanted[pair] & (pairs[pair] == listed[here]),
                block.distance_m[pair],
            )
    kept = (
        lists.with_columns(distance_m=distance_m)
        .filter(eligible)
        .unique(["row", "venue"], keep="first", maintain_order=True)
    )
    return kept.with_columns(rank=pl.int_range(1, pl.len() + 1).over("row"))
