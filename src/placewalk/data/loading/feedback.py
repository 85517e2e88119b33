"""The rules by which feedback is kept or left out, from a table of its own or from ratings among the check-ins."""

from datetime import datetime

import polars as pl

from placewalk.data.building import FEEDBACK_COLUMNS, with_columns
from placewalk.data.feedback import FEEDBACK_KINDS
from placewalk.data.loading.diagnostics.checks import wrong_times
from placewalk.data.loading.diagnostics.report import TableReport
from placewalk.data.loading.reading import TableReader
from placewalk.errors import InputError

_OTHER_WORDS = {
    "dismiss": "dismissed dismissal notinterested hide hidden",
    "save": "saved bookmark bookmarked wishlist",
    "like": "liked thumbsup upvote favourite favorite",
    "rating": "rate rated review star stars",
}
_KINDS = {word: kind for kind in FEEDBACK_KINDS for word in (kind, *_OTHER_WORDS.get(kind, "").split())}
_LOWEST, _HIGHEST = FEEDBACK_KINDS["rating"].scale  # type: ignore[misc]
_OFF_SCALE_SHARE = 0.05  # If more ratings than this lie above the scale, all of them are on another.
_ENOUGH_REPEATS = 10


def read_feedback(
    reader: TableReader, venues: pl.Series | None = None, users: pl.Series | None = None, until: datetime | None = None
) -> tuple[pl.DataFrame, TableReport]:
    """Returns the feedback on these venues, or on any, and its report.

    `users` is given if the check-ins were cut. Feedback by other people or on other venues is then cut too.
    """
    columns = {"line": pl.UInt32, **FEEDBACK_COLUMNS}
    kept, kind, value = [with_columns(None, columns)], pl.col("kind"), pl.col("value")
    is_listed = pl.col("venue").is_not_null() if venues is None else pl.col("venue").is_in(venues.implode())
    above_scale = 0
    with reader.batches() as (table, report, batches):
        if not table.header.roles.keys() & {"kind", "value"}:
            raise InputError(
                "it has no kind column, and no value column of ratings."
                f" Name one with {reader.spec.option_for('kind')}NAME or {reader.spec.option_for('value')}NAME."
            )
        for batch in batches:
            rows = with_columns(batch, columns | {"bad_time": pl.Boolean})
            word = kind.str.to_lowercase().str.replace_all(r"[\W_]", "")
            word = pl.when(kind.is_null() & value.is_not_null()).then(pl.lit("rating")).otherwise(word)
            rows = rows.with_columns(kind=word.replace_strict(_KINDS, default=None, return_dtype=pl.String))
            rows = rows.with_columns(value=pl.when(kind == "rating").then(value))
            above_scale += rows.select((value.fill_nan(None) > _HIGHEST).sum()).item()
            causes = {f"no {role}": pl.col(role).is_null() for role in ("user", "venue")} | wrong_times()
            causes["unknown kind"] = kind.is_null()
            causes["unreadable rating"] = (kind == "rating") & ~value.is_between(_LOWEST, _HIGHEST).fill_null(False)
            rows = report.leave_out(rows, causes).drop("bad_time")
            if users is not None:
                rows = report.cut(rows, is_listed & pl.col("user").is_in(users.implode()))
            kept.append(report.cut(rows, (pl.col("time") < until).fill_null(True)) if until else rows)
        rows = pl.concat(kept)
        if above_scale > max(1, _OFF_SCALE_SHARE * rows["value"].count()):
            line = report.left_out.get("unreadable rating")
            example = reader.example("unreadable rating", line.first_lines[0]) if line else ""
            raise InputError(f"{above_scale:,} of its ratings are over {_HIGHEST}.{example} Scale them from 1 to 5.")
    return report.leave_out(rows, {"unknown venue": ~is_listed}).drop("line"), report


def ratings_in(checkins: pl.DataFrame, reader: TableReader, report: TableReport) -> pl.DataFrame | None:
    """Returns the feedback in the check-ins' rating column, unless that holds something other than people's ratings."""
    if "rating" not in checkins.columns:
        return None
    name, rating = reader.header.roles["rating"].name, pl.col("rating")
    rated = checkins.filter(rating != 0)  # Many apps write 0 for "not rated".
    usable = rated.filter(rating.is_between(_LOWEST, _HIGHEST))
    if rated.select((rating.fill_nan(None) > _HIGHEST).sum()).item() > max(1, _OFF_SCALE_SHARE * len(rated)):
        doubt = f"goes up to {rated.select(rating.max()).item():g}. Scale ratings from 1 to 5 to use them"
    elif "rating" not in reader.spec.chosen() and _are_of_venues(usable):
        doubt = f"is the same for all of a venue's visitors. If these are their ratings, give --column rating={name}"
    else:
        if unusable := len(rated) - len(usable):
            report.warnings.append(f"{unusable:,} ratings in {name!r} are not from 1 to 5. Their check-ins are kept.")
        return with_columns(usable.with_columns(kind=pl.lit("rating"), value=rating), FEEDBACK_COLUMNS)
    report.warnings.append(f"its column {name!r} is ignored, since it {doubt}.")
    report.assign("rating", None)
    return None


def _are_of_venues(rated: pl.DataFrame) -> bool:
    """Returns whether ratings are evidently each venue's average, or a constant, as a join leaves them."""
    venues = rated["venue"].n_unique()
    is_constant = rated.n_unique(["venue", "rating"]) == venues
    return is_constant and rated.n_unique(["venue", "user"]) - venues >= _ENOUGH_REPEATS
