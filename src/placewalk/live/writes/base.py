"""What a type of write declares."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, ClassVar, NamedTuple

from pydantic import Field

from placewalk.errors import InputError
from placewalk.live.events import CLOCK_ERROR_S, Event, now
from placewalk.live.overlay import Overlay
from placewalk.live.schemas import Schema
from placewalk.query.inputs import seconds_of

Commit = Callable[[Sequence[Event]], int]  # It makes events count, and returns how many were no retry.


class Receipt(NamedTuple):
    """Says what became of some check-ins, or of some feedback."""

    recorded: int
    duplicates: Annotated[int, Field(description="Retries, which count no second time, and what an erasure covers")]
    unknown_venues: Annotated[list[str], Field(description="Unknown, or private to others: writes there wait")]


class Write(Schema):
    """Declares a type of write. The subclass's docstring is its entry in the service's reference.

    A new type is a subclass, listed in `live.writes.replay`. The database and the service need no change for it.
    """

    type: ClassVar[str]  # The log stores this name, so it never changes.
    route: ClassVar[str | None] = None  # such as "DELETE /v1/users/{user}"
    noun: ClassVar[str | None] = None  # what one is called in a batch; a type with none takes no batch
    is_dated: ClassVar[bool] = False  # Its time may lie before an erasure, which then drops it.
    withdraws: ClassVar[bool] = False  # It can take something out of sight, so `open_model` must honour it too.

    def event(self, live: Overlay, present: float) -> Event:
        """Returns the write's record for the log. By default it holds the fields of the same names."""
        return Event(self.type, present, **vars(self), recorded=present)

    @classmethod
    def apply(cls, live: Overlay, event: Event) -> None:
        """Changes the overlay. Queries and a refit both read the result, so this is all that the write means."""
        raise NotImplementedError

    @classmethod
    def perform(cls, rows: Sequence[Any], live: Overlay, commit: Commit) -> Any:
        """Commits writes of this type, given as mappings, and returns the caller's answer. By default there is none."""
        commit(cls.events(rows, live))

    @classmethod
    def events(cls, rows: Sequence[Any], live: Overlay) -> list[Event]:
        """Checks writes of this type, and returns their events. An error says which of several was bad."""
        events, present = [], now()
        for number, row in enumerate(rows):
            try:
                events.append(cls.of(row).event(live, present))
            except InputError as error:
                place = f"{cls.noun} {number} (counting from 0): " if len(rows) > 1 else ""
                raise InputError(f"{place}{error}") from None
        return events


def past_seconds(time: str, live: Overlay, present: float) -> float:
    """Returns a write's own time in seconds since 1970, or raises an InputError if it cannot be true."""
    seconds = seconds_of(time, live.dataset.timezone)
    if not 0 <= seconds <= present + CLOCK_ERROR_S:
        raise InputError(f"A write cannot be dated {time}. Give a time between 1970 and now.")
    return seconds


def receipt_for(events: Sequence[Event], live: Overlay, commit: Commit) -> Receipt:
    """Commits events that each name a user and a venue. A stranger's private venue is answered as an unknown one."""
    find_user, find_venue = live.people.find, live.catalogue.find
    with live.lock:
        unknown = {event.venue for event in events if not live.may_see(find_user(event.user), find_venue(event.venue))}
    recorded = commit(events)
    return Receipt(recorded, len(events) - recorded, sorted(unknown))
