"""Makes users' text safe and tidy on a terminal."""

import re
from collections.abc import Container, Iterator, Sequence

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    r"""Returns a text with the characters that would steer a terminal spelt out.

    >>> print(printable("a\x1b[2Jb"))
    a\x1b[2Jb
    """
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def aligned(rows: Sequence[Sequence[str]], right: Container[int] = ()) -> Iterator[str]:
    """Yields the lines of a table, with the columns numbered in `right` aligned right. Nothing is cut or wrapped.

    >>> list(aligned([("k", "name"), ("10", "a")], right={0}))
    [' k  name', '10  a']
    """
    from rich.cells import cell_len

    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        padded = ((cell, " " * (width - cell_len(cell))) for cell, width in zip(row, widths, strict=True))
        yield "  ".join(gap + cell if i in right else cell + gap for i, (cell, gap) in enumerate(padded)).rstrip()
