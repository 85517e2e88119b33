"""Reads times, however they are written, as instants in UTC."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo, available_timezones

import polars as pl

from placewalk.data.dataset import INSTANT
from placewalk.data.loading import cells
from placewalk.errors import InputError, suggest

_WALL_TIME = pl.Datetime("us")
_YEAR_100 = -59_011_459_200_000_000  # An earlier year was written with two digits.
_BELIEVABLE = datetime(1900, 1, 1, tzinfo=UTC), datetime(2200, 1, 1, tzinfo=UTC)

# The flag says whether the form has a zone.
_COMMON_FORMS = {
    "%Y-%m-%dT%H:%M:%SZ": True,
    "%Y-%m-%dT%H:%M:%S": False,
    "%Y-%m-%d %H:%M:%S": False,
    "%a %b %d %H:%M:%S +0000 %Y": True,
    "%Y-%m-%dT%H:%M:%S%.f%#z": True,
    "%Y-%m-%d %H:%M:%S%.f%#z": True,
}
_CLOCK = (
    r"(?i)(?:^|T|,?\s+(?:at )?)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?"
    r"(?:\s*(?P<half>[ap])\.?m\b\.?)?\s*(?P<utc>Z|UTC|GMT)?(?P<offset>[+-]\d\d(?::?\d\d)?)?"
)
_OFFSET_AS_CLOCK = r":|^[+-](0\d|1[0-4])\d\d$"
_WEEKDAY = r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+"
_DAY_AND_MONTH = r"^(\d\d?)[-/.] ?(\d\d?)(?:[-/.] ?(\d{4})|[/.](\d\d))$"
_DATE_FORMS = ["%Y %m %d", "%d %B %y", "%d %B %Y", "%B %d %Y"]  # Punctuation has become spaces by then.
_SERIAL_DAYS = 20_000, 80_000  # As spreadsheets count days, these are 1954 to 2119.
_SERIAL_OF_1970 = 25_569
_ROUNDED_EPOCH = r"^\d(?:[.,]\d{1,6})?[eE]\+?(?:09|9|1[2-8])$"  # Seven digits or fewer cannot give the minute.


class TimeReader:
    """Reads one column batch by batch, and remembers what it has learned of the order of day and month."""

    def __init__(self, timezone: str | None, date_order: str | None = None, unit: str = "row") -> None:
        """With no `timezone`, a time that names no zone is refused."""
        if timezone not in (None, "UTC"):
            _check_zone(timezone)
        if date_order not in (None, "dmy", "mdy"):
            raise InputError(f"The date order cannot be {date_order!r}. Give dmy or mdy.")
        self.timezone, self.date_order, self._unit = timezone, date_order, unit
        self.met_local_clock = False  # It is set once a time of day has had neither a zone nor an offset.

    def read(self, rows: pl.DataFrame, in_utc: bool = False) -> tuple[pl.Series, pl.Series]:
        """Returns the instants that the columns time, date and offset give, and which of them are unreadable."""
        written = _written(rows)
        wall, zoned, written = self._wall_times(written)
        instants = wall.dt.replace_time_zone("UTC")
        if not in_utc and len(local := (~zoned & wall.is_not_null()).arg_true()):
            instants = instants.zip_with(zoned, self._localised(wall, rows, local))
        instants = instants.set(~instants.is_between(*_BELIEVABLE).fill_null(True), None)
        return instants.alias("time"), instants.is_null() & written.is_not_null()

    def _wall_times(self, written: pl.Series) -> tuple[pl.Series, pl.Series, pl.Series]:
        """Returns the times, in UTC where the cell has a zone; which do; and the cells, null where they say nothing."""
        if (written := parsed_if_common(written)).dtype in (pl.Datetime, pl.Date):
            zoned = getattr(written.dtype, "time_zone", None) is not None
            return written.cast(_WALL_TIME), pl.repeat(zoned, len(written), eager=True), written
        is_text, written = written.dtype == pl.String, cells.values(written)
        if is_text and 2 * len(rounded := written.filter(written.str.contains(_ROUNDED_EPOCH))) > written.count():
            raise InputError(
                f"a spreadsheet has rounded the times, as in {rounded[0]!r}, to steps of up to 2 h 47 min. Export them"
                " again with all their digits, or read it without them: --column time="
            )
        numbers = cells.numbers(written).fill_nan(None)
        read = _from_numbers(numbers)
        if numbers.null_count() > written.null_count():
            read = read.update(self._from_words(written.set(numbers.is_not_null(), None)))
        return read["wall"], read["zoned"].fill_null(False), written

    def _from_words(self, written: pl.Series) -> pl.DataFrame:
        clocks = written.str.extract_groups(_CLOCK).struct.unnest()
        days = written.str.replace(_CLOCK, " ").str.strip_chars().str.replace(_WEEKDAY, "")
        distinct = days.unique().drop_nulls()
        dates = days.replace_strict(distinct, self._dates(distinct), default=None, return_dtype=pl.Date)
        hour, minute = (pl.col(part).cast(pl.Int64, strict=False) for part in ("hour", "minute"))
        second = pl.col("second").str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(0)
        half = pl.col("half").str.to_lowercase()
        hour = pl.when(half.is_null() | (hour > 12)).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
        seconds = (hour * 60 + minute - pl.lit(_minutes(clocks["offset"])).fill_null(0)).fill_null(0) * 60 + second
        wall = pl.lit(dates).cast(_WALL_TIME) + pl.duration(microseconds=(seconds * 1e6).round().cast(pl.Int64))
        wall = pl.when(((hour < 24) & (minute < 60) & (second < 61)).fill_null(True)).then(wall)
        zoned = pl.col("utc").is_not_null() | pl.col("offset").is_not_null()
        return clocks.select(wall=wall, zoned=pl.when(wall.is_not_null()).then(zoned))

    def _dates(self, days: pl.Series) -> pl.Series:
        parts = days.str.extract_groups(_DAY_AND_MONTH).struct.unnest()
        year = pl.coalesce("3", pl.when(pl.col("4") < "69").then("20" + pl.col("4")).otherwise("19" + pl.col("4")))
        orders = parts.select(
            dmy=pl.concat_str(year, "2", "1", separator="-").str.to_date("%Y-%m-%d", strict=False),
            mdy=pl.concat_str(year, "1", "2", separator="-").str.to_date("%Y-%m-%d", strict=False),
        )
        if self.date_order is None and not orders["dmy"].equals(orders["mdy"]):
            possible = [order for order, other in (("dmy", "mdy"), ("mdy", "dmy")) if _only(orders, order, other)]
            if len(possible) != 1:
                example = days.filter(orders["dmy"].ne_missing(orders["mdy"])).min()
                raise InputError(
                    f"dates such as {example!r} could have the day or the month first."
                    " Say which with --date-order dmy or mdy (date_order in Python)."
                )
            self.date_order = possible[0]
        spaced = pl.lit(days.str.replace_all(r"[-/.,\s]+", " "))
        spaced = pl.when(spaced.str.contains(r"^\d{4} |[A-Za-z]")).then(spaced)
        spelt = (spaced.str.to_date(form, strict=False) for form in _DATE_FORMS)
        return orders.select(pl.coalesce(self.date_order or "dmy", *spelt)).to_series()

    def _localised(self, wall: pl.Series, rows: pl.DataFrame, local: pl.Series) -> pl.Series:
        """A row's own offset comes first. An hour that clocks repeat or skip has the offset before the change."""
        minutes = (
            _minutes(rows["offset"]) if "offset" in rows.columns else pl.Series([None] * len(wall), dtype=pl.Int64)
        )
        unplaced = local.filter(minutes.gather(local).is_null())
        if self.timezone is None and len(unplaced):
            raise InputError(
                f"{self._unit} {rows['line'][unplaced[0]]} has a time with no zone."
                " End it with Z or an offset such as +02:00, or give a timezone when loading."
            )

        self.met_local_clock |= bool((wall.gather(unplaced).dt.hour() != 0).any())

        def in_zone(times: pl.Expr) -> pl.Expr:
            zoned = times.dt.replace_time_zone(self.timezone or "UTC", ambiguous="earliest", non_existent="null")
            return zoned.dt.convert_time_zone("UTC")

        time, hour = pl.col("wall"), pl.duration(hours=1)
        by_offset = (time - pl.duration(minutes="minutes")).dt.replace_time_zone("UTC")
        instants = pl.coalesce(by_offset, in_zone(time), in_zone(time - hour) + hour)
        return pl.DataFrame({"wall": wall, "minutes": minutes}).select(instants).to_series()


def parsed_if_common(written: pl.Series) -> pl.Series:
    """Returns datetimes if the column is text wholly in one common form, and otherwise the column as it is."""
    for form, zoned in _COMMON_FORMS.items() if written.dtype == pl.String else ():
        if _parsed(written.head(20), form).count():
            times = _parsed(written, form).cast(INSTANT if zoned else _WALL_TIME)
            if times.null_count() == written.null_count() and not (times.to_physical() < _YEAR_100).any():
                return times
    return written


def _check_zone(timezone: str) -> None:
    try:
        ZoneInfo(timezone)
        pl.Series(dtype=INSTANT).dt.convert_time_zone(timezone)
    except (KeyError, ValueError, TypeError, OSError, pl.exceptions.PolarsError):
        close = [zone for zone in sorted(available_timezones()) if zone.casefold().endswith(str(timezone).casefold())]
        cure = suggest(close[0], close[:1]) if close else "Give a name such as America/New_York."
        raise InputError(f"There is no timezone {timezone!r}. {cure}") from None


def _written(rows: pl.DataFrame) -> pl.Series:
    """Returns the cells that hold the time, joined to those of the date if it has a column of its own."""
    if "date" not in rows.columns or "time" not in rows.columns:
        return rows["date" if "date" in rows.columns else "time"]
    date = cells.texts(rows["date"]).str.replace(r"[ T]00:00:00[.0]*$", "")
    time = cells.texts(rows["time"]).str.replace(r"^1899-12-3\d ", "")  # Spreadsheets give a bare time this day.
    return (date + " " + time).zip_with(time.str.contains(r"^\d\d?:").fill_null(False), time).fill_null(date)


def _parsed(written: pl.Series, form: str) -> pl.Series:
    return written.str.to_datetime(form, time_unit="us", strict=False, cache=False)


def _only(orders: pl.DataFrame, order: str, other: str) -> bool:
    """Returns whether some date can be read in this order alone."""
    return (orders[order].is_not_null() & orders[other].is_null()).any()


def _from_numbers(numbers: pl.Series) -> pl.DataFrame:
    """Their size tells a spreadsheet's days, 20240131, and seconds to nanoseconds since 1970 apart."""
    number = pl.col("number")
    digits = number.cast(pl.Int64, strict=False).cast(pl.String).str.pad_end(14, "0")
    is_digits = number.is_between(19e6, 22e6) | number.is_between(19e12, 22e12)
    microseconds = (
        pl.when(number.is_between(*_SERIAL_DAYS))
        .then(((number - _SERIAL_OF_1970) * 86_400).round() * 1e6)
        .when(number >= 1e8)
        .then(number * 1000 ** (2 - ((number.log10() - 8) // 3)))
    )
    wall = microseconds.round().cast(pl.Int64, strict=False).cast(_WALL_TIME)
    frame = numbers.to_frame("number")
    if frame.select(is_digits.any()).item():
        spelt = digits.str.to_datetime("%Y%m%d%H%M%S", time_unit="us", strict=False)
        wall = pl.when(is_digits).then(spelt).otherwise(wall)
    return frame.select(wall=wall, zoned=(number >= 1e8) & ~is_digits)


def _minutes(offsets: pl.Series) -> pl.Series:
    """Returns UTC offsets in minutes. They are written as +05:30 or +0530, or in hours, minutes or seconds.

    >>> _minutes(pl.Series(["-03:30", "+0530", "+02", "-240", "5.5", "3600", None])).to_list()
    [-210, 330, 120, -240, 330, 60, None]
    """
    text = pl.lit(cells.texts(offsets))
    clock = pl.lit(cells.texts(offsets).str.replace(":", "")).cast(pl.Float64, strict=False)
    is_clock = text.str.contains(_OFFSET_AS_CLOCK)
    size = clock.abs()
    small = pl.when(is_clock).then(size // 100 * 60 + size % 100).when(size <= 14).then(size * 60)
    minutes = small.when(size <= 14 * 60).then(size).otherwise(size / 60)
    return pl.select((clock.sign() * minutes).cast(pl.Int64, strict=False)).to_series()
