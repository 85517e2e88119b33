"""The one error that bad input raises, and the wording that its messages share."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from importlib.util import find_spec


class InputError(ValueError):
    """Says that input cannot be used. The message names the cause and the cure."""


def suggest(name: str, known: Iterable[str]) -> str:
    """Returns a sentence that offers the closest known name, or else all of them.

    >>> suggest("tlrow", ["tlorw", "nearby"])
    "Did you mean 'tlorw'?"
    """
    known = list(known)
    if close := get_close_matches(name.casefold(), known, n=1):
        return f"Did you mean {close[0]!r}?"
    if not known:
        return "There are none to choose from."
    return f"Choose from: {', '.join(known[:40])}{', …' if len(known) > 40 else '.'}"


def require_extra(extra: str, module: str, feature: str) -> None:
    """Raises an InputError that says how to install an extra, unless its `module` is installed."""
    if find_spec(module) is None:
        raise InputError(f'{feature} needs the extra "{extra}". In a clone of placewalk, run: pip install ".[{extra}]"')


@contextmanager
def validating(noun: str, known: Iterable[str]) -> Iterator[None]:
    """Turns a pydantic failure into an InputError about a `noun`, such as "parameter"."""
    from pydantic import ValidationError

    try:
        yield
    except ValidationError as failure:
        problem = failure.errors()[0]
        name = str(problem["loc"][0]) if problem["loc"] else ""
        if problem["type"] == "extra_forbidden":
            raise InputError(f"There is no {noun} {name!r}. {suggest(name, known)}") from None
        cause = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        subject = f"The {noun} {name} cannot be {problem['input']!r:.80}" if name else f"Bad {noun}s"
        raise InputError(f"{subject}: {cause}.") from None
