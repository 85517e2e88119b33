"""The types of write that this release knows, and the one way in which their events change a model."""

from collections.abc import Iterable

from placewalk.live.events import Event, UnknownEventType
from placewalk.live.overlay import Overlay
from placewalk.live.writes.base import Write
from placewalk.live.writes.checkins import CheckIn
from placewalk.live.writes.feedback import GiveFeedback, RemoveFeedback
from placewalk.live.writes.people import EraseUser, ForgetVenue, Friendship, RemoveFriendship
from placewalk.live.writes.removals import RemoveCheckIn
from placewalk.live.writes.venues import CloseVenue, NewVenue

WRITE_TYPES: dict[str, type[Write]] = {
    write.type: write
    for write in (
        CheckIn,
        RemoveCheckIn,
        GiveFeedback,
        RemoveFeedback,
        Friendship,
        RemoveFriendship,
        NewVenue,
        CloseVenue,
        EraseUser,
        ForgetVenue,
    )
}


def write_type(event: Event) -> type[Write]:
    """Returns the class that declares the event's type, or raises UnknownEventType."""
    if event.type not in WRITE_TYPES:
        raise UnknownEventType(
            f"The log holds a write of the type {event.type!r:.80}, which a newer release recorded: upgrade placewalk."
        )
    return WRITE_TYPES[event.type]


def replay(live: Overlay, events: Iterable[Event]) -> int:
    """Applies events in order, and returns how many were neither retries nor covered by an erasure."""
    count = 0
    with live.lock:
        for event in events:
            write = write_type(event)
            if write.is_dated and (erasure := live.people.erasure_of(event.user)) and erasure.covers(event):
                continue
            if (key := event.key) and live.has_seen(event.user, key):
                continue
            write.apply(live, event)
            if key:
                live.note_key(event.user, key)
            live.is_changed = True
            count += 1
    return count
