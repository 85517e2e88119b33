"""Looks over data that could be read for signs that it was misread or damaged, and warns of them or refuses it."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from placewalk.data.categories import kind_of
from placewalk.data.dataset import Dataset
from placewalk.data.io.nested import Column
from placewalk.data.io.schemas import CLOSURES, plain
from placewalk.data.loading.diagnostics.report import LoadReport, TableReport
from placewalk.data.loading.reading import TableReader
from placewalk.data.loading.venues.closures import CLOSED_STATUS
from placewalk.errors import InputError

_ROUNDED_ID = r"^\d[.,]\d{1,5}E\+(1[1-9]|[2-9]\d)$"
_TIME = (
    r"(19|20)\d\d[-/.]\d\d?[-/.]\d|\d\d?[-/.]\d\d?[-/.]((19|20)\d\d|\d\d\s)"
    r"|(?=.{0,30}\b(19|20)\d\d\b).{0,8}\b(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec).{0,35}$"
)
_EPOCH = r"1\d{9}(\d{3}|\d{6})?(\.\d+)?$"
_ROUNDING_STEP_S = 10_000  # A spreadsheet shows six digits.


def check_ids(dataset: Dataset, source: str) -> None:
    """Refuses ids that a spreadsheet has rounded."""
    for role, ids in (("user", dataset.user_ids), ("venue", dataset.venues.ids), ("venue", dataset.cold_venues.ids)):
        if b"E+" in ids.utf8.tobytes() and (rounded := ids.series.str.extract(_ROUNDED_ID, 0).min()):
            raise InputError(
                f"Cannot read {source}: a spreadsheet has rounded its {role} ids, as in {rounded!r}, so different"
                " ones may now be equal. Export it again with that column as text."
            )


def warn_of_strangers(dataset: Dataset, report: LoadReport, listed: pl.DataFrame) -> None:
    """Warns of ids that match nothing, since they have usually been written in two ways."""
    if not report.checkins or not dataset.user_count:
        return
    for role, ids in (("user", dataset.user_ids), ("venue", dataset.venues.ids)):
        if all(re.fullmatch(r"\d+\.0", ids[number]) for number in range(len(ids))):
            report.checkins.warnings.append(f"its {role} ids end in .0, as in {ids[0]!r}, and are asked for so.")
    friends_match = (dataset.friendships.one < dataset.user_count).any()
    if report.friends and report.friends.rows_read and not friends_match:
        report.friends.warnings.append(f"no friend id matches any user, such as {dataset.user_ids[0]!r}.")
    if report.venues and len(listed) and not listed["venue"].is_in(dataset.venues.ids.series.implode()).any():
        report.venues.warnings.append(f"no venue id matches any of the check-ins, such as {dataset.venues.ids[0]!r}.")


def warn_of_times(dataset: Dataset, reader: TableReader, report: TableReport, timezone: str | None) -> None:
    """Warns of times that have no zone, or that were rounded and then saved as plain digits."""
    if timezone is None and reader.times.met_local_clock:
        report.warnings.append("its times name no zone, and are read as UTC. If they are local, give --timezone.")
    times = np.unique(dataset.checkins.time[:10_000])
    times = times[np.isfinite(times)]
    if len(times) >= 3 and not (times % _ROUNDING_STEP_S).any() and (times % 3600).any():
        report.warnings.append(
            f"every time is a whole multiple of {_ROUNDING_STEP_S:,} seconds (2 h 47 min), so a spreadsheet has"
            " probably rounded them. If so, export them again as text."
        )


def _most(test: Callable[[str], object], sample: Sequence[str]) -> bool:
    return 2 * sum(bool(test(cell)) for cell in sample) > len(sample)


def _holds_times(column: Column) -> bool:
    is_named_so = re.search(r"time|date|stamp|when|epoch|(ts|at|on|dt)$", plain(column.name))
    return _most(lambda cell: re.match(f"{_TIME}|{_EPOCH}" if is_named_so else _TIME, cell), column.sample)


def _holds_categories(column: Column) -> bool:
    name = plain(column.name)
    if re.search(r"(id|ids|code|name|title|url|text|address|description)$", name) and "cat" not in name:
        return False
    if "categ" in name and not re.search(r"(id|ids|code)$", name):
        return _most(
            lambda cell: re.search(r"[^\W\d]{3}", cell) and not re.fullmatch(r"[0-9a-f-]+", cell), column.sample
        )
    is_short = _most(lambda cell: len(cell) < 80, column.sample)
    return (
        is_short and len({kind_of(cell[:200]) for cell in column.sample} - {None}) > 1 and _most(kind_of, column.sample)
    )


def _holds_closures(column: Column) -> bool:
    is_named_so = re.search(r"closed|closure|outofbusiness|defunct|shutdown", plain(column.name))
    is_worded_so = any(len(cell) < 30 and re.search(CLOSED_STATUS, cell) for cell in column.sample)
    return bool(is_named_so or (is_worded_so and not re.search(r"hour|day|time|name", plain(column.name))))


def warn_of_ignored_columns(tables: Sequence[tuple[TableReader, TableReport]]) -> None:
    """Names each ignored column that seems to hold the times, categories or closures that the data otherwise lacks."""
    filled = {role.partition(".")[0] for reader, _ in tables for role in (*reader.header.roles, *reader.spec.chosen())}
    for reader, report in tables:
        ignored_names = {name for name, role in report.columns if role is None}
        ignored = [column for column in reader.header.columns if column.name in ignored_names][:200]
        option = reader.spec.option_for
        cures = {}
        if report.table == "checkins" and not filled & {"time", "date"}:
            cures["times", f"To use them, give {option('time')}NAME"] = _holds_times
        if not filled & {"category", "tag"}:
            cures["categories", f"To use them, and to tell homes, give {option('category')}NAME"] = _holds_categories
        if not filled & CLOSURES.keys():
            roles = "--column venues.closed=NAME (true or false), venues.closed_on=NAME (a date) or venues.status=NAME"
            where = "" if report.table == "venues" else "give the file as --venues too, with "
            cures["closures", f"To keep closed venues out of lists, {where or 'give '}{roles}"] = _holds_closures
        for (content, cure), holds in cures.items():
            if names := [f"{column.name!r:.60}" for column in ignored if holds(column)][:3]:
                report.warnings.append(f"the ignored column {' or '.join(names)} seems to hold {content}. {cure}.")
