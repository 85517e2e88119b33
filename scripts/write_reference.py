"""Writes docs/reference.md from the docstrings of the public Python interface.

    python scripts/write_reference.py

The page covers every name that `placewalk` exports, and the classes that those return. It reads the imported objects,
since some docstrings are completed at import.
"""

import ast
import inspect
import re
import textwrap
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel

import placewalk
from placewalk.data.loading import read
from placewalk.evaluation.config import EvaluationConfig
from placewalk.methods.base import State
from placewalk.query.block import Query
from placewalk.query.options import Options

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
# Users meet these as arguments or keywords, so no export or return type leads to them.
ALSO_DOCUMENTED = (read, Options, EvaluationConfig, State, Query)
# The other layers call these, so they have no underscore, but they are not for users.
INTERNAL = (
    "Model.commit",
    "Model.perform",
    "Model.planner",
    "RegionalModel.commit",
    "RegionalModel.perform",
    "RegionalModel.live",
    "EvaluationConfig.*",
)

INTRODUCTION = """\
# Python reference

<!-- Do not edit this page. Change the docstrings, and run `python scripts/write_reference.py`. -->

This page is generated from the docstrings, so `help()` gives the same text. The [tutorial](tutorial.md) and the
[recipes](recipes.md) have examples.

The names that begin with `placewalk.` come from `import placewalk`, and `read` is in `placewalk.data.loading`. The
other classes are results or arguments, which you do not create yourself.

In the signatures, an `Id` is a string or an integer, a `Position` is a pair of latitude and longitude, and `pl` is
polars. A `Progress` is a function that draws a progress bar. placewalk uses it as in
`with progress(label, total) as advance`, and then calls `advance(steps)`.
"""

_SECTION = re.compile(r"^(Args|Returns|Raises|Attributes):\n((?:    .*\n?)+)", re.MULTILINE)
_ENTRY = re.compile(r"^([*\w]+): ", re.MULTILINE)
_HEADINGS = {"Args": "Argument", "Attributes": "Attribute"}


def reference() -> str:
    """Returns the text of the page."""
    exported = [getattr(placewalk, name) for name in placewalk.__all__]
    documented = _with_results([*exported, *ALSO_DOCUMENTED])
    documented.sort(key=lambda thing: (thing not in exported, inspect.isclass(thing), thing.__name__))
    titles = ["placewalk." * (thing in exported) + thing.__name__ for thing in documented]
    contents = [
        (f"[`{title}`](#{title.replace('.', '').lower()})", _docstring(thing).partition("\n")[0])
        for thing, title in zip(documented, titles, strict=True)
    ]
    parts = [INTRODUCTION, _table(("Name", "Summary"), contents)]
    for thing, title in zip(documented, titles, strict=True):
        parts += [f"## `{title}`", *(_class(thing) if inspect.isclass(thing) else _function(thing))]
    return "\n\n".join(part.strip() for part in parts if part.strip()) + "\n"


def _with_results(things: list[Any]) -> list[Any]:
    """Adds placewalk's classes that are returned by a function whose docstring has a section on what it returns."""
    found = list(things)
    for thing in found:  # The loop also reaches what it appends.
        for function in _members(thing).values() if inspect.isclass(thing) else [thing]:
            if inspect.isfunction(function) and "Returns:" in _docstring(function):
                returned = inspect.signature(function).return_annotation
                found += [each for each in (returned, *get_args(returned)) if _is_ours(each) and each not in found]
    return found


def _is_ours(kind: Any) -> bool:
    return inspect.isclass(kind) and kind.__module__.startswith("placewalk.")


def _members(kind: type) -> dict[str, Any]:
    """Returns a class's public methods and properties by name, with those that it inherits from placewalk's classes."""
    members = {name: value for base in reversed(kind.__mro__) if _is_ours(base) for name, value in vars(base).items()}
    return {
        name: value
        for name, value in sorted(members.items())
        if inspect.isfunction(value) or isinstance(value, property | cached_property)
        if not name.startswith("_") and not any(fnmatchcase(f"{kind.__name__}.{name}", each) for each in INTERNAL)
    }


def _class(kind: type) -> Iterator[str]:
    members = _members(kind)
    properties = [(f"`{name}`", _docstring(value)) for name, value in members.items() if not inspect.isfunction(value)]
    yield _markdown(_docstring(kind))
    yield _fields(kind)
    yield _table(("Property", "Meaning"), properties)
    for name, value in members.items():
        if inspect.isfunction(value):
            yield f"### `{kind.__name__}.{name}`"
            yield from _function(value)


def _fields(kind: type) -> str:
    """Returns a table of the fields of a pydantic model or a named tuple."""
    if issubclass(kind, BaseModel):
        rows = [
            (f"`{name}`", "" if field.is_required() else f"`{field.default!r}`", field.description or "")
            for name, field in kind.model_fields.items()
        ]
        return _table(("Field", "Default", "Meaning"), rows)
    meanings = {name: _meaning(kind, name) for name in getattr(kind, "_fields", ())}
    if meanings and not any(meanings.values()):
        return f"Its fields are {', '.join(f'`{name}`' for name in meanings)}."
    return _table(("Field", "Meaning"), [(f"`{name}`", meaning) for name, meaning in meanings.items()])


def _meaning(kind: type, field: str) -> str:
    """Returns the description in a field's annotation, or else the comment at the end of its line."""
    for note in getattr(kind.__annotations__[field], "__metadata__", ()):
        return note.description
    comment = re.search(rf"^    {field}: .*  # (.)(.*)", inspect.getsource(kind), re.MULTILINE)
    return comment[1].upper() + comment[2] if comment else ""


def _function(function: Callable) -> Iterator[str]:
    yield f"```py\n{_signature(function)}\n```"
    yield _markdown(_docstring(function))


def _signature(function: Callable) -> str:
    """Returns the signature with its types as the source has them, since their printed form varies with Python."""
    node = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    assert isinstance(node, ast.FunctionDef)
    types = {arg.arg: arg.annotation for arg in ast.walk(node.args) if isinstance(arg, ast.arg)}
    parameters = [
        each.replace(annotation=_Source(ast.unparse(annotation)), default=_default(each.default))
        for each in inspect.signature(function).parameters.values()
        if (annotation := types[each.name])  # Only `self` has none.
    ]
    listed = str(inspect.Signature(parameters))
    returned = f" -> {ast.unparse(node.returns)}" if node.returns else ""
    lines = [function.__name__]
    for piece in re.split(r"(?<=, )(?=\*|\w+: )", listed + returned):
        if len(lines[-1] + piece) > 100:
            lines.append("    ")
        lines[-1] += piece
    return "\n".join(line.rstrip() for line in lines)


class _Source(str):
    """Prints in a signature without quotation marks."""

    __repr__ = str.__str__


def _default(value: Any) -> Any:
    return _Source(value.__name__) if inspect.isfunction(value) else value


def _docstring(thing: Any) -> str:
    if thing is Options:  # It is made from the declared parts of a query, and so has no docstring.
        return "Holds the options of a query, which are keywords of `Model.recommend` and keys of a model's `defaults`."
    return inspect.cleandoc(thing.__doc__)


def _markdown(docstring: str) -> str:
    """Turns the sections of a docstring in Google's style into tables and paragraphs."""
    return _SECTION.sub(lambda found: _section(found[1], textwrap.dedent(found[2])) + "\n", docstring)


def _section(name: str, body: str) -> str:
    if name == "Returns":
        return f"**Returns:** {_one_line(body)}"
    _, *pieces = _ENTRY.split(body)
    entries = [(f"`{key}`", text) for key, text in zip(pieces[::2], pieces[1::2], strict=True)]
    if name == "Raises":
        return "\n\n".join(f"**Raises** {error}: {_one_line(text)}" for error, text in entries)
    return _table((_HEADINGS[name], "Meaning"), entries)


def _table(headings: tuple[str, ...], rows: list[Any]) -> str:
    lines = [" | ".join(_one_line(cell).replace("|", r"\|") for cell in row) for row in [headings, *rows]]
    lines.insert(1, " | ".join(["---"] * len(headings)))
    return "\n".join(f"| {line} |" for line in lines) if rows else ""


def _one_line(text: str) -> str:
    return " ".join(text.split())


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
