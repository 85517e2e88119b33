"""The forms in which callers give a write, in Python and over HTTP alike."""

from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, model_validator

from placewalk.errors import InputError, validating
from placewalk.live.events import Event, EventType
from placewalk.query.inputs import id_text, seconds_of

LONGEST_TEXT = 256
_CLOCK_ERROR_S = 86_400

# PostgreSQL cannot store NUL, nor index a long text.
_STORABLE = StringConstraints(min_length=1, max_length=LONGEST_TEXT, pattern=r"^[^\x00]*$")
Text = Annotated[str, _STORABLE]
IdText = Annotated[str, _STORABLE, BeforeValidator(id_text)]
Latitude = Annotated[float, Field(ge=-90, le=90)]
Longitude = Annotated[float, Field(ge=-180, le=180)]


def whole_position(form: Any) -> Any:
    if (form.lat is None) != (form.lon is None):
        raise ValueError("give both lat and lon, or neither")
    return form


class Schema(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def of(cls, fields: Mapping[str, Any] | Self) -> Self:
        if isinstance(fields, cls):
            return fields
        if not isinstance(fields, Mapping):
            raise InputError(f"Give a mapping with the fields {', '.join(cls.model_fields)}, not {fields!r:.80}.")
        with validating("field", cls.model_fields):
            return cls.model_validate(fields)


class CheckIn(Schema):
    user: IdText
    venue: IdText
    id: IdText | None = Field(None, description="A user's check-ins with the same id count once")
    time: Annotated[str | None, BeforeValidator(lambda t: t.isoformat() if isinstance(t, datetime) else t)] = Field(
        None, description="ISO 8601; now if absent"
    )
    lat: Latitude | None = Field(None, description="With `lon`, places a venue that is not known yet")
    lon: Longitude | None = None

    _whole_position = model_validator(mode="after")(whole_position)

    def write(self, timezone: str | None, present: float) -> Event:
        time, identity = present, self.id
        if self.time is not None:
            time = seconds_of(self.time, timezone)
            if not 0 <= time <= present + _CLOCK_ERROR_S:
                raise InputError(f"A check-in cannot be dated {self.time}. Give a time between 1970 and now.")
            identity = identity or f"{self.venue}@{time}"  # as `load` does, count identical rows once
        return Event(EventType.CHECK_IN, time, self.user, self.venue, self.lat, self.lon, id=identity)


class Friendship(Schema):
    user: IdText
    friend: IdText

    @model_validator(mode="after")
    def _two_people(self) -> Self:
        if self.user == self.friend:
            raise ValueError("a friendship needs two different people")
        return self


class NewVenue(Schema):
    venue: IdText
    lat: Latitude
    lon: Longitude
    name: Text | None = None
    category: Text | None = Field(None, description="A path such as Food:Bakery")
    public: bool | None = Field(None, description="If absent, public only with a category that is not a home")


class OneUser(Schema):
    user: IdText


class OneVenue(Schema):
    venue: IdText
