"""Keeps part of the check-ins: an area, a span of time, or the busy users and venues."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import NamedTuple, Self

import polars as pl

from placewalk.data.loading.times import TimeReader
from placewalk.errors import InputError, suggest


class Box(NamedTuple):
    """Describes an area, edges included. If `west` is greater than `east`, it spans the date line."""

    south: float
    west: float
    north: float
    east: float

    @classmethod
    def of(cls, corners: str | Sequence[float]) -> Self:
        """Returns the box with these four edges, which may be written as one text with commas."""
        try:
            box = cls(*map(float, corners.split(",") if isinstance(corners, str) else corners))
            if -90 <= box.south <= box.north <= 90 and abs(box.west) <= 180 and abs(box.east) <= 180:
                return box
        except (TypeError, ValueError):
            pass
        raise InputError(f"The bbox cannot be {corners!r}. Give south,west,north,east, as in 40.5,-74.3,40.9,-73.7.")

    def holds(self) -> pl.Expr:
        """Returns whether the columns `lat` and `lon` lie within the box."""
        from_west, to_east = pl.col("lon") >= self.west, pl.col("lon") <= self.east
        across = from_west & to_east if self.west <= self.east else from_west | to_east
        return pl.col("lat").is_between(self.south, self.north) & across


CITIES = {
    "austin": Box(30.09, -97.94, 30.52, -97.56),
    "chicago": Box(41.64, -87.95, 42.03, -87.52),
    "istanbul": Box(40.80, 28.50, 41.30, 29.45),
    "london": Box(51.28, -0.52, 51.70, 0.34),
    "los-angeles": Box(33.70, -118.67, 34.34, -118.15),
    "nyc": Box(40.4774, -74.2589, 40.9176, -73.7004),
    "paris": Box(48.81, 2.22, 48.91, 2.47),
    "san-francisco": Box(37.70, -122.52, 37.84, -122.35),
    "stockholm": Box(59.22, 17.76, 59.44, 18.20),
    "tokyo": Box(35.50, 139.45, 35.90, 139.92),
}


def city_named(name: str) -> str:
    """Returns the key in CITIES that a name stands for.

    >>> city_named("New York"), city_named("San Francisco")
    ('nyc', 'san-francisco')
    """
    city = "-".join(name.casefold().split())
    if (city := "nyc" if city in ("new-york", "new-york-city") else city) not in CITIES:
        raise InputError(f"There is no city {name!r}. {suggest(city, CITIES)} Any other area is a --bbox.")
    return city


def area(city: str | None, bbox: str | Sequence[float] | None) -> Box | None:
    """Returns the area that a city or a bbox names, or None if neither is given."""
    if city is not None and bbox is not None:
        raise InputError("A city and a bbox were both given. Give one of them.")
    if city is not None:
        return CITIES[city_named(city)]
    return None if bbox is None else Box.of(bbox)


def instant(written: str | date | None, times: TimeReader) -> datetime | None:
    """Returns the time at which the user asked to cut."""
    if written is None:
        return None
    try:
        if read := times.read(pl.DataFrame({"time": [str(written)]}))[0].item():
            return read
    except InputError:
        pass
    raise InputError(f"Cannot cut at the time {written!r}. Write it like 2010-06-30 or 2010-06-30T18:00:00Z.")


@dataclass(frozen=True)
class Cuts:
    """Says which part of the data to keep."""

    box: Box | None = None
    area_name: str = ""
    since: datetime | None = None
    until: datetime | None = None  # This is the first instant that is left out.
    min_user_checkins: int = 1
    min_venue_checkins: int = 1

    def __post_init__(self) -> None:
        for least in (self.min_user_checkins, self.min_venue_checkins):
            if not hasattr(least, "__index__") or least < 0:
                raise InputError(f"A least number of check-ins cannot be {least!r}. Give a whole number, such as 5.")

    def after_area(self, rows: pl.DataFrame) -> Iterator[tuple[str, pl.DataFrame]]:
        """Yields each cut's name and the rows that it leaves. (The area is cut while the file is read.)"""
        if self.since or self.until:
            if not rows["time"].count():
                raise InputError("The check-ins have no times to cut by. Leave out --since and --until.")
            if self.since:
                yield f"Since {self.since:%Y-%m-%d %H:%M} UTC", (rows := rows.filter(pl.col("time") >= self.since))
            if self.until:
                yield f"Before {self.until:%Y-%m-%d %H:%M} UTC", (rows := rows.filter(pl.col("time") < self.until))
        least = {"user": self.min_user_checkins, "venue": self.min_venue_checkins}
        if least := {who: count for who, count in least.items() if count > 1}:
            rows = busy(rows, least)
            yield "At least " + " and ".join(f"{count:,} check-ins a {who}" for who, count in least.items()), rows


def busy(rows: pl.DataFrame, least: dict[str, int]) -> pl.DataFrame:
    """Returns the most rows among which each "user" and each "venue" has its `least` number of check-ins."""
    enough = [pl.col("count").cast(pl.Int64).sum().over(who) >= count for who, count in least.items()]
    while len(remaining := rows.filter(enough)) < len(rows):  # Losing a venue can make a user too quiet.
        rows = remaining
    return rows
