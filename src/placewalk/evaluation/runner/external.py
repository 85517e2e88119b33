"""For methods that live elsewhere: the data and cases go out, and their lists come back to be scored."""

import json
from collections.abc import Callable, Iterator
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
from placewalk.evaluation.protocols.splits import VISITED, Cases, Split, make_splits
from placewalk.evaluation.runner.cache import DataFingerprint, make_folder
from placewalk.evaluation.runner.jobs import LIST_COLUMNS, RankedLists
from placewalk.model.model import Model, fit
from placewalk.query.block import Block
from placewalk.query.options import Options
from placewalk.ranking.pipeline import eligible_blocks

_PAIRS_IN_A_PART = 2_000_000


def export_cases(
    data: Dataset,
    folder: str | PathLike[str],
    *,
    test: Dataset | None = None,
    config: str | PathLike[str] | None = None,
    **settings: Any,
) -> None:
    """Writes the training data, cases and eligible venues, for a method that runs in another program.

    Args:
        data: The Dataset to cut, as `evaluate` would with the same arguments.
        folder: A new or empty folder, which gets `test/fold-N/` and `validation/fold-N/`. They are personal data.
        test: Ready-made test check-ins, for the protocol holdout.
        config: A TOML file of settings.
        **settings: The settings of `evaluate`, which overrule `config`.

    Raises:
        InputError: A setting is wrong, the protocol is live or finds no case, or the folder is not empty.
    """
    settings = settings_of(config, settings)
    settings.pop("methods", None)
    chosen, root = config_of(settings, ready_made=test is not None), Path(folder)
    _refuse_live(chosen)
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
    """Returns the entry with its file of lists, if it has one, read and checked."""
    if entry.method is not None:
        return entry
    _refuse_live(config)
    known = {"task": get_args(Task), "form": get_args(Form), "fold": range(config.folds)}
    return replace(entry, lists=read_ranked(entry.lists, config.main_form, **known))


def outcomes_of(
    entry: MethodSpec, splits: list[Split], config: EvaluationConfig, note: Callable[[str], object]
) -> Iterator[tuple[int, RankedLists]]:
    """Yields each fold's lists, without the venues that are repeated or not eligible, of which it takes `note`."""
    for split in splits:
        model, parts = fit(split.train, "popular", privacy=config.privacy), []
        for number, cases in enumerate(split.cases):
            where = f"{entry.label}, fold {split.fold}, task {cases.task}, form {cases.form}"
            lists = entry.lists.filter(fold=split.fold, task=cases.task, form=cases.form).sort("case", "rank")
            lists = lists.join(cases.table.select("case").with_row_index("row"), "case", "left", maintain_order="left")
            _check_cases(lists, cases, where)
            kept = _eligible_part(lists, model, cases)
            if dropped := len(lists) - len(kept):
                note(f"{where}: {dropped:,} of {len(lists):,} listed venues are dropped as repeated or not eligible.")
            kept = kept.with_columns(cases=number, from_fallback=False).filter(pl.col("rank") <= config.cutoffs[-1])
            parts.append(kept.select(pl.col(name).cast(dtype) for name, dtype in LIST_COLUMNS.items()))
        yield split.fold, RankedLists(pl.concat(parts))


def _refuse_live(config: EvaluationConfig) -> None:
    if config.is_live:
        raise InputError(
            f"Under the protocol {config.protocol}, a method is told of each check-in in turn, so its lists cannot come"
            " from a file. Wrap it in a placewalk.Method, or use replay."
        )


def _check_cases(lists: pl.DataFrame, cases: Cases, where: str) -> None:
    if lists.is_empty():
        raise InputError(f"{where}: there are no lists. Evaluate only the tasks and forms that were ranked.")
    if len(unknown := lists.filter(pl.col("row").is_null())["case"]):
        raise InputError(
            f"{where}: there is no case {unknown[0]}. Evaluate with the data, settings and part of the export."
        )


def _write_split(split: Split, privacy: bool, folder: Path) -> None:
    for name, table in split.train.tables()._asdict().items():
        table.write_parquet(folder / f"{name}.parquet")
    asked = [cases.labelled(cases.table.select("case", *cases.queries(), "answers")) for cases in split.cases]
    pl.concat(asked).write_parquet(folder / "cases.parquet")
    model = fit(split.train, "popular", privacy=privacy)  # What is eligible does not depend on the method.
    eligible = make_folder(folder / "eligible")
    for cases in split.cases:
        for number, part in enumerate(_eligible_tables(model, cases)):
            cases.labelled(part).write_parquet(eligible / f"{cases.task}-{cases.form}-{number:04}.parquet")


def _blocks(model: Model, cases: Cases) -> Iterator[tuple[np.ndarray, Block]]:
    """Yields the cases' vicinities as the ranking path sees them, with the row of each pair's case."""
    options = Options(visited=VISITED[cases.task], open="any")  # type: ignore[arg-type]
    for first_row, block in eligible_blocks(model, cases.queries(), options):
        yield first_row + block.query_numbers(), block


def _eligible_tables(model: Model, cases: Cases) -> Iterator[pl.DataFrame]:
    """Yields the eligible pairs of a case and a venue in parts, since all of them may not fit in memory."""
    tables: list[pl.DataFrame] = []
    for rows, block in _blocks(model, cases):
        venues = model.dataset.venues.ids.series.gather(block.venues[block.eligible])
        tables.append(pl.DataFrame({"case": cases.table["case"].gather(rows[block.eligible]), "venue": venues}))
        if sum(map(len, tables)) >= _PAIRS_IN_A_PART:
            yield pl.concat(tables)
            tables = []
    if tables:
        yield pl.concat(tables)


def _eligible_part(lists: pl.DataFrame, model: Model, cases: Cases) -> pl.DataFrame:
    lists = lists.with_columns(venue=model.dataset.venues.ids.find_all(lists["venue"]))
    row = lists["row"].to_numpy()
    listed, eligible = pair_keys(row, lists["venue"].to_numpy()), np.zeros(len(lists), np.bool_)
    distance_m = np.full(len(lists), np.nan, np.float32)
    for rows, block in _blocks(model, cases):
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
