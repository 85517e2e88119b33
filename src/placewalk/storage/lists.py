"""The lists that were served while measuring was on, and what came of each."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import sqlalchemy as sa

from placewalk.live.events import now
from placewalk.live.writes.people import EraseUser
from placewalk.storage.database import lock_for_writing
from placewalk.storage.schema import EVENTS, LISTS
from placewalk.storage.store import EventStore

WINDOW_S = 24 * 3600  # A list gets the credit for what its user does within this time.
_PAGE = 5_000  # This keeps a statement under the databases' limits on parameters.


class ServedList(NamedTuple):
    """Records one answer to a named user."""

    id: str
    user: str
    time: float
    expires: float
    model: str
    experiment: str | None
    variant: str | None
    first_rank: int
    length: int
    venues: list[str]


class Outcome(NamedTuple):
    """Records a check-in or a save, which a list may have led to."""

    user: str
    venue: str
    time: float
    is_save: bool


class ListCount(NamedTuple):
    """Counts the lists that covered the same ranks and had the same outcomes."""

    first_rank: int
    length: int
    checkin_rank: int | None
    save_rank: int | None
    lists: int


class ListStore:
    """Keeps the lists until they expire or their user is erased. Every operation may raise `Unavailable`."""

    def __init__(self, store: EventStore) -> None:
        self._store = store

    def add(self, lists: Sequence[ServedList]) -> None:
        """Stores the lists, except those of people who have been erased since. Storing one again changes nothing."""
        for start in range(0, len(lists), _PAGE):
            page = lists[start : start + _PAGE]
            is_erasure = (EVENTS.c.type == EraseUser.type) & EVENTS.c.user.in_({each.user for each in page})
            erasures = (
                sa.select(EVENTS.c.user, sa.func.max(EVENTS.c.recorded)).where(is_erasure).group_by(EVENTS.c.user)
            )
            with self._store.connection() as connection:
                lock_for_writing(connection)
                erased = dict(connection.execute(erasures).all())
                stored = set(connection.scalars(sa.select(LISTS.c.id).where(LISTS.c.id.in_(each.id for each in page))))
                new = [each for each in page if each.id not in stored and each.time > erased.get(each.user, 0)]
                if new:
                    connection.execute(LISTS.insert(), [each._asdict() for each in new])
                connection.commit()

    def credit(self, outcomes: Sequence[Outcome]) -> None:
        """Credits each outcome to the user's latest earlier list that had the venue.

        A list keeps the best rank that was acted on, so crediting an outcome again changes nothing.
        """
        for start in range(0, len(outcomes), _PAGE):
            page = outcomes[start : start + _PAGE]
            recent = LISTS.select().where(
                LISTS.c.user.in_({each.user for each in page}),
                LISTS.c.time >= min(each.time for each in page) - WINDOW_S,
            )
            with self._store.connection() as connection:
                rows = connection.execute(recent.order_by(LISTS.c.user, LISTS.c.time.desc())).all()
            self._save_ranks(_ranks_acted_on(page, rows))

    def expire(self) -> None:
        """Deletes the lists whose time is up."""
        with self._store.connection() as connection:
            if connection.scalar(sa.select(sa.exists().where(LISTS.c.expires <= now()))):
                connection.rollback()
                lock_for_writing(connection)
                connection.execute(LISTS.delete().where(LISTS.c.expires <= now()))
                connection.commit()

    def is_empty(self) -> bool:
        """Says whether no list is kept."""
        with self._store.connection() as connection:
            return connection.scalar(sa.select(LISTS.c.id).limit(1)) is None

    def count_by_ranks(self) -> list[ListCount]:
        """Returns the number of lists for each combination of ranks shown and ranks acted on."""
        ranks = [LISTS.c[name] for name in ListCount._fields[:-1]]
        counts = sa.select(*ranks, sa.func.count()).where(LISTS.c.expires > now()).group_by(*ranks)
        with self._store.connection() as connection:
            return list(map(ListCount._make, connection.execute(counts)))

    def count_by_user(self, experiment: str) -> dict[str, list[tuple[int, int]]]:
        """Returns, by variant, each user's number of lists and of lists that led to a check-in or a save."""
        successes = sa.func.count(sa.func.coalesce(LISTS.c.checkin_rank, LISTS.c.save_rank))
        counts = sa.select(LISTS.c.variant, sa.func.count(), successes).group_by(LISTS.c.variant, LISTS.c.user)
        by_variant = defaultdict(list)
        with self._store.connection() as connection:
            rows = connection.execute(counts.where(LISTS.c.experiment == experiment, LISTS.c.expires > now()))
            for variant, lists, successful in rows:
                by_variant[variant].append((lists, successful))
        # The database gives the rows in any order, which would show in the last digits of their sums.
        return {variant: sorted(rows) for variant, rows in by_variant.items()}

    def _save_ranks(self, ranks: list[tuple[str, sa.Column, int]]) -> None:
        if not ranks:
            return
        with self._store.connection() as connection:
            lock_for_writing(connection)
            for list_id, column, rank in ranks:
                is_better = column.is_(None) | (column > rank)
                connection.execute(LISTS.update().where(LISTS.c.id == list_id, is_better).values({column: rank}))
            connection.commit()


def _ranks_acted_on(outcomes: Sequence[Outcome], rows: Sequence[sa.Row]) -> list[tuple[str, sa.Column, int]]:
    """Returns a list's id, a column and a rank for each outcome that a list led to. Rows are by user, newest first."""
    by_user = {user: list(own) for user, own in groupby(rows, lambda row: row._mapping[LISTS.c.user])}
    ranks = []
    for outcome in outcomes:
        # Many apps round a time down to the second, which could put it just before the list.
        latest = outcome.time + (outcome.time % 1 == 0)
        for row in by_user.get(outcome.user, ()):
            if outcome.time - WINDOW_S <= row.time <= latest and outcome.venue in row.venues:
                column = LISTS.c.save_rank if outcome.is_save else LISTS.c.checkin_rank
                ranks.append((row.id, column, row.first_rank + row.venues.index(outcome.venue)))
                break
    return ranks
