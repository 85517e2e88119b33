"""Matching new check-ins and saves with the lists that led to them."""

from placewalk.live.events import Event
from placewalk.live.writes.checkins import CheckIn
from placewalk.live.writes.feedback import GiveFeedback
from placewalk.service.manager import ModelManager
from placewalk.storage.jobs import JobStore
from placewalk.storage.lists import ListStore, Outcome

_JOB = "outcomes"


class OutcomeTracker:
    """Reads the log from where it last stopped, and expires old lists. Replicas that repeat its work do no harm."""

    def __init__(self, manager: ModelManager) -> None:
        self._manager, self._lists, self._jobs = manager, ListStore(manager.store), JobStore(manager.store)
        self._settled = 0

    def step(self) -> None:
        """Credits the writes that were known a step ago, by when every worker has stored the lists before them."""
        self._lists.expire()
        if not self._manager.policy.keep_lists_s:
            return
        self._manager.lists.flush()  # This worker's own lists then never depend on that timing.
        store = self._manager.store
        settled, self._settled = self._settled, self._manager.version.last
        saved = self._jobs.state(_JOB)
        position = max(saved or 0, store.dropped_through())
        while position < settled and not self._lists.is_empty():
            batch = store.read(position)
            self._lists.credit([outcome for event in batch.writes if (outcome := _outcome_of(event))])
            position = batch.last if batch.writes else settled
        if settled > (saved or 0):
            # Writes beyond `settled` are read again, in case their lists were stored late.
            self._jobs.save(_JOB, settled)


def _outcome_of(event: Event) -> Outcome | None:
    is_save = event.type == GiveFeedback.type and (event.details or {}).get("kind") == "save"
    if is_save or event.type == CheckIn.type:
        return Outcome(event.user, event.venue, event.time, is_save)
    return None
