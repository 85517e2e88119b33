"""Turns opening hours that are written day by day, as Yelp's are, into OpenStreetMap's syntax."""

import re
from typing import Any

import polars as pl

from placewalk.data.hours import is_readable
from placewalk.data.io.nested import as_text, parsed
from placewalk.data.io.roles import DAYS
from placewalk.data.loading.cells import mapped

_DAY = re.compile(r"(?i)\s*(mo|tu|we|th|fr|sa|su)[a-z]*\W*")
_CLOCK = re.compile(r"(?i)(\d\d?)(?:[:.]?(\d\d)|:(\d))?(?::00)?\s*(?:([ap])\.?m\b)?")
_DAY_MINUTES = 24 * 60

_Clock = tuple[str, str, str, str]  # These are the groups of _CLOCK.


def written_hours(rows: pl.DataFrame) -> pl.Series | None:
    """Returns each row's hours as the source has them. Columns for single days are joined into an object."""
    if days := {day: rows[f"hours.{day}"] for day in DAYS if f"hours.{day}" in rows.columns}:
        week = pl.DataFrame(days)
        return as_text(week.to_struct()).set(week.select(pl.all_horizontal(pl.all().is_null())).to_series(), None)
    return rows.get_column("hours", default=None)


def readable_hours(written: pl.Series) -> pl.Series:
    """Returns hours in OpenStreetMap's syntax: null where there are none, and empty text where they are unreadable."""

    def checked(text: str) -> str | None:
        hours = hours_text(text)
        return hours if hours is None or is_readable(hours) else ""

    return mapped(written, checked).alias("hours")


def hours_text(value: Any) -> str | None:
    """Returns hours in OpenStreetMap's syntax, if they are an object or a list of days. Other text is only tidied.

    >>> hours_text({"Monday": "7:0-20:0", "Friday": "18:0-2:0"}), hours_text("24/7"), hours_text({})
    ('Mo 07:00-20:00, Fr 18:00-02:00', '24/7', None)
    """
    days = parsed(value) if isinstance(value, str) and value.lstrip().startswith(("{", "[")) else value
    if isinstance(days, dict):  # Google lists the days under a key.
        days = days.get("weekday_text") or days.get("weekdayDescriptions") or days
    if not isinstance(days, dict | list):
        return None if value is None else re.sub(r"\s", " ", str(value)).replace("–", "-")
    try:
        entries = days.items() if isinstance(days, dict) else map(_day_and_times, days)
        rules = [(_day_number(day), _spans(times)) for day, times in entries if times not in (None, "", "None")]
    except ValueError:
        return str(value)
    # After a comma a rule adds to the earlier ones. After a semicolon it would cut off a night that ran past midnight.
    opens = ", ".join(f"{DAYS[day][:2].title()} {spans}" for day, spans in sorted(rules) if spans)
    return opens or ("closed" if rules else None)


def _day_and_times(entry: Any) -> tuple[str, Any]:
    if isinstance(entry, list) and len(entry) == 2:
        return entry[0], entry[1]
    if isinstance(entry, str) and (day := _DAY.match(entry)):
        return day[0], entry[day.end() :]
    raise ValueError(entry)


def _day_number(name: Any) -> int:
    word = str(name).strip(" :.,").casefold()
    if numbers := [number for number, day in enumerate(DAYS) if len(word) > 1 and day.startswith(word)]:
        return numbers[0]
    raise ValueError(name)


def _spans(times: Any) -> str:
    """Returns one day's times as spans such as `11:30-14:00,18:00-23:00`, or empty text if it is shut all day."""
    if isinstance(times, str) and times.startswith("{"):
        times = parsed(times)
    if isinstance(times, dict):
        times = [times.get("open", times.get("start")), times.get("close", times.get("end"))]
    text = (
        " - ".join(map(_spans, times))
        if isinstance(times, list) and times and isinstance(times[0], dict)
        else str(times)
    )
    if re.fullmatch(r"(?i)\W*(closed|off)?\W*", text):
        return ""
    if re.search(r"(?i)24 ?h|24/7", text):
        return "00:00-24:00"
    clocks = _CLOCK.findall(text)
    if not clocks or len(clocks) % 2:
        raise ValueError(times)
    return ",".join(map(_span, clocks[::2], clocks[1::2]))


def _span(start: _Clock, end: _Clock) -> str:
    def minutes(hour: str, two_digits: str, one_digit: str, half: str) -> int:
        hours = int(hour) % 12 + 12 * (half.lower() == "p") if half else int(hour)
        return 60 * hours + int(two_digits or one_digit or 0)

    # In "5:00–10:00 PM" both times are in the evening.
    opens, shuts = minutes(*start[:3], start[3] or end[3]), minutes(*end)
    if shuts in (0, opens):  # Yelp writes a whole day as 0:0-0:0.
        shuts += _DAY_MINUTES
    return f"{opens // 60:02}:{opens % 60:02}-{shuts // 60:02}:{shuts % 60:02}"
