"""From what a caller asks, in ids and degrees, to queries in the model's indices."""

from collections.abc import Sequence
from functools import cache
from math import nan
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from placewalk.arrays import Indices
from placewalk.data.dataset import INSTANT, seconds
from placewalk.errors import InputError
from placewalk.kernels.ref import Ref, wrap
from placewalk.live.overlay import Overlay
from placewalk.query.assembly import QUERY
from placewalk.query.eligibility import NO_VENUES, PRIVATE, may_see, may_see_each
from placewalk.query.inputs import id_text, position_of, seconds_of
from placewalk.query.profiles import UserProfile, UserProfiles
from placewalk.ranking.paging import Cursor, HashTable
from placewalk.ranking.parts.companions import Companions, check_friends, companions_of
from placewalk.ranking.parts.feedback import Opinions
from placewalk.ranking.plan import Plan


class BadQuery(InputError):
    """One bad query fails a batch with this error, whose arguments are its row and its problem."""

    def __str__(self) -> str:
        return "Query {} (counting from 0): {}".format(*self.args)


class Queries(NamedTuple):
    """Holds queries in the model's indices, with what the live writes say of their people."""

    rows: np.ndarray  # of QUERY
    profiles: Ref[UserProfiles]
    opinions: dict[int, Opinions]  # by row, for those who have given feedback
    companions: Companions | None = None
    earlier: Indices = NO_VENUES  # the venues of earlier pages


class _Person(NamedTuple):
    user: int
    profile: UserProfile | None  # None if the fitted one is the whole truth
    opinions: Opinions | None


class Question(NamedTuple):
    """Holds the parts of one query that are not options, as `Model.recommend` takes them."""

    user_id: str | None = None
    near: Any = None
    at: Any = None
    time: Any = None
    arrive: Any = None


def one_query(plan: Plan, user_id: str | None, near: Any, at: Any, time: Any, arrive: Any) -> Queries:
    """Returns the query for a first page.

    Raises:
        InputError: A part cannot be read, or the user stands at an unknown venue and gives no position.
    """
    person = _person(plan, user_id)
    return _single(plan, person, _situation(plan.model.live, person, near, at, time, arrive))


def several_queries(plan: Plan, questions: Sequence[Question]) -> Queries:
    """Returns the queries for a list of questions.

    Raises:
        BadQuery: `one_query` would refuse one of them.
    """
    people, person_of = _people(plan, [question.user_id for question in questions], 0)
    live, rows = plan.model.live, list[tuple]()
    try:
        for person, (_, near, at, time, arrive) in zip(person_of.tolist(), questions, strict=True):
            rows.append((-1, -1, *_situation(live, people[person], near, at, time, arrive)))
    except InputError as error:
        raise BadQuery(len(rows), error) from None
    return _with_people(plan, np.array(rows, QUERY), people, person_of)


def _situation(live: Overlay, person: _Person, near: Any, at: Any, time: Any, arrive: Any) -> tuple:
    """Returns the fields of QUERY from `at` on."""
    lat, lon = (nan, nan) if near is None else position_of(near)
    venue = -1 if at is None else _if_visible(live, person, live.catalogue.find(id_text(at)))
    if at is not None and near is None:
        if venue < 0:
            raise InputError(_unknown_venue(at))
        lat, lon = live.catalogue.listing(venue)[3:5]
    time_s = nan if time is None else seconds_of(time, live.dataset.timezone)
    return venue, lat, lon, time_s, nan if arrive is None else seconds_of(arrive, live.dataset.timezone)


def next_page(plan: Plan, user_id: str | None, cursor: Cursor) -> Queries:
    """Returns the query for the page after a cursor. The venues that it names are checked like any others."""
    live, person = plan.model.live, _person(plan, user_id)
    venues = plan.tables.get(HashTable).find(cursor.hashes)
    is_visible = may_see_each(live.catalogue.flags, _profile(live, person).venues, venues)
    at, earlier = venues[0] if is_visible[0] else -1, venues[1:][is_visible[1:]]
    return _single(plan, person, (at, *cursor[:4]), earlier)


def _single(plan: Plan, person: _Person, situation: tuple, earlier: Indices = NO_VENUES) -> Queries:
    user, profile, opinions = person
    rows = np.array([(user, 0 if profile else -1, *situation)], QUERY)
    profiles = wrap(UserProfiles.of([profile])) if profile else _no_profiles()
    return Queries(rows, profiles, {0: opinions} if opinions else {}, _companions(plan), earlier)


def many_queries(plan: Plan, table: pl.DataFrame, first_row: int = 0) -> Queries:
    """Returns the queries of a table that `read_queries` has checked, which begins at `first_row` of its source.

    Raises:
        BadQuery: `one_query` would refuse one of them.
    """

    def column(name: str, dtype: Any) -> pl.Series:
        return table[name] if name in table.columns else pl.repeat(None, len(table), dtype=dtype, eager=True)

    live, catalogue, at_ids = plan.model.live, plan.model.live.catalogue, column("at", pl.String)
    rows = np.empty(len(table), QUERY)
    rows["lat"], rows["lon"] = column("lat", pl.Float64).to_numpy(), column("lon", pl.Float64).to_numpy()
    rows["time"], rows["arrive"] = seconds(column("time", INSTANT)), seconds(column("arrive", INSTANT))
    people, person_of = _people(plan, column("user", pl.String).to_list(), first_row)

    at = catalogue.find_all(at_ids)
    known = np.flatnonzero(at >= 0)
    for row in known[catalogue.flags[at[known]] & PRIVATE != 0]:
        at[row] = _if_visible(live, people[person_of[row]], at[row])
    rows["at"], placed_by_venue = at, np.isnan(rows["lat"]) & at_ids.is_not_null().to_numpy()
    for row in np.flatnonzero(placed_by_venue & (at < 0))[:1].tolist():
        raise BadQuery(first_row + row, _unknown_venue(at_ids[row]))
    for axis, degrees in (("lat", catalogue.lat), ("lon", catalogue.lon)):
        rows[axis][placed_by_venue] = degrees[at[placed_by_venue]]
    return _with_people(plan, rows, people, person_of)


def _with_people(plan: Plan, rows: np.ndarray, people: list[_Person], person_of: np.ndarray) -> Queries:
    rows["user"] = np.array([person.user for person in people], np.int32)[person_of]
    rows["profile"], profiles = -1, _no_profiles()
    if live_profiles := [person.profile for person in people if person.profile]:
        has_profile = np.array([person.profile is not None for person in people], bool)
        rows["profile"] = np.where(has_profile, has_profile.cumsum() - 1, -1)[person_of]
        profiles = wrap(UserProfiles.of(live_profiles))
    opinions = {row: said for row, person in enumerate(person_of.tolist()) if (said := people[person].opinions)}
    return Queries(rows, profiles, opinions, _companions(plan))


def _people(plan: Plan, user_ids: list[str | None], first_row: int) -> tuple[list[_Person], np.ndarray]:
    """Returns the distinct people, and which of them asks each query."""
    people = []
    indices = {user_id: index for index, user_id in enumerate(dict.fromkeys(user_ids))}
    for user_id in indices:
        try:
            people.append(_person(plan, user_id))
        except InputError as error:
            raise BadQuery(first_row + user_ids.index(user_id), error) from None
    return people, np.fromiter(map(indices.__getitem__, user_ids), np.intp, len(user_ids))


def _person(plan: Plan, user_id: str | None) -> _Person:
    live, history = plan.model.live, plan.history
    if plan.companion_ids:
        check_friends(live, user_id, plan.companion_ids)
    user, profile = (-1, None) if user_id is None else live.profile(user_id)
    feedback = None if user_id is None or user < 0 else live.feedback_of(user_id)
    if history is not None:
        profile = profile or UserProfile.fitted(live.dataset, user)
        past = history[may_see_each(live.catalogue.flags, profile.venues, history)]
        profile = profile.with_visits(past, np.ones(len(past), np.int32), np.full(len(past), nan))
    return _Person(user, profile, Opinions.of(feedback) if feedback else None)


def _companions(plan: Plan) -> Companions | None:
    return companions_of(plan.model.live, plan.companion_ids) if plan.companion_ids else None


def _profile(live: Overlay, person: _Person) -> UserProfile:
    return person.profile or UserProfile.fitted(live.dataset, person.user)


def _if_visible(live: Overlay, person: _Person, venue: int) -> int:
    """Returns the venue, or -1 if it is a stranger's private one. Most are public, and need no profile."""
    flags = live.catalogue.flags
    is_public = venue < 0 or not flags.item(venue) & PRIVATE
    return venue if is_public or may_see(flags, _profile(live, person).venues, venue) else -1


def _unknown_venue(venue: Any) -> str:
    return f"There is no venue {venue!r:.80} to stand at. Check the id, or give a position too."


@cache
def _no_profiles() -> Ref[UserProfiles]:
    return wrap(UserProfiles.of([]))
