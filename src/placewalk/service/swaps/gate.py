"""The gate on swaps: the signs that a new model was fitted from broken data."""

from typing import NamedTuple

import polars as pl

from placewalk.data.dataset import Dataset
from placewalk.live.events import digest
from placewalk.model.model import Model
from placewalk.ranking.places import FALLBACK

MAX_LOSS = 1 / 3  # This share of the check-ins, users, venues or friendships may go in one swap.
MAX_RISE = 0.3  # The share of empty or fallback lists may rise by this much.
_MIN_LOSS = 10  # In a tiny dataset, a large share can go by chance.
_SAMPLE_QUERIES = 200


class Check(NamedTuple):
    """Compares one figure of the old model with the new one's."""

    name: str
    old: float | None
    new: float
    problem: str | None  # This says what is wrong, if the check failed.


def compare(new: Model, old: Model) -> list[Check]:
    """Returns every check of a new model against the one that it would replace.

    What either knows to be erased does not count as lost. Growth fails no check.
    """
    erasures = _erased_since(old, new)
    before, after = _Contents.of(old.dataset, erasures), _Contents.of(new.dataset, erasures)
    checks = [
        _kept("check-ins", before.checkin_count, after.checkin_count),
        _kept("users", len(before.users), _count_among(before.users, after.users)),
        _kept("venues", len(before.venues), _count_among(before.venues, after.venues)),
        _kept("friendships", before.friendships, after.friendships),
    ]
    # The old model's lists still rest on the erased people, so after a mass erasure they are no standard.
    if before.checkin_count < (1 - MAX_LOSS) * old.dataset.checkin_count:
        return checks
    queries = _sample_queries(before, old.dataset)
    was, now = _Shares.of(old, queries), _Shares.of(new, queries)
    checks.append(_steady("empty", was.empty, now.empty))
    if new.method.name == old.method.name:  # Methods differ in how often they need the fallback.
        checks.append(_steady("from the fallback", was.fallback, now.fallback))
    return checks


def check_privacy(model: Model, allow_no_privacy: bool) -> Check:
    """Returns the check that holds even with no model to compare with, and with the gate off."""
    problem = (
        "It was fitted with privacy off, so it would show people's homes to anyone."
        " Fit it again with privacy on, or pass --allow-no-privacy."
    )
    return Check("privacy", None, model.privacy, None if model.privacy or allow_no_privacy else problem)


def problems_of(checks: list[Check]) -> str | None:
    """Returns what failed as sentences, or None if nothing did."""
    return " ".join(check.problem for check in checks if check.problem) or None


def _erased_since(old: Model, new: Model) -> set[str]:
    """Returns the people erased since the old model's fit. A refitted model knows them only by digest."""
    erased = {*old.live.erasures, *new.live.erasures}
    if digests := new.live.ledger.erasures.keys() - old.live.ledger.erasures.keys() - set(map(digest, erased)):
        erased.update(user for user in old.dataset.user_ids.series if digest(user) in digests)
    return erased


class _Contents(NamedTuple):
    """Holds what a dataset has of the people who were not erased."""

    checkins: pl.DataFrame
    users: pl.Series
    venues: pl.Series
    friendships: int

    @property
    def checkin_count(self) -> int:
        return int(self.checkins["count"].cast(pl.Int64).sum())

    @classmethod
    def of(cls, dataset: Dataset, erasures: set[str]) -> "_Contents":
        tables, erased = dataset.tables(), pl.Series(list(erasures), dtype=pl.String).implode()
        checkins = tables.checkins.filter(~pl.col("user").is_in(erased))
        friendships = tables.friends.filter(~pl.col("user").is_in(erased), ~pl.col("friend").is_in(erased))
        venues = pl.concat([checkins["venue"].unique(), dataset.cold_venues.ids.series])
        return cls(checkins, checkins["user"].unique(), venues, len(friendships))


class _Shares(NamedTuple):
    """Holds the shares of lists that are empty, and that come wholly from the fallback."""

    empty: float
    fallback: float

    @classmethod
    def of(cls, model: Model, queries: list[tuple[str | None, float, float]]) -> "_Shares":
        lists = [model.recommend(user, (lat, lon)) for user, lat, lon in queries]
        empty = sum(not places for places in lists)
        fallback = sum(bool(places) and all(place.source == FALLBACK for place in places) for places in lists)
        return cls(empty / max(len(lists), 1), fallback / max(len(lists), 1))


def _sample_queries(contents: _Contents, dataset: Dataset) -> list[tuple[str | None, float, float]]:
    """Returns people at the places where they checked in, or newcomers at venues if nobody has."""
    rows = contents.checkins
    if rows.is_empty():
        rows = pl.DataFrame({"user": None, "lat": dataset.cold_venues.lat, "lon": dataset.cold_venues.lon})
    return rows.select("user", "lat", "lon").sample(min(_SAMPLE_QUERIES, len(rows)), seed=0).rows()


def _count_among(ids: pl.Series, others: pl.Series) -> int:
    return int(ids.is_in(others.implode()).sum())


def _kept(noun: str, old: int, new: int) -> Check:
    has_lost_much = old - new > max(MAX_LOSS * old, _MIN_LOSS)
    problem = f"It has {new:,} of the old model's {old:,} {noun}."
    return Check(noun, old, new, problem if has_lost_much else None)


def _steady(state: str, old: float, new: float) -> Check:
    problem = f"{new:.0%} of its lists for sample queries are {state}, against {old:.0%} of the old model's."
    return Check(f"share of lists {state}", old, new, problem if new - old > MAX_RISE else None)
