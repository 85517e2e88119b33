"""Writes notes and progress to standard error. Results go to standard output."""

import io
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

from placewalk.terminal import printable

if TYPE_CHECKING:
    from rich.progress import Progress


def note(message: str) -> None:
    """Writes a message to standard error, with any control characters spelt out."""
    print(*map(printable, message.split("\n")), sep="\n", file=sys.stderr)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        """Writes the record as a note."""
        note(self.format(record))


@contextmanager
def showing_notes() -> Iterator[None]:
    """Shows the library's log as notes, and has any character that the terminal lacks written as an escape."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    log, handler = logging.getLogger("placewalk"), _Notes()
    level = log.level
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


@contextmanager
def progress_bars(label: str, total: int) -> Iterator[Callable[[int], object]]:
    """Draws a bar on a terminal, as a `placewalk.parallel.context.Progress`. Bars may nest, and vanish when done."""
    if not sys.stderr.isatty():
        yield lambda steps: None
        return
    bars = _bars()
    task = bars.add_task(printable(label), total=total)
    bars.start()
    try:
        yield lambda steps: bars.advance(task, steps)
    finally:
        bars.remove_task(task)
        if not bars.tasks:
            bars.stop()


@cache
def _bars() -> "Progress":
    from rich.console import Console
    from rich.progress import Progress, TextColumn

    columns = (TextColumn("{task.description}", markup=False), *Progress.get_default_columns()[1:])
    return Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
