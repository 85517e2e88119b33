"""The checked fields in which callers give a write, in Python and over HTTP alike."""

from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints

from placewalk.errors import InputError, validating
from placewalk.query.inputs import id_text

LONGEST_TEXT = 256

# PostgreSQL cannot store NUL, nor index a long text.
_STORABLE = StringConstraints(min_length=1, max_length=LONGEST_TEXT, pattern=r"^[^\x00]*$")
Text = Annotated[str, _STORABLE]
IdText = Annotated[str, _STORABLE, BeforeValidator(id_text)]
Latitude = Annotated[float, Field(ge=-90, le=90)]
Longitude = Annotated[float, Field(ge=-180, le=180)]
TimeText = Annotated[str, BeforeValidator(lambda time: time.isoformat() if isinstance(time, datetime) else time)]


def example(**fields: Any) -> ConfigDict:
    """Returns a schema's configuration, with the example that the service's reference offers to send."""
    return ConfigDict(json_schema_extra={"examples": [fields]})


def whole_position(form: Any) -> Any:
    """Checks that a schema with `lat` and `lon` has both or neither, and returns it."""
    if (form.lat is None) != (form.lon is None):
        raise ValueError("give both lat and lon, or neither")
    return form


def real_position(form: Any) -> Any:
    """Checks a position as `load` does, and returns the schema."""
    if form.lat == 0 and form.lon == 0:
        raise ValueError("(0, 0) is what a phone sends when it has no position; leave the position out, or mend it")
    return whole_position(form)


class Schema(BaseModel):
    """Checks its fields strictly: an unknown one is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def of(cls, fields: Mapping[str, Any] | Self) -> Self:
        """Returns the checked fields, or raises an InputError that names the bad one."""
        if isinstance(fields, cls):
            return fields
        if not isinstance(fields, Mapping):
            raise InputError(f"Give a mapping with the fields {', '.join(cls.model_fields)}, not {fields!r:.80}.")
        with validating("field", cls.model_fields):
            return cls.model_validate(fields)
