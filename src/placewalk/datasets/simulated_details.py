"""What the simulated city has besides check-ins: opening hours, attributes, sensitive venues and feedback."""

import numpy as np
import polars as pl
from numpy.random import Generator

from placewalk.datasets.simulated_constants import CATEGORIES, CUISINES, HOME, PLACES, SENSITIVE, TIMEZONE

_DAYS = ("Mo", "Tu", "We", "Th", "Fr", "Sa", "Su")
_DAY_STARTS_H = 5  # A night out belongs to the evening before.
_BY_PATH = {category.path: category for category in CATEGORIES}


def with_details(rng: Generator, venues: pl.DataFrame, checkins: pl.DataFrame) -> pl.DataFrame:
    """Returns the venue table with hours and attributes, and with a few venues turned into sensitive ones."""
    count, category = len(venues), pl.col("category")
    serves = category.str.contains("^(Food|Nightlife):")

    def yes_or_no(chance: float) -> pl.Series:
        return pl.Series(np.where(rng.random(count) < chance, "yes", "no"))

    venues = venues.with_columns(
        hours=_hours(rng, venues, checkins),
        cuisine=category.replace_strict(CUISINES, default=None),
        price=pl.when(serves).then(pl.Series(rng.choice([1, 2, 3, 4], count, p=[0.35, 0.4, 0.2, 0.05]))),
        wheelchair=pl.when(category != HOME.path).then(yes_or_no(0.6)),
        outdoor_seating=pl.when(serves).then(yes_or_no(0.3)),
    )
    paths, names = venues["category"].to_numpy(), venues["name"].to_numpy()
    for was, becomes, pattern in SENSITIVE:
        chosen = np.flatnonzero(paths == was)[::12]
        paths[chosen] = becomes
        names[chosen] = [pattern.format(place=place) for place in rng.choice(PLACES, len(chosen), replace=False)]
    return venues.with_columns(name=pl.Series(names, dtype=pl.String), category=pl.Series(paths, dtype=pl.String))


def _hours(rng: Generator, venues: pl.DataFrame, checkins: pl.DataFrame) -> pl.Series:
    """Returns hours that suit each venue's category and hold all its check-ins. One venue in eight has none."""
    local = pl.col("time").dt.convert_time_zone(TIMEZONE).dt.replace_time_zone(None) - pl.duration(hours=_DAY_STARTS_H)
    hour = local.dt.hour() + _DAY_STARTS_H
    seen = checkins.group_by("venue").agg(first=hour.min(), last=hour.max(), days=(local.dt.weekday() - 1).unique())
    rows = venues.join(seen, "venue", how="left", maintain_order="left").select("category", "first", "last", "days")
    texts: list[str | None] = []
    for path, first, last, days in rows.iter_rows():
        category = _BY_PATH[path]
        opens = round(category.peak_hour - 2 * category.spread_hours) - rng.integers(2)
        closes = round(category.peak_hour + 2 * category.spread_hours + category.stay_minutes / 60) + rng.integers(2)
        if days:
            opens, closes = min(opens, first), max(closes, last + 1)
        text = f"{opens:02}:00-{closes % 24:02}:00" if closes - opens < 24 else "24/7"
        day_off = rng.choice([0, 0, 1, 6])
        if text != "24/7" and day_off not in (days or ()):
            text = f"{_DAYS[(day_off + 1) % 7]}-{_DAYS[day_off - 1]} {text}"
        texts.append(None if category is HOME or rng.random() < 1 / 8 else text)
    return pl.Series(texts, dtype=pl.String)


def simulate_feedback(checkins: pl.DataFrame, seed: int = 0) -> pl.DataFrame:
    """Returns feedback that fits a table of check-ins, for `load(feedback=...)`.

    People rate some of the places where they have been, higher if they came back, and like some of their favourites.
    They also save or dismiss a few places where only others have been.

    Args:
        checkins: A table with the columns user, venue and time, such as `simulate_city().checkins`.
        seed: The same seed gives the same feedback.

    Returns:
        A table with the columns user, venue, kind, value and time.
    """
    rng = np.random.default_rng(seed)
    visits = checkins.group_by("user", "venue").agg(pl.col("time").max(), count=pl.len()).sort("user", "venue")
    venue = visits["venue"].rank("dense").to_numpy()
    quality = rng.normal(3.4, 0.6, venue.max() + 1)[venue]
    stars = quality + 0.5 * np.log(visits["count"].to_numpy()) + rng.normal(0, 0.7, len(visits))

    def some(rows: pl.DataFrame, share: float, kind: str) -> pl.DataFrame:
        return rows.filter(rng.random(len(rows)) < share).with_columns(kind=pl.lit(kind))

    elsewhere = visits.with_columns(pl.col("venue").gather(rng.permutation(len(visits))))
    unvisited = elsewhere.join(visits, ["user", "venue"], how="anti", maintain_order="left")
    parts = [
        some(visits.with_columns(value=stars.round().clip(1, 5)), 0.1, "rating"),
        some(visits.filter(pl.col("count") >= 3), 0.2, "like"),
        some(unvisited, 0.02, "save"),
        some(unvisited, 0.01, "dismiss"),
    ]
    feedback = pl.concat(parts, how="diagonal").unique(["user", "venue", "kind"], keep="first", maintain_order=True)
    return feedback.select("user", "venue", "kind", "value", "time").sort("time", "user", "venue", "kind")
