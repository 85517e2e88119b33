"""From clean tables to a Dataset."""

from collections.abc import Callable, Mapping
from functools import partial
from operator import call
from typing import Any

import numpy as np
import polars as pl

from placewalk.arrays import CSR, Floats, Indices, Mask, Offsets, row_numbers
from placewalk.data.dataset import INSTANT, Checkins, Dataset, Friendships, Visits, seconds
from placewalk.data.ids import Vocabulary
from placewalk.data.sorting import factorize, group_rows, inverse, sort_groups, take
from placewalk.data.venues import Venues
from placewalk.errors import InputError
from placewalk.geo import curve_order
from placewalk.kernels.compiling import kernel
from placewalk.parallel.threads import core_count, in_threads

_MOST_VISITS = np.iinfo(np.int32).max
_POSITION = {"lat": pl.Float64, "lon": pl.Float64}
CHECKIN_COLUMNS = {"user": pl.String, "venue": pl.String, "time": INSTANT, **_POSITION, "count": pl.Int32}
FRIEND_COLUMNS = {"user": pl.String, "friend": pl.String, "time": INSTANT}
VENUE_COLUMNS = {
    "venue": pl.String,
    **_POSITION,
    "name": pl.String,
    "category": pl.String,
    "public": pl.Boolean,
    "closed": pl.Boolean,
}


def build_dataset(
    checkins: pl.DataFrame,
    friends: pl.DataFrame | None = None,
    venues: pl.DataFrame | None = None,
    timezone: str | None = None,
) -> Dataset:
    """Takes tables that are already clean; optional columns may be missing. The order of rows changes nothing."""
    _check_any(len(checkins))
    rows = with_columns(checkins, CHECKIN_COLUMNS)
    (venue_ids, venue), (user_ids, user), *columns = _together(
        lambda: factorize(rows["venue"]),
        lambda: factorize(rows["user"]),
        lambda: seconds(rows["time"]),
        lambda: rows["lat"].to_numpy(writable=True),
        lambda: rows["lon"].to_numpy(writable=True),
        lambda: rows["count"].fill_null(1).to_numpy(writable=True),
    )
    listed = with_columns(venues, VENUE_COLUMNS).with_columns(pinned=pl.col("lat").is_not_null())
    visited = venue_ids.to_frame().join(listed, "venue", how="left", maintain_order="left")
    cold_venues = listed.filter("pinned").join(visited.filter("pinned"), "venue", how="anti").sort("venue")
    inactive_user_ids, friendships = _friendships(with_columns(friends, FRIEND_COLUMNS), user_ids)
    return _assembled(user_ids, inactive_user_ids, friendships, visited, cold_venues, timezone, user, venue, *columns)


def subset(dataset: Dataset, kept: Mask, until: float | None = None) -> Dataset:
    """The Dataset as if only the `kept` check-ins had happened, and only the friendships dated before `until`.

    Users and venues left with no check-in vanish from the other tables too, where they would foretell the future.
    """
    chosen = np.flatnonzero(kept).astype(np.int32)
    user, venue, *columns = (take(column, chosen) for column in dataset.checkins[1:])
    _check_any(len(user))
    stays = np.bincount(user, minlength=dataset.user_count + len(dataset.inactive_user_ids)) > 0
    user_numbers = np.cumsum(stays, dtype=np.int32) - 1
    one, other, since = dataset.friendships
    pairs = stays[one] & stays[other] & ~(since >= (np.inf if until is None else until))
    friendships = Friendships(user_numbers[one[pairs]], user_numbers[other[pairs]], since[pairs])

    by_id = dataset.venues.ids.order
    has_rows = np.bincount(venue, minlength=dataset.venue_count)[by_id] > 0
    venue_numbers = (np.cumsum(has_rows, dtype=np.int32) - 1)[inverse(by_id)]
    visited = dataset.venues.table()[by_id[has_rows]].with_columns(pl.when("pinned").then(pl.col("lat", "lon")))
    user_ids = dataset.user_ids.series.filter(stays[: dataset.user_count])
    rows = take(user_numbers, user), take(venue_numbers, venue), *columns
    return _assembled(user_ids, user_ids.clear(), friendships, visited, visited.clear(), dataset.timezone, *rows)


def _assembled(
    user_ids: pl.Series,
    inactive_user_ids: pl.Series,
    friendships: Friendships,
    visited: pl.DataFrame,
    cold_venues: pl.DataFrame,
    timezone: str | None,
    *rows: Any,
) -> Dataset:
    """The `rows` are the columns of Checkins, in any order. Their users and venues are numbered by id."""
    user, by_id, time, lat, lon, counts = rows
    categories = Vocabulary.of(pl.concat([visited["category"], cold_venues["category"]]).drop_nulls().unique().sort())
    (offsets, order), (visited, numbers) = _together(
        lambda: _in_time_order(len(user_ids), *rows), lambda: _along_curve(_placed(visited, by_id, lat, lon))
    )
    venue, time, counts, lat, lon = _together(
        lambda: take(numbers, take(by_id, order)), *(partial(take, each, order) for each in (time, counts, lat, lon))
    )
    for degrees, of_venues in ((lat, visited["lat"]), (lon, visited["lon"])):
        unknown = np.isnan(degrees)
        degrees[unknown] = take(of_venues.to_numpy(writable=True), venue[unknown])
    user = row_numbers(offsets)
    visits = _sum_visits(user, venue, counts, time, len(user_ids))
    starts, by_venue = group_rows(visits.venues, len(visited))
    venues, visitors, ids, (friends, inactive_friends) = _together(
        lambda: Venues.of(visited.with_columns(visitors=np.diff(starts)), categories, id_order=numbers),
        lambda: CSR(starts, take(row_numbers(visits.offsets), by_venue)),
        lambda: Vocabulary.of(user_ids),
        lambda: _friend_links(friendships, len(user_ids), len(inactive_user_ids)),
    )
    return Dataset(
        user_ids=ids,
        venues=venues,
        checkins=Checkins(offsets, user, venue, time, lat, lon, counts),
        visits=visits,
        visitors=visitors,
        friends=friends,
        friendships=friendships,
        inactive_user_ids=Vocabulary.of(inactive_user_ids),
        inactive_friends=inactive_friends,
        cold_venues=Venues.of(_along_curve(cold_venues)[0].with_columns(visitors=0), categories),
        timezone=timezone,
    )


def _sum_visits(user: Indices, venue: Indices, counts: Indices, time: Floats, user_count: int) -> Visits:
    """One entry for each (user, venue) among check-ins in any order."""
    offsets, order = group_rows(user, user_count, group_rows(venue, venue.max(initial=0) + 1)[1])
    venues, totals, last_times = np.empty_like(venue), np.empty_like(counts), np.empty_like(time)
    _merge_repeats(offsets, order, (venue, counts, time), (venues, totals, last_times))
    return Visits(offsets, venues[: offsets[-1]], totals[: offsets[-1]], last_times[: offsets[-1]])


@kernel(allocates=False)
def _merge_repeats(offsets: Offsets, order: Indices, checkins: tuple, visits: tuple) -> None:
    """`order` is by user and venue. The `offsets` into it become those of the visits."""
    (venue, counts, time), (venues, totals, last_times) = checkins, visits
    start = found = 0
    for user in range(len(offsets) - 1):
        for at in range(start, offsets[user + 1]):
            row = order[at]
            if at == start or venue[row] != venues[found - 1]:
                venues[found], totals[found], last_times[found] = venue[row], counts[row], time[row]
                found += 1
            else:
                totals[found - 1] = min(totals[found - 1] + counts[row], _MOST_VISITS)
                last_times[found - 1] = np.fmax(last_times[found - 1], time[row])
        start, offsets[user + 1] = offsets[user + 1], found


def with_columns(table: pl.DataFrame | None, columns: Mapping[str, Any]) -> pl.DataFrame:
    """Exactly these columns; one that the table lacks is null."""
    if table is None:
        return pl.DataFrame(schema=dict(columns))
    missing = (pl.lit(None).alias(name) for name in columns if name not in table.columns)
    return table.with_columns(missing).select(pl.col(name).cast(dtype) for name, dtype in columns.items())


def _check_any(checkin_count: int) -> None:
    if not checkin_count:
        raise InputError("There are no check-ins to learn from. Give at least one.")


def _together(*jobs: Callable[[], Any]) -> list[Any]:
    return list(in_threads(call, jobs, core_count()))


def _in_time_order(user_count: int, *rows: Any) -> tuple[Offsets, Indices]:
    """By user, time, venue, position and count, with what is unknown first."""
    user, venue, *floats, counts = rows
    time, lat, lon = (np.fmax(column, -np.inf) if np.isnan(column.min()) else column for column in floats)
    offsets, order = group_rows(user, user_count)
    sort_groups(offsets, order, time, (venue, lat, lon, counts))
    return offsets, order


def _placed(venues: pl.DataFrame, venue: Indices, lat: Floats, lon: Floats) -> pl.DataFrame:
    """A venue that the table does not place lies at the median of its check-ins, which mostly all agree."""
    venues = venues.with_columns(pl.col("pinned").fill_null(False))
    for axis, degrees in (("lat", lat), ("lon", lon)):
        medians, varies = np.full(len(venues), np.inf), np.zeros(len(venues), np.bool_)
        _compare_to_first(venue, degrees, medians, varies)
        if (varies := varies & venues[axis].is_null().to_numpy()).any():
            rows = pl.DataFrame({"venue": venue, "degrees": degrees}, nan_to_null=True).filter(varies[venue])
            seen = pl.col("degrees")
            across_date_line = pl.when(seen.max() - seen.min() > 180).then(((seen % 360).median() + 180) % 360 - 180)
            found = rows.group_by("venue").agg(median=across_date_line.otherwise(seen.median()))
            medians[found["venue"].to_numpy()] = found["median"].to_numpy()
        venues = venues.with_columns(pl.col(axis).fill_null(pl.Series(medians)))
    return venues


@kernel(allocates=False)
def _compare_to_first(venue: Indices, degrees: Floats, firsts: Floats, varies: Mask) -> None:
    for row in range(len(venue)):
        if firsts[venue[row]] == np.inf:
            firsts[venue[row]] = degrees[row]
        elif firsts[venue[row]] != degrees[row]:
            varies[venue[row]] = True


def _along_curve(venues: pl.DataFrame) -> tuple[pl.DataFrame, Indices]:
    """Also gives each row's new number."""
    order = curve_order(venues["lat"].to_numpy(), venues["lon"].to_numpy())
    return venues[order], inverse(order)


def _friendships(friends: pl.DataFrame, user_ids: pl.Series) -> tuple[pl.Series, Friendships]:
    friends = friends.filter(pl.col("user") != pl.col("friend"))
    if friends.is_empty():
        user_ids = user_ids.clear()  # spares hashing them
    people = pl.concat([friends["user"], friends["friend"]]).unique()
    inactive_user_ids = people.to_frame().join(user_ids.to_frame(), "user", how="anti")["user"].sort()
    everyone = pl.Enum(pl.concat([user_ids, inactive_user_ids]))
    ends = [pl.col(end).cast(everyone).to_physical().cast(pl.Int32) for end in ("user", "friend")]
    pairs = (
        friends.select("time", one=pl.min_horizontal(ends), other=pl.max_horizontal(ends))
        .group_by("one", "other")
        .agg(pl.col("time").min())
        .sort("one", "other")
    )
    one, other = (pairs[end].to_numpy(writable=True) for end in ("one", "other"))
    return inactive_user_ids, Friendships(one, other, seconds(pairs["time"]))


def _friend_links(friendships: Friendships, user_count: int, inactive_count: int) -> tuple[CSR, CSR]:
    """Each user's friends among the users, and each idle person's."""
    person, friend = np.r_[friendships.one, friendships.other], np.r_[friendships.other, friendships.one]
    of_users, of_inactive = ((friend < user_count) & side for side in (person < user_count, person >= user_count))
    return (
        CSR.between(person[of_users], friend[of_users], user_count),
        CSR.between(person[of_inactive] - user_count, friend[of_inactive], inactive_count),
    )
