"""Recording a check-in."""

import secrets
from collections.abc import Sequence
from typing import Any

from pydantic import Field, model_validator

from placewalk.live.access import comes_later
from placewalk.live.checkins import LATER
from placewalk.live.events import Event, digest
from placewalk.live.overlay import Overlay
from placewalk.live.schemas import IdText, Latitude, Longitude, TimeText, example, real_position
from placewalk.live.writes.base import Commit, Receipt, Write, past_seconds, receipt_for

REMOVAL = "remove_check_in"


def natural_id_of(venue_id: str, time: float) -> str:
    """Returns the id of a dated check-in that was given none, so that identical ones count once, as in `load`."""
    return f"{venue_id}@{time}"


def removal_key(user_id: str, natural_id: str) -> int:
    """Returns the key which says that the person's check-in at one venue and time was removed."""
    return digest(REMOVAL, user_id, natural_id)


class CheckIn(Write):
    """Records one check-in, or all or none of an array. Give each an `id`, and it is safe to send again."""

    type, route, noun, is_dated = "check_in", "POST /v1/checkins", "Check-in", True
    model_config = example(user="u0001", venue="v0002", id="order-81")

    user: IdText
    venue: IdText
    id: IdText | None = Field(None, description="A user's check-ins with the same id count once")
    time: TimeText | None = Field(None, description="ISO 8601; now if absent")
    lat: Latitude | None = Field(None, description="With `lon`, where the person stood")
    lon: Longitude | None = None

    _real_position = model_validator(mode="after")(real_position)

    def event(self, live: Overlay, present: float) -> Event:
        """Returns the event, which always has an id, so that no model can count it twice."""
        if self.time is None:
            time, identity = present, self.id or secrets.token_urlsafe(9)
        else:
            time = past_seconds(self.time, live, present)
            identity = self.id or natural_id_of(self.venue, time)
        # The log notes this, since an erasure may delete the check-in that was first.
        details = {LATER: True} if comes_later(live, self.user, self.venue) else None
        return Event(self.type, time, self.user, self.venue, self.lat, self.lon, None, identity, details, present)

    @classmethod
    def apply(cls, live: Overlay, event: Event) -> None:
        """Adds the check-in, unless one at that venue and very time was removed."""
        if event.time != event.recorded:  # No removal can have named a time that placewalk itself has just given.
            natural_id = natural_id_of(event.venue, event.time)
            if event.id != natural_id and live.has_seen(event.user, removal_key(event.user, natural_id)):
                return
        live.add_checkin(event)

    @classmethod
    def perform(cls, rows: Sequence[Any], live: Overlay, commit: Commit) -> Receipt:
        """Commits check-ins, and returns their receipt."""
        return receipt_for(cls.events(rows, live), live, commit)
