"""Text as words, whatever its letter case, accents, punctuation and plurals."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from functools import lru_cache
from importlib.resources import files
from typing import Any, Generic, TypeVar

from anyascii import anyascii

Words = tuple[str, ...]
Meaning = TypeVar("Meaning")

_WORD = re.compile(r"[a-z0-9]+")
_ENDINGS = [(re.compile(ending), singular) for ending, singular in (
    (r"(?<=..)ies$|(?<=..)ie$", "y"),  # "Movie" and "movies" must meet, as "bakery" and "bakeries" do.
    (r"(?<=ch|sh|ss|us)es?$|(?<=x)es$", ""),
    (r"(?<=.[^su])s$", ""),
)]  # fmt: skip


def shipped_list(name: str) -> dict[str, Any]:
    """Returns the contents of one of this folder's TOML files."""
    return tomllib.loads((files(__package__) / f"{name}.toml").read_text("utf-8"))


def words_of(text: str) -> Words:
    """Returns the text's words, each reduced to a stem that its singular and plural share.

    >>> words_of("Women's Cafés & ice_cream Bakeries")
    ('women', 'cafe', 'ice', 'cream', 'bakery')
    """
    return tuple(map(_stem, _WORD.findall(anyascii(text).lower().replace("'", ""))))


@lru_cache(maxsize=1 << 16)
def _stem(word: str) -> str:
    for ending, singular in _ENDINGS:
        stem, found = ending.subn(singular, word)
        if found:
            return stem
    return word


def contains(words: Words, phrase: Words) -> bool:
    """Returns whether the phrase occurs among the words, whole and in order."""
    return any(words[start : start + len(phrase)] == phrase for start in range(len(words) - len(phrase) + 1))


class Phrases(Generic[Meaning]):
    """Finds known phrases in a text, each with its meaning.

    >>> list(Phrases([("bar", "drink"), ("juice bar", "juice")]).find(words_of("Bar & Juice Bars")))
    ['juice', 'drink']
    """

    def __init__(self, entries: Iterable[tuple[str, Meaning]]) -> None:
        self.meanings = {words_of(phrase): meaning for phrase, meaning in entries}
        self._longest = max(map(len, self.meanings), default=0)
        self._last_words = {phrase[-1] for phrase in self.meanings if phrase}

    def find(self, words: Words) -> Iterator[Meaning]:
        """Yields meanings from the last phrase to the first. A longer phrase hides the shorter ones inside it."""
        stop = len(words)
        while stop:
            starts = range(max(stop - self._longest, 0), stop) if words[stop - 1] in self._last_words else ()
            start = next((start for start in starts if words[start:stop] in self.meanings), None)
            if start is None:
                stop -= 1
            else:
                yield self.meanings[words[start:stop]]
                stop = start
