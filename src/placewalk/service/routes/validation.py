"""Bodies that are one object or an array of them, and the wording of a bad one."""

from typing import Annotated, Any

from fastapi import Body
from fastapi.exceptions import RequestValidationError
from pydantic import Discriminator, Field, PlainValidator, Tag

_ONE, _MANY = "(one)", "(many)"


def one_or_many(form: Any, most: int) -> Any:
    """Returns the type of a body that is one `form` or an array of them. An error speaks only of what was sent."""
    either = Annotated[form, Tag(_ONE)] | Annotated[list[form], Field(max_length=most), Tag(_MANY)]
    return Annotated[either, Discriminator(lambda body: _MANY if isinstance(body, list) else _ONE), Body()]


def checked_later(form: Any) -> Any:
    """Returns a type that is documented as `form`, but is checked later in a thread, where it holds up no query."""

    def an_object(given: Any) -> dict[str, Any]:
        if not isinstance(given, dict):
            raise ValueError("it should be an object")
        return given

    return Annotated[Any, PlainValidator(an_object, json_schema_input_type=form)]


def describe(failure: RequestValidationError) -> str:
    """Returns one sentence on the first thing that is wrong with a request."""
    error = failure.errors()[0]
    if error["type"] == "json_invalid" or isinstance(error.get("input"), bytes):
        return "Cannot read the body. Send JSON, with the header Content-Type: application/json."
    source, *steps = (step for step in error["loc"] if step not in (_ONE, _MANY))
    path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)
    return f"Bad {source}{path:.80}: {error['msg'].removeprefix('Value error, ')}."
