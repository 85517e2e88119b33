"""Checking a write against the region that it concerns. The log then takes it to all the others that need it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from placewalk.errors import InputError
from placewalk.live.events import Event
from placewalk.live.writes.base import Commit, Receipt, Write
from placewalk.live.writes.people import EraseUser
from placewalk.live.writes.removals import RemoveCheckIn
from placewalk.live.writes.venues import NewVenue, VenueReceipt
from placewalk.regions.router import Router


def perform(router: Router, write: type[Write], rows: Sequence[Any], store: Commit | None) -> Any:
    """Commits writes of one type, and returns the type's answer. Only one thread may do so at a time.

    Args:
        router: The folder's regions.
        write: The type.
        rows: Mappings of its fields.
        store: Makes events durable, and adds them to the router's log. Without it they go straight to the log.
    """
    if store and write in (EraseUser, RemoveCheckIn):
        store([])  # Another replica may have recorded a check-in in another region a moment ago.
    if len(rows) > 1:  # A bad row must fail them all, and no check depends on the region.
        write.events(rows, router.latest().model.live)
    forms: list[Any] = [write.of(row) for row in rows]
    if write is EraseUser:
        return _erase(router, forms[0], store)
    groups: defaultdict[int, list[Write]] = defaultdict(list)
    for form in forms:
        groups[_region_of(router, form)].append(form)
    groups = groups or defaultdict(list, {router.busiest: []})
    return _combined([_perform_in(router, number, write, group, store) for number, group in groups.items()])


def _perform_in(router: Router, number: int, write: type[Write], rows: Sequence[Write], store: Commit | None) -> Any:
    region = router.region(number)

    def commit(events: Sequence[Event]) -> int:
        with region.lock:
            if store is None:
                router.log.extend(events)
                return region.catch_up()
            count = store(events)
            region.catch_up()
            return count

    return write.perform(rows, region.model.live, commit)


def _region_of(router: Router, form: Any) -> int:
    venue, user, lat = (getattr(form, name, None) for name in ("venue", "user", "lat"))
    known = None if venue is None else router.log.region_of(venue)
    placed = None if lat is None else router.layout.region_at(lat, form.lon)
    if isinstance(form, NewVenue) and known is not None and known != placed:
        live = router.region(known).model.live
        if live.may_see(-1, live.catalogue.find(form.venue)):
            raise InputError(f"The venue {venue!r:.80} cannot move to another region. Close it, and add a new one.")
        if not router.index.venues.find(form.venue):
            known = placed  # Only a check-in had placed it.
    if isinstance(form, RemoveCheckIn) and venue is None:
        for number in dict.fromkeys(router.log.regions_of(form.user)):
            if form.event(router.region(number).model.live, 0.0).venue is not None:
                return number
    own = () if user is None else router.log.regions_of(user)
    return next(number for number in (known, placed, *own, router.busiest) if number is not None)


def _erase(router: Router, form: EraseUser, store: Commit | None) -> None:
    """Asks each of the person's regions for their latest time and their homes, and commits one erasure for all."""
    events: list[Event] = []

    def collect(found: Sequence[Event]) -> int:
        events.extend(found)
        return len(found)

    for number in dict.fromkeys([*router.log.regions_of(form.user)] or [router.busiest]):
        EraseUser.perform([form], router.region(number).model.live, collect)
    erasures = [event for event in events if event.type == EraseUser.type]
    erasure = erasures[-1]._replace(time=max(event.time for event in erasures))
    markers = {event.venue: event for event in events if event.type != EraseUser.type}
    (store or router.log.extend)([erasure, *markers.values()])


def _combined(answers: list[Any]) -> Any:
    if isinstance(answers[0], Receipt):
        recorded, duplicates, unknown = zip(*answers, strict=True)
        return Receipt(sum(recorded), sum(duplicates), sorted({venue for venues in unknown for venue in venues}))
    if isinstance(answers[0], VenueReceipt):
        hidden = [venue for answer in answers for venue in answer.hidden]
        return VenueReceipt(not hidden, hidden)
    return answers[0]
