"""Giving feedback on a venue, and taking it back."""

import math
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field, field_validator

from placewalk.data.feedback import FEEDBACK_KINDS, check_feedback
from placewalk.live.events import Event, UnknownEventType
from placewalk.live.feedback import Opinion, Subject
from placewalk.live.overlay import Overlay
from placewalk.live.schemas import IdText, TimeText, example
from placewalk.live.writes.base import Commit, Receipt, Write, past_seconds, receipt_for

Kind: Any = Literal[tuple(FEEDBACK_KINDS)]


class GiveFeedback(Write):
    """Records feedback, or all or none of an array. It replaces the person's earlier feedback of that kind there."""

    type, route, noun, is_dated = "feedback", "POST /v1/feedback", "Feedback", True
    model_config = example(user="u0001", venue="v0002", kind="rating", value=4)

    user: IdText
    venue: IdText
    kind: Kind
    value: float | None = Field(None, description="From 1 to 5, for a rating only")
    id: IdText | None = Field(None, description="A user's feedback of one kind with the same id counts once")
    time: TimeText | None = Field(None, description="ISO 8601; now if absent")

    @field_validator("value", mode="before")
    @classmethod
    def _no_truth_value(cls, value: Any) -> Any:
        """Refuses true, which would count as 1, the worst rating."""
        if isinstance(value, bool):
            raise ValueError("it should be a number")
        return value

    def event(self, live: Overlay, present: float) -> Event:
        """Returns the event. Dated feedback with no id is known by its contents, so that a retry counts once."""
        check_feedback(self.kind, self.value)
        time, identity = present, self.id
        if self.time is not None:
            time = past_seconds(self.time, live, present)
            identity = identity or f"{self.venue}@{time}:{self.value}"
        # One order may give both a like and a rating, under the order's id.
        identity = identity and f"{self.kind}:{identity}"
        details = {"kind": self.kind, "value": self.value}
        return Event(self.type, time, self.user, self.venue, id=identity, details=details, recorded=present)

    @classmethod
    def apply(cls, live: Overlay, event: Event) -> None:
        """Keeps the feedback unless later feedback is known. An undated row is as late as the fit."""
        assert event.details is not None
        user, subject = live.people.enrol(event.user), _subject(event)
        known = live.feedback.get(user, subject)
        if known and math.isnan(known.time):
            is_outdated = event.recorded < live.ledger.fitted_at
        else:
            # Feedback from a clock that runs ahead must not outrank what the person says next.
            is_outdated = bool(known and event.time < known.time <= max(event.recorded, live.ledger.fitted_at))
        if not is_outdated:
            live.feedback.set(user, subject, Opinion(event.details["value"], event.time))

    @classmethod
    def perform(cls, rows: Sequence[Any], live: Overlay, commit: Commit) -> Receipt:
        """Commits feedback, and returns its receipt."""
        return receipt_for(cls.events(rows, live), live, commit)


class RemoveFeedback(Write):
    """Removes a person's feedback of one kind on a venue, recorded or fitted."""

    type, route = "remove_feedback", "DELETE /v1/feedback"

    user: IdText
    venue: IdText
    kind: Kind

    def event(self, live: Overlay, present: float) -> Event:
        """Returns the event."""
        return Event(self.type, present, self.user, self.venue, details={"kind": self.kind}, recorded=present)

    @classmethod
    def apply(cls, live: Overlay, event: Event) -> None:
        """Removes the feedback, unless the app's own table says that it was given again later."""
        user, subject = live.people.find(event.user), _subject(event)
        known = live.feedback.get(user, subject)
        if known and not event.time < known.time <= live.ledger.fitted_at:
            live.feedback.set(user, subject, None)


def _subject(event: Event) -> Subject:
    kind = (event.details or {}).get("kind")
    if kind not in FEEDBACK_KINDS:
        raise UnknownEventType(f"The log holds feedback of the kind {kind!r:.80}, from a newer release: upgrade.")
    return event.venue, kind
