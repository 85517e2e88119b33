"""The checked forms of a query's parts, which are made from their declarations in `parts.py`."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, create_model

from placewalk.errors import validating
from placewalk.query.parts import (
    IMPLIED,
    OPTION_NAMES,
    PARTS,
    SITUATION_NAMES,
    TYPES,
    OptionParts,
    SituationParts,
)

Function = TypeVar("Function", bound=Callable)


def _model_of(class_name: str, names: Iterable[str]) -> type[BaseModel]:
    fields: dict[str, Any] = {}
    for name in names:
        part = PARTS[name]
        rules: list[Any] = [Field(description=part.description, **part.limits)]
        rules += [BeforeValidator(partial(_read, part.read))] if part.read else []
        rules += [AfterValidator(partial(_checked, part.check))] if part.check else []
        default = part.default
        if default == {}:  # pydantic would make a deep copy of it for every query.
            default = Field(default_factory=dict, json_schema_extra={"default": {}})
        fields[name] = (Annotated[TYPES[name], *rules], default)
    config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)
    return create_model(class_name, __config__=config, __module__=__name__, **fields)


def _read(read: Callable[[Any], Any], given: Any) -> Any:
    return None if given is None else read(given)


def _checked(check: Callable[[Any], None], value: Any) -> Any:
    if value is not None:
        check(value)
    return value


if TYPE_CHECKING:

    class Situation(SituationParts, BaseModel):
        """Holds the parts that differ between the queries of a batch, apart from the position."""

    class Options(OptionParts, BaseModel):
        """Holds the parts of a query that a whole batch shares."""

        def __init__(self, **values: Any) -> None: ...

else:
    Situation, Options = _model_of("Situation", SITUATION_NAMES), _model_of("Options", OPTION_NAMES)


def options_of(defaults: Mapping[str, Any], given: Mapping[str, Any]) -> Options:
    """Returns the checked options. Those given come first, then those that they imply, then a model's `defaults`.

    None means absent, and so does blank text, which is what a cleared search box sends.

    Raises:
        InputError: An option is unknown, or has a bad value.
    """
    present = {name: value for name, value in given.items() if value is not None}
    if isinstance(text := present.get("text"), str) and not text.strip():
        del present["text"]
    values = dict(defaults)
    for name in IMPLIED.keys() & present:
        values |= IMPLIED[name]
    try:
        return Options(**values | present)
    except ValidationError:
        with validating("option", OPTION_NAMES):
            raise


def describe_options(function: Function) -> Function:
    """Writes a line for each part of a query into the function's docstring, where it says {parts}."""
    if function.__doc__:
        before, _, after = function.__doc__.partition("{parts}")
        indent = before[before.rindex("\n") :]
        function.__doc__ = before + indent.join(f"{name}: {part.description}." for name, part in PARTS.items()) + after
    return function
