"""Dropping from the log the check-ins that a model holds, and telling whether another model holds them too.

A refitted model knows how far it has read. One that was fitted from the app's own tables does not, so some of the
check-ins stay as samples: the newest, and others spread evenly. A model that holds them is taken to hold the rest.
"""

import logging
from array import array
from collections.abc import Sequence

import numpy as np
import sqlalchemy as sa

from placewalk.live.events import now
from placewalk.live.ledger import Ledger
from placewalk.live.overlay import Overlay
from placewalk.live.writes.checkins import CheckIn
from placewalk.storage.database import lock_for_writing
from placewalk.storage.rows import event_of
from placewalk.storage.schema import EVENTS, PAGE, STATE

log = logging.getLogger("placewalk")

SAMPLES = 100  # of each of the two sorts
_MOST_MISSING = 0.05  # An app deletes a check-in now and then.


def drop_held(connection: sa.Connection, ledger: Ledger, keep_s: float, followed_only: bool) -> int:
    """Deletes the old check-ins that the ledger's model holds, but for the samples. Returns how many."""
    earlier_samples = connection.execute(sa.select(STATE.c.samples)).scalar_one()
    held = _held_numbers(connection, ledger, now() - keep_s, followed_only)
    candidates = np.union1d(held, earlier_samples).astype(np.int64)
    if len(candidates) <= 2 * SAMPLES:
        return 0
    spread = candidates.searchsorted(np.linspace(candidates[0], candidates[-1], SAMPLES).astype(np.int64))
    samples = np.union1d(candidates[-SAMPLES:], candidates[spread])
    dropped = np.setdiff1d(held, samples)
    if not len(dropped):
        return 0

    # The mark is committed first, so that no reader passes a gap unawares. Short transactions let writes go on.
    connection.rollback()
    lock_for_writing(connection)
    through = max(connection.execute(sa.select(STATE.c.dropped_through)).scalar_one(), int(dropped[-1]))
    connection.execute(STATE.update().values(dropped_through=through, samples=samples.tolist()))
    connection.commit()
    for start in range(0, len(dropped), PAGE):
        connection.execute(EVENTS.delete().where(EVENTS.c.number.in_(dropped[start : start + PAGE].tolist())))
        connection.commit()
    return len(dropped)


def holds_samples(connection: sa.Connection, live: Overlay, samples: Sequence[int]) -> bool:
    """Returns whether the model's own data holds nearly all the sampled check-ins, and warns of any that it lacks."""
    events = [event_of(row[1:]) for row in connection.execute(EVENTS.select().where(EVENTS.c.number.in_(samples)))]
    with live.lock:
        missing = sum(not live.was_fitted(event) for event in events)
    if not events or missing > _MOST_MISSING * len(events):
        return False
    if missing:
        log.warning(f"The model lacks {missing} of {len(events)} samples of the check-ins that the database dropped.")
    return True


def _held_numbers(connection: sa.Connection, ledger: Ledger, before: float, followed_only: bool) -> np.ndarray:
    wanted = [EVENTS.c.type == CheckIn.type, EVENTS.c.number <= ledger.position, EVENTS.c.recorded < before]
    query = EVENTS.select().where(*wanted, *([EVENTS.c.followed] if followed_only else [])).order_by(EVENTS.c.number)
    held, last = array("q"), 0
    while rows := connection.execute(query.where(EVENTS.c.number > last).limit(PAGE)).all():
        for row in rows:
            if (fitted_row := ledger.row_of(event_of(row[1:]).key)) is not None and fitted_row >= 0:
                held.append(row.number)
        last = rows[-1].number
    return np.array(held, np.int64)
