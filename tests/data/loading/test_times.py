import polars as pl
import pytest

from placewalk import InputError
from placewalk.data.loading.times import TimeReader

from support.tables import utc

EVENING = utc(2012, 4, 23, 18, 0, 9)
ZONED = [
    "2012-04-23T18:00:09Z",
    "2012-04-23T20:00:09+02:00",
    "2012-04-23 14:30:09.000-0330",
    "2012-04-23 19:00:09+01",
    "2012-04-23 18:00:09 UTC",
    "Mon Apr 23 18:00:09 +0000 2012",
    "Mon Apr 23 14:00:09 -0400 2012",
    "Mon, 23 Apr 2012 18:00:09 GMT",
    "1335204009",
    "1335204009.0",
    "1335204009000",
    "1335204009000000",
]
ZONELESS = [
    "2012-04-23T18:00:09",
    " 2012-04-23 18:00:09 ",
    "2012/4/23 18:00:09",
    "23/04/2012 18:00:09",
    "23.04.2012, 18:00:09",
    "4/23/12 6:00:09 PM",
    "23 Apr 2012 18:00:09",
    "23-Apr-12 18:00:09",
    "April 23, 2012 at 6:00:09\u202fp.m.",
    "41022.7501041667",
    "20120423180009",
]


def times(values, timezone="UTC", date_order=None, **columns):
    rows = pl.DataFrame({"time": values, **columns}).with_row_index("line")
    return TimeReader(timezone, date_order).read(rows)[0].to_list()


@pytest.mark.parametrize("written", ZONED)
def test_a_time_with_a_zone_ignores_the_timezone(written):
    assert times([written], "Asia/Tokyo") == times([written], None) == [EVENING]


@pytest.mark.parametrize("written", ZONELESS)
def test_a_time_with_no_zone_is_in_the_timezone(written):
    assert times([written]) == [EVENING]
    assert times([written], "America/New_York") == [EVENING.replace(hour=22)]
    with pytest.raises(InputError, match="row 0 has a time with no zone"):
        times([written], None)


def test_forms_may_be_mixed():
    written = [each for each in ZONED + ZONELESS if not each.startswith("4/")]
    assert times([*written, None]) == [EVENING] * len(written) + [None]


def test_dates_alone_and_the_twelves():
    written = ["2012-04-23", "20120423", "2012-04-23 12:30 AM", "2012-04-23 12:30 PM"]
    assert times(written) == [utc(2012, 4, 23, *clock) for clock in [(), (), (0, 30), (12, 30)]]


def test_unreadable_differs_from_empty():
    written = ["", "NULL", "soon", "2012-02-30", "2012-04-23 25:00", "0", "12-04-23 10:00:00", "2012-04-23 10:00 EST"]
    instants, unreadable = TimeReader("UTC").read(pl.DataFrame({"time": written}))
    assert instants.null_count() == len(written)
    assert unreadable.to_list() == [False, False] + [True] * 6


def test_day_and_month_are_never_guessed():
    for doubtful in (["01/02/2024"], ["13/02/2024", "02/13/2024"]):
        with pytest.raises(InputError, match="--date-order"):
            times(doubtful)
    assert times(["01/02/2024"], date_order="mdy") == [utc(2024, 1, 2)]
    assert times(["01/02/2024", "13/02/2024"]) == [utc(2024, 2, 1), utc(2024, 2, 13)]
    assert times(["02/02/2024"]) == [utc(2024, 2, 2)]


def test_hours_that_clocks_skip_or_repeat():
    written = ["2024-03-10 02:30:00", "2024-11-03 01:30:00"]
    assert times(written, "America/New_York") == [utc(2024, 3, 10, 7, 30), utc(2024, 11, 3, 5, 30)]


def test_date_and_offset_in_columns_of_their_own():
    assert times(["14:00:09"], "Asia/Tokyo", date=["2012-04-23"], offset=[-240]) == [EVENING]
    assert times(["2012-04-23T18:00:09Z"], offset=[-240]) == [EVENING]


def test_an_unknown_zone_is_named():
    with pytest.raises(InputError, match="Did you mean 'Europe/Tallinn'"):
        TimeReader("tallinn")
