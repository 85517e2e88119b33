"""Adding a venue, changing its details, and closing it."""

import json
import logging
from collections.abc import Callable, Sequence
from typing import Annotated, Any, NamedTuple

from pydantic import Field, JsonValue, ValidationInfo, field_validator, model_validator

from placewalk.data.hours import LONGEST_TEXT, is_readable
from placewalk.data.loading.categories import category_text
from placewalk.data.loading.venues.attributes import attribute_value
from placewalk.data.loading.venues.hours import hours_text
from placewalk.live.catalogue import Details, privacy_class_of
from placewalk.live.events import Event
from placewalk.live.overlay import Overlay
from placewalk.live.schemas import IdText, Latitude, Longitude, Text, example, real_position
from placewalk.live.writes.base import Commit, Write
from placewalk.query.eligibility import PRIVATE

log = logging.getLogger("placewalk")

LONGEST_ATTRIBUTES = 4096  # characters of JSON
_ANY_NUMBER_OF_VISITORS = 2**31
_REPLACES = "replaces"  # In an event's details: the values that the write meant to replace.


def _attribute_values(written: Any) -> Any:
    values = attribute_value("attributes", written)
    return {name: value for name, value in values.items() if value is not None} if isinstance(values, dict) else values


_STORED_FORMS: dict[str, Callable[[Any], Any]] = {
    "name": lambda name: name,
    "category": category_text,
    "hours": hours_text,
    "attributes": _attribute_values,
}


class VenueReceipt(NamedTuple):
    """Says which of some added venues everyone can see."""

    public: Annotated[bool, Field(description="False if the privacy rule hides a venue with these details")]
    hidden: Annotated[list[str], Field(description="The ids of the venues that it hides")]


class NewVenue(Write):
    """Adds a venue, changes its details or reopens it; or all or none of an array. Details left out stay."""

    type, route, noun, withdraws = "add_venue", "POST /v1/venues", "Venue", True
    model_config = example(venue="loaf", lat=40.742, lon=-73.989, name="Loaf", category="Food:Bakery")

    venue: IdText
    lat: Latitude
    lon: Longitude
    name: Text | None = None
    category: Text | None = Field(None, description="A path such as Food:Bakery")
    public: bool | None = Field(None, description="If absent, the privacy rule decides from the other details")
    sensitive: bool | None = Field(None, description="Whether a visit says something about the visitor")
    hours: str | None = Field(None, max_length=LONGEST_TEXT, description="In OpenStreetMap's syntax")
    popularity: float | None = Field(None, ge=0, description="Any count that the app has, such as reviews")
    attributes: dict[Text, JsonValue] | None = Field(None, description="For everyone's eyes; they replace the old")

    _real_position = model_validator(mode="after")(real_position)

    @field_validator("name", "category", "hours", "attributes", mode="before")
    @classmethod
    def _as_load_reads_it(cls, value: Any, field: ValidationInfo) -> Any:
        if isinstance(value, str) and not (value := value.strip()):
            return None
        if isinstance(value, str) and len(value) > LONGEST_ATTRIBUTES:
            return value  # It is refused unread.
        try:
            return value if value is None else _STORED_FORMS[str(field.field_name)](value)
        except RecursionError:
            raise ValueError("it is nested too deeply") from None

    @field_validator("hours")
    @classmethod
    def _readable(cls, hours: str | None) -> str | None:
        if hours is not None and not is_readable(hours):
            raise ValueError("write them as OpenStreetMap does, such as Mo-Fr 08:00-18:00; Sa 10:00-14:00")
        return hours

    @field_validator("attributes")
    @classmethod
    def _short(cls, attributes: dict | None) -> dict | None:
        if attributes and len(_json(attributes).encode()) > LONGEST_ATTRIBUTES:
            raise ValueError(f"they may take {LONGEST_ATTRIBUTES:,} bytes as JSON")
        return attributes

    def event(self, live: Overlay, present: float) -> Event:
        """Returns the event, which also notes the values that it replaces."""
        given = {name: value for name, value in vars(self).items() if value is not None and name != "venue"}
        if self.attributes is not None:
            given["attributes"] = _json(self.attributes) if self.attributes else None
        if (venue := live.catalogue.find(self.venue)) >= 0:
            old = live.catalogue.details(venue)
            given[_REPLACES] = {name: old[name] for name in given if old[name] is not None}
        lat, lon = given.pop("lat"), given.pop("lon")
        return Event(self.type, present, None, self.venue, lat, lon, details=given, recorded=present)

    @classmethod
    def apply(cls, live: Overlay, event: Event) -> None:
        """Sets the details, but for those that the app's own table has changed since the write."""
        catalogue, details = live.catalogue, dict(event.details or {})
        replaced, venue = details.pop(_REPLACES, {}), catalogue.find(event.venue)
        if event.lat is not None:
            details |= {"lat": event.lat, "lon": event.lon}
        elif venue < 0:
            catalogue.closed_ids.discard(event.venue)
            return
        if event.recorded >= live.ledger.fitted_at:
            details["closed"] = False
        elif venue >= 0:
            details = _still_valid(details, replaced, catalogue.table_details(venue), catalogue.details(venue))
        catalogue.closed_ids.discard(event.venue)
        live.set_venue(event.venue, details)

    @classmethod
    def perform(cls, rows: Sequence[Any], live: Overlay, commit: Commit) -> VenueReceipt:
        """Commits venues, and says which are hidden."""
        events, catalogue = cls.events(rows, live), live.catalogue
        commit(events)
        hidden, earlier = {}, len(live.hidden_unasked)
        for event in events:
            venue = catalogue.find(event.venue)
            # It is judged by the written details too, so that a stranger's home answers as an unknown id does.
            if catalogue.flags.item(venue) & PRIVATE and privacy_class_of(given := catalogue.given[venue]).private:
                hidden[event.venue] = True
                if given.get("public") is None:
                    live.hidden_unasked.add(venue)
        _warn_of_hidden(earlier, len(live.hidden_unasked), is_one_venue=len(events) == 1)
        return VenueReceipt(not hidden, list(hidden))


class CloseVenue(Write):
    """Closes a venue, in this model and in any that is opened later."""

    type, route, withdraws = "close_venue", "DELETE /v1/venues/{venue}", True

    venue: IdText

    @classmethod
    def apply(cls, live: Overlay, event: Event) -> None:
        """Closes the venue."""
        live.catalogue.close(event.venue)


def _warn_of_hidden(earlier: int, total: int, is_one_venue: bool) -> None:
    """Warns of the first hidden venue, and then whenever their number gains a digit, since an app may add thousands."""
    if total and (not earlier or len(str(total)) > len(str(earlier))):
        one = f"{'The' if is_one_venue else 'One'} venue may be a home, so it is"
        subject = one if total == 1 else f"{total:,} of the venues added so far may be homes, so they are"
        log.warning(f"{subject} hidden. To show a venue, add it with public set to true.")


def _json(attributes: dict) -> str:
    return json.dumps(attributes, ensure_ascii=False, allow_nan=False, separators=(",", ":"), sort_keys=True)


def _still_valid(details: Details, replaced: Details, in_table: Details, present: Details) -> dict[str, Any]:
    """Returns the details of an older write that hold against a table fitted after it.

    A detail holds where the table says nothing, or still says what the write replaced. One that guards always holds.
    """
    valid = {name for name in details if in_table[name] is None or present[name] == replaced.get(name)}
    if not {"lat", "lon"} <= valid:
        valid -= {"lat", "lon"}
    for name in details.keys() & {"public", "sensitive", "category"}:
        if any(privacy_class_of({name: details[name]}, _ANY_NUMBER_OF_VISITORS)):
            valid.add(name)
    return {name: details[name] for name in valid}
