"""The terms by which venues are found: the words of their names, categories and attributes, and attribute values."""

import json
import re
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from anyascii import anyascii
from rapidfuzz.distance import OSA

from placewalk.arrays import Indices, Offsets, offsets_of
from placewalk.data.categories import kinds_of
from placewalk.data.words.phrases import words_of
from placewalk.ranking.fitted import Fitted
from placewalk.ranking.parts.base import grown

Value = str | float | bool
_WORD = re.compile("[a-z0-9]+")
_IDEOGRAPH = re.compile("[\u3400-\u9fff]")
_PRICE_SIGNS = re.compile("[$€£¥]{1,5}")
_NUMBER = re.compile(r"-?\d{1,15}(\.\d+)?", re.ASCII)
_TRUTHS = {"yes": True, "true": True, "no": False, "false": False}
_ARTICLES = {"the", "a", "an"}


def plain_words(text: str) -> list[str]:
    """Returns a text's words, without letter case, accents or punctuation. Each ideograph is a word.

    >>> plain_words("Joe’s Smørrebrød & Café"), plain_words("一蘭")
    (['joes', 'smorrebrod', 'cafe'], ['yi', 'lan'])
    """
    if not text.isascii():
        text = anyascii(_IDEOGRAPH.sub(r" \g<0> ", text))
    return _WORD.findall(text.lower().replace("'", ""))


def whole_names(words: list[str]) -> list[str]:
    """Returns a name as one word, which no space or short word can spoil, and again without any leading article.

    >>> whole_names(["the", "dead", "rabbit"]), whole_names(["the"]), whole_names([])
    (['thedeadrabbit', 'deadrabbit'], ['the'], [])
    """
    has_article = len(words) > 1 and words[0] in _ARTICLES
    return ["".join(words[start:]) for start in range(bool(words) + has_article)]


def values_of(given: Any) -> Iterator[Value]:
    """Yields an attribute's values in the form in which they are compared.

    >>> list(values_of(["Ramen;sushi", "yes", "2", "$$$", 1.5]))
    ['ramen', 'sushi', True, 2.0, 3.0, 1.5]
    """
    if isinstance(given, list | tuple):
        yield from chain.from_iterable(values_of(each) for each in given if not isinstance(each, list | tuple))
    elif isinstance(given, str):
        for text in filter(None, map(str.strip, re.split("[;,]", given.casefold()))):
            if _NUMBER.fullmatch(text) or _PRICE_SIGNS.fullmatch(text):
                yield float(text if _NUMBER.fullmatch(text) else len(text))
            else:
                yield _TRUTHS.get(text, " ".join(plain_words(text)) or text)
    elif isinstance(given, bool):
        yield given
    elif isinstance(given, int | float) and abs(given) < 1e300:
        yield float(given)


class Lexicon:
    """Maps texts to terms, and finds them by their beginning or with one slip."""

    def __init__(self, new_term: Callable[[], int]) -> None:
        self.terms: dict[str, int] = {}
        self._new_term = new_term
        self._forward: list[str] = []
        self._backward: list[str] = []
        self._unsorted: list[str] = []
        self.one_slip_from = lru_cache(maxsize=1 << 14)(self._one_slip_from)

    def add(self, text: str) -> int:
        """Returns the text's term, which is a new one if need be."""
        if (term := self.terms.get(text)) is None:
            term = self.terms[text] = self._new_term()
            self._unsorted.append(text)
        return term

    def sort(self) -> None:
        """Makes the texts added since the last call findable."""
        for texts, added in ((self._forward, self._unsorted), (self._backward, [t[::-1] for t in self._unsorted])):
            if len(added) > 20:
                texts += added
                texts.sort()
            else:
                for text in added:
                    insort(texts, text)
        if self._unsorted:
            self._unsorted = []
            self.one_slip_from.cache_clear()

    def beginning_with(self, start: str) -> list[int]:
        """Returns the terms of the texts that begin so."""
        return list(map(self.terms.__getitem__, _beginning_with(self._forward, start)))

    def _one_slip_from(self, text: str) -> list[int]:
        """Returns the terms of the texts that differ by one letter added, dropped, changed or swapped with the next.

        One slip leaves either the part before the middle letter whole, or the part after it.
        """
        middle, backward = len(text) // 2, text[::-1]
        same_start = _within_one(text, _beginning_with(self._forward, text[:middle]))
        same_end = _within_one(backward, _beginning_with(self._backward, backward[: len(text) - middle - 1]))
        return [self.terms[found] for found in (*same_start, *(found[::-1] for found in same_end))]


def _beginning_with(texts: list[str], start: str) -> list[str]:
    return texts[bisect_left(texts, start) : bisect_left(texts, start + "~")]


def _within_one(text: str, others: list[str]) -> list[str]:
    near_in_length = (other for other in others if -2 < len(other) - len(text) < 2)
    return [other for other in near_in_length if OSA.distance(text, other) < 2]


class VenueTerms(NamedTuple):
    """Venue v has the terms from `terms[starts[v]]` up to `terms[stops[v]]`."""

    starts: Offsets
    stops: Offsets
    terms: Indices


class TermTable:
    """Holds every venue's terms. A search marks the terms that it wants, and then reads those of its vicinity."""

    def __init__(self, model: Fitted) -> None:
        self._catalogue = catalogue = model.live.catalogue
        self.term_count = self._changes_seen = 0
        self.words, self.names, self.kinds = (Lexicon(self._new_term) for _ in range(3))
        self.values: dict[str, dict[Value, int]] = defaultdict(dict)  # by attribute

        of_name, of_category, of_attributes = map(lru_cache(1 << 16), self._readers())
        rows = [
            of_name(name) + of_category(category) + of_attributes(attributes)
            for venues in (catalogue.fitted, catalogue.cold_venues)
            for name, category, attributes in zip(
                venues.names.series,
                venues.category_names(np.arange(len(venues))),
                venues.attributes.series,
                strict=True,
            )
        ]
        offsets = offsets_of(list(map(len, rows)))
        terms = np.fromiter(chain.from_iterable(rows), np.int32, offsets[-1])
        self.of_venues, self._used = VenueTerms(offsets[:-1].copy(), offsets[1:].copy(), terms), len(terms)
        self._sort()

    def refresh(self) -> None:
        """Takes in the venues that were added or changed since the last call."""
        changed = self._catalogue.changed[self._changes_seen :]
        for venue in changed:
            texts = (*self._catalogue.listing(venue)[1:3], self._catalogue.attributes(venue))
            row = [term for read, text in zip(self._readers(), texts, strict=True) for term in read(text)]
            start, self._used = self._used, self._used + len(row)
            starts, stops, terms = self.of_venues
            # A search in another thread may be reading the old arrays. It sees old terms, new ones, or none.
            starts, stops, terms = grown(starts, venue + 1), grown(stops, venue + 1), grown(terms, self._used)
            terms[start : self._used] = row
            starts[venue], stops[venue] = start, self._used
            self.of_venues = VenueTerms(starts, stops, terms)
        if changed:
            self._changes_seen += len(changed)
            self._sort()

    def _sort(self) -> None:
        self.words.sort()
        self.names.sort()

    def _new_term(self) -> int:
        self.term_count += 1
        return self.term_count - 1

    def _readers(self) -> tuple[Callable[[str | None], list[int]], ...]:
        return self._of_name, self._of_category, self._of_attributes

    def _of_words(self, words: list[str]) -> list[int]:
        return [self.words.add(form) for word in words for form in {word, *words_of(word)}]

    def _of_name(self, name: str | None) -> list[int]:
        words = plain_words(name or "")
        return [*self._of_words(words), *map(self.names.add, whole_names(words))]

    def _of_category(self, category: str | None) -> list[int]:
        return self._of_words(plain_words(category or "")) + list(map(self.kinds.add, kinds_of(category)))

    def _of_attributes(self, attributes: str | None) -> list[int]:
        """A yes is found by the attribute's name, as in "vegan", and a text by its own words."""
        terms = []
        for name, given in json.loads(attributes or "{}").items():
            known = self.values[name.casefold()]
            for value in values_of(given):
                if value not in known:
                    known[value] = self._new_term()
                text = name if value is True else value if isinstance(value, str) else ""
                terms += [known[value], *self._of_words(plain_words(text))]
        return terms
