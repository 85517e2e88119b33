"""From clean tables to a Dataset."""

from collections.abc import Callable, Mapping
from functools import partial
from operator import call
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from placewalk.arrays import CSR, Floats, Indices, Mask, Offsets, row_numbers
from placewalk.data.dataset import INSTANT, Checkins, Dataset, Friendships, Visits, seconds
from placewalk.data.feedback import FEEDBACK_KINDS, Feedback
from placewalk.data.ids import Vocabulary
from placewalk.data.privacy import privacy_classes, with_own_words_declared
from placewalk.data.sorting import factorize, group_rows, inverse, sort_groups, take
from placewalk.data.standing import established_by, established_visitors, experience_of
from placewalk.data.venues import VENUE_SCHEMA, Venues
from placewalk.errors import InputError
from placewalk.geo import curve_order
from placewalk.kernels.compiling import kernel
from placewalk.parallel.threads import core_count, in_threads

_MOST_VISITS = np.iinfo(np.int32).max
_POSITION = {"lat": pl.Float64, "lon": pl.Float64}
CHECKIN_COLUMNS = {"user": pl.String, "venue": pl.String, "time": INSTANT, **_POSITION, "count": pl.Int32}
FRIEND_COLUMNS = {"user": pl.String, "friend": pl.String, "time": INSTANT}
FEEDBACK_COLUMNS = {"user": pl.String, "venue": pl.String, "kind": pl.String, "value": pl.Float64, "time": INSTANT}


class _Parts(NamedTuple):
    """Holds what a Dataset is assembled from, besides its check-ins."""

    user_ids: pl.Series
    inactive_user_ids: pl.Series
    friendships: Friendships
    visited: pl.DataFrame  # the venues that have a check-in, in the order of their ids
    cold_venues: pl.DataFrame
    feedback: pl.DataFrame  # with ids, not indices
    timezone: str | None


def build_dataset(
    checkins: pl.DataFrame | None,
    friends: pl.DataFrame | None = None,
    venues: pl.DataFrame | None = None,
    timezone: str | None = None,
    feedback: pl.DataFrame | None = None,
) -> Dataset:
    """Returns the Dataset of tables that are already clean. The order of their rows changes nothing.

    Optional columns may be missing, and so may the check-ins if there are venues. Feedback on a venue that has neither
    a check-in nor a position is left out.
    """
    rows = with_columns(checkins, CHECKIN_COLUMNS)
    (venue_ids, venue), (user_ids, user), *columns = _together(
        lambda: factorize(rows["venue"]),
        lambda: factorize(rows["user"]),
        lambda: seconds(rows["time"]),
        lambda: rows["lat"].to_numpy(writable=True),
        lambda: rows["lon"].to_numpy(writable=True),
        lambda: rows["count"].fill_null(1).to_numpy(writable=True),
    )
    listed = with_own_words_declared(with_columns(venues, VENUE_SCHEMA))
    listed = listed.with_columns(pinned=pl.col("lat").is_not_null())
    visited = venue_ids.to_frame().join(listed, "venue", how="left", maintain_order="left")
    cold_venues = listed.filter("pinned").join(visited.filter("pinned"), "venue", how="anti").sort("venue")
    if visited.is_empty() and cold_venues.is_empty():
        raise InputError("There are no check-ins to learn from. Give at least one, or a table of venues.")

    friends = with_columns(friends, FRIEND_COLUMNS).filter(pl.col("user") != pl.col("friend"))
    feedback = with_columns(feedback, FEEDBACK_COLUMNS)
    if len(feedback):
        feedback = feedback.filter(pl.col("venue").is_in(pl.concat([venue_ids, cold_venues["venue"]]).implode()))
    people = pl.concat([friends["user"], friends["friend"], feedback["user"]]).unique()
    inactive_user_ids = people.to_frame().join(user_ids.to_frame(), "user", how="anti")["user"].sort()
    friendships = _friendships(friends, pl.concat([user_ids, inactive_user_ids]))
    parts = _Parts(user_ids, inactive_user_ids, friendships, visited, cold_venues, feedback, timezone)
    return _assembled(parts, user, venue, *columns)


def subset(dataset: Dataset, kept: Mask, until: float | None = None) -> Dataset:
    """Returns the Dataset as if only the `kept` check-ins had happened, and no friendship or feedback from `until` on.

    Users and venues left with no check-in vanish from the other tables too, where they would foretell the future.
    """
    chosen = np.flatnonzero(kept).astype(np.int32)
    if not len(chosen):
        raise InputError("There are no check-ins to learn from. Give at least one.")
    user, venue, *columns = (take(column, chosen) for column in dataset.checkins[1:])
    end_s = np.inf if until is None else until

    user_stays = np.bincount(user, minlength=dataset.user_count + len(dataset.inactive_user_ids)) > 0
    user_indices = np.cumsum(user_stays, dtype=np.int32) - 1
    user_ids = dataset.user_ids.series.filter(user_stays[: dataset.user_count])
    one, other, since = dataset.friendships
    pairs = user_stays[one] & user_stays[other] & ~(since >= end_s)
    friendships = Friendships(user_indices[one[pairs]], user_indices[other[pairs]], since[pairs])

    by_id = dataset.venues.ids.order
    venue_stays = np.bincount(venue, minlength=dataset.venue_count + len(dataset.cold_venues)) > 0
    venue_indices = (np.cumsum(venue_stays[by_id], dtype=np.int32) - 1)[inverse(by_id)]
    visited = dataset.venues.table()[by_id[venue_stays[by_id]]]
    visited = visited.with_columns(pl.when("pinned").then(pl.col("lat", "lon")))

    said = dataset.feedback
    feedback = dataset.feedback_table().filter(user_stays[said.user] & venue_stays[said.venue] & ~(said.time >= end_s))
    parts = _Parts(user_ids, user_ids.clear(), friendships, visited, visited.clear(), feedback, dataset.timezone)
    return _assembled(parts, take(user_indices, user), take(venue_indices, venue), *columns)


def _assembled(parts: _Parts, *rows: Any) -> Dataset:
    """Returns the Dataset. The `rows` are the columns of Checkins in any order, with users and venues indexed by id."""
    _, by_id, time, lat, lon, counts = rows
    user_count, inactive_count = len(parts.user_ids), len(parts.inactive_user_ids)
    (offsets, order), (visited, indices) = _together(
        lambda: _in_time_order(user_count, *rows), lambda: _along_curve(_placed(parts.visited, by_id, lat, lon))
    )
    venue, time, counts, lat, lon = _together(
        lambda: take(indices, take(by_id, order)), *(partial(take, each, order) for each in (time, counts, lat, lon))
    )
    for degrees, of_venues in ((lat, visited["lat"]), (lon, visited["lon"])):
        unknown = np.isnan(degrees)
        degrees[unknown] = take(of_venues.to_numpy(writable=True), venue[unknown])
    checkins = Checkins(offsets, row_numbers(offsets), venue, time, lat, lon, counts)
    visits, (_, sensitive) = _together(
        lambda: _sum_visits(checkins.user, venue, counts, time, user_count),
        lambda: privacy_classes(visited.with_columns(established_visitors=0)),  # Visitors make no venue sensitive.
    )
    established = established_by(experience_of(checkins, visits, sensitive))

    starts, by_venue = group_rows(visits.venues, len(visited))
    visited = visited.with_columns(
        visitors=np.diff(starts), established_visitors=established_visitors(visits, established, len(visited))
    )
    cold_venues = _along_curve(parts.cold_venues)[0].with_columns(visitors=0, established_visitors=0)
    categories = Vocabulary.of(pl.concat([visited["category"], cold_venues["category"]]).drop_nulls().unique().sort())
    venues, visitors, ids, (friends, inactive_friends) = _together(
        lambda: Venues.of(visited, categories, id_order=indices),
        lambda: CSR(starts, take(row_numbers(visits.offsets), by_venue)),
        lambda: Vocabulary.of(parts.user_ids),
        lambda: _friend_links(parts.friendships, user_count, inactive_count),
    )
    everyone = pl.concat([parts.user_ids, parts.inactive_user_ids])
    return Dataset(
        user_ids=ids,
        venues=venues,
        checkins=checkins,
        visits=visits,
        visitors=visitors,
        friends=friends,
        friendships=parts.friendships,
        inactive_user_ids=Vocabulary.of(parts.inactive_user_ids),
        inactive_friends=inactive_friends,
        cold_venues=Venues.of(cold_venues, categories),
        established=established,
        feedback=_feedback(parts.feedback, everyone, pl.concat([visited["venue"], cold_venues["venue"]])),
        timezone=parts.timezone,
    )


def _sum_visits(user: Indices, venue: Indices, counts: Indices, time: Floats, user_count: int) -> Visits:
    """Returns one entry for each (user, venue) among check-ins in any order."""
    offsets, order = group_rows(user, user_count, group_rows(venue, venue.max(initial=0) + 1)[1])
    venues, totals, last_times = np.empty_like(venue), np.empty_like(counts), np.empty_like(time)
    _merge_repeats(offsets, order, (venue, counts, time), (venues, totals, last_times))
    return Visits(offsets, venues[: offsets[-1]], totals[: offsets[-1]], last_times[: offsets[-1]])


@kernel(allocates=False)
def _merge_repeats(offsets: Offsets, order: Indices, checkins: tuple, visits: tuple) -> None:
    """Fills in the visits from rows in `order` of user and venue. The `offsets` become those of the visits."""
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
    """Returns the table with exactly these columns; one that it lacks is null."""
    if table is None or table.is_empty():
        return pl.DataFrame(schema=dict(columns))
    missing = (pl.lit(None).alias(name) for name in columns if name not in table.columns)
    return table.with_columns(missing).select(pl.col(name).cast(dtype) for name, dtype in columns.items())


def _together(*jobs: Callable[[], Any]) -> list[Any]:
    return list(in_threads(call, jobs, core_count()))


def _in_time_order(user_count: int, *rows: Any) -> tuple[Offsets, Indices]:
    """Returns the rows sorted by user, time, venue, position and count, with what is unknown first."""
    user, venue, *floats, counts = rows
    time, lat, lon = (np.fmax(column, -np.inf) if np.isnan(column.min(initial=0)) else column for column in floats)
    offsets, order = group_rows(user, user_count)
    sort_groups(offsets, order, time, (venue, lat, lon, counts))
    return offsets, order


def median_degrees(column: str) -> pl.Expr:
    """Returns the median of a column of degrees, which may lie on both sides of the date line."""
    seen = pl.col(column)
    across_date_line = pl.when(seen.max() - seen.min() > 180).then(((seen % 360).median() + 180) % 360 - 180)
    return across_date_line.otherwise(seen.median())


def _placed(venues: pl.DataFrame, venue: Indices, lat: Floats, lon: Floats) -> pl.DataFrame:
    """Puts each venue that the table does not place at the median of its check-ins, which mostly all agree."""
    venues = venues.with_columns(pl.col("pinned").fill_null(False))
    for axis, degrees in (("lat", lat), ("lon", lon)):
        medians, varies = np.full(len(venues), np.inf), np.zeros(len(venues), np.bool_)
        _compare_to_first(venue, degrees, medians, varies)
        if (varies := varies & venues[axis].is_null().to_numpy()).any():
            rows = pl.DataFrame({"venue": venue, "degrees": degrees}, nan_to_null=True).filter(varies[venue])
            found = rows.group_by("venue").agg(median=median_degrees("degrees"))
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
    """Returns the venues in the order of the space-filling curve, and each row's new index."""
    order = curve_order(venues["lat"].to_numpy(), venues["lon"].to_numpy())
    return venues[order], inverse(order)


def _indices_among(ids: pl.Series, known: pl.Series) -> pl.Series:
    if ids.is_empty():
        return ids.cast(pl.Int32)  # This spares hashing the known ids.
    return ids.cast(pl.Enum(known)).to_physical().cast(pl.Int32)


def _friendships(friends: pl.DataFrame, everyone: pl.Series) -> Friendships:
    ends = _indices_among(pl.concat([friends["user"], friends["friend"]]), everyone)
    ends_of_pairs = ends[: len(friends)].alias("first"), ends[len(friends) :].alias("second")
    pairs = (
        friends.select("time", one=pl.min_horizontal(ends_of_pairs), other=pl.max_horizontal(ends_of_pairs))
        .group_by("one", "other")
        .agg(pl.col("time").min())
        .sort("one", "other")
    )
    one, other = (pairs[end].to_numpy(writable=True) for end in ("one", "other"))
    return Friendships(one, other, seconds(pairs["time"]))


def _feedback(feedback: pl.DataFrame, everyone: pl.Series, venue_ids: pl.Series) -> Feedback:
    indexed = feedback.with_columns(
        user=_indices_among(feedback["user"], everyone),
        venue=_indices_among(feedback["venue"], venue_ids),
        kind=_indices_among(feedback["kind"], pl.Series(list(FEEDBACK_KINDS))),
        time=seconds(feedback["time"]),
    )
    return Feedback.of(indexed, len(everyone))


def _friend_links(friendships: Friendships, user_count: int, inactive_count: int) -> tuple[CSR, CSR]:
    """Returns each user's friends among the users, and each inactive user's."""
    person, friend = np.r_[friendships.one, friendships.other], np.r_[friendships.other, friendships.one]
    of_users, of_inactive = ((friend < user_count) & side for side in (person < user_count, person >= user_count))
    return (
        CSR.between(person[of_users], friend[of_users], user_count),
        CSR.between(person[of_inactive] - user_count, friend[of_inactive], inactive_count),
    )
