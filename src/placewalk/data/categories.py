"""What a venue's category means: its kind (cafe, museum), its family (food, culture), and which filters it passes.

A category is one text, in which `:` divides the steps of a path and `; ` divides unordered labels. The kinds and
their words are in `words/kinds.toml`.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from placewalk.data.words.phrases import Phrases, Words, contains, shipped_list, words_of


class KindTraits(NamedTuple):
    """Says what holds for every venue of one kind."""

    family: str
    destination: bool = True  # People go there for its own sake.
    public: bool = True  # Anyone may walk in, so it is nobody's home.
    meal: bool = False
    stay_minutes: float = 30
    usual_hours: Sequence[Sequence[float]] = ()  # spans of local hours in which people arrive; empty if any will do


class _KindMatch(NamedTuple):
    kind: str
    specific: bool


_LIST = shipped_list("kinds")
_ENTRIES: dict[str, dict[str, Any]] = {
    kind: {"family": family} | entry for family, kinds in _LIST["kinds"].items() for kind, entry in kinds.items()
}
TRAITS = {
    kind: KindTraits(**{field: entry[field] for field in KindTraits._fields if field in entry})
    for kind, entry in _ENTRIES.items()
}
KINDS = tuple(TRAITS)
FAMILIES = tuple(_LIST["kinds"])
# By index in KINDS, the index in FAMILIES. The last entry is for -1, an unknown kind.
FAMILY_INDICES = np.array([*(FAMILIES.index(traits.family) for traits in TRAITS.values()), -1])


def _phrases(*lists: str) -> Phrases[_KindMatch]:
    return Phrases(
        (phrase, _KindMatch(kind, specific=name == "words"))
        for name in lists
        for kind, entry in _ENTRIES.items()
        for phrase in entry.get(name, "").split(",")
    )


_IN_NAMES, _IN_CATEGORIES = _phrases("general", "words"), _phrases("labels", "general", "words")
# Foursquare's first taxonomy files offices, gyms and libraries under a heading that begins with "Home".
_MIXED_HEADING = re.compile(r"(?i)\bhomes?\W+work\W+others?\b")
_STEP = re.compile(r"[:>]")
_LABEL = re.compile(r"[;|,]")


def _filter_words() -> dict[Words, frozenset[str]]:
    """Returns the kinds that a filter stands for, when it is the name of a kind or a family, or a synonym of one."""
    groups = {kind: {kind} for kind in KINDS} | {family: set(kinds) for family, kinds in _LIST["kinds"].items()}
    synonyms = {word: set().union(*map(groups.__getitem__, names)) for word, names in _LIST["filters"].items()}
    return {words_of(word): frozenset(kinds) for word, kinds in (groups | synonyms).items()}


_FILTERS = _filter_words()


def labels_of(category: str | None) -> list[str]:
    """Returns a category's unordered labels, each of which may be a path.

    >>> labels_of("Food:Ramen; Bar")
    ['Food:Ramen', 'Bar']
    """
    return [label.strip() for label in (category or "").split(";") if label.strip()]


def loose_labels_of(category: str | None) -> list[str]:
    """Returns a category's labels for judging their meaning, where a comma or a bar divides them too.

    Large catalogues have few labels in very many combinations, so what is worked out for a label is cached.
    """
    return _LABEL.split(_MIXED_HEADING.sub("", category or ""))


def steps_of(label: str) -> list[Words]:
    """Returns the words of each step of a label's path, which `>` may divide as well as `:`."""
    return list(filter(None, map(words_of, _STEP.split(label))))


@lru_cache(maxsize=1 << 16)
def kinds_of(category: str | None) -> tuple[str, ...]:
    """Returns the kinds of a category's labels, the most telling first.

    >>> kinds_of("Restaurants; Wine Bars")
    ('bar', 'restaurant')
    """
    found = filter(None, map(_match_of_label, loose_labels_of(category)))
    return tuple(dict.fromkeys(match.kind for match in sorted(found, key=lambda match: not match.specific)))


@lru_cache(maxsize=1 << 16)
def _match_of_label(label: str) -> _KindMatch | None:
    """Returns the match of the last step that has one, since a path runs from the general to the particular."""
    return next(filter(None, (_best(_IN_CATEGORIES.find(step)) for step in reversed(steps_of(label)))), None)


def _best(found: Iterator[_KindMatch]) -> _KindMatch | None:
    """Returns the last specific match, or else the last general one: a Hotel Bar is a bar, a Tea Shop a cafe."""
    return max(found, key=lambda match: match.specific, default=None)


@lru_cache(maxsize=1 << 16)
def kind_of(category: str | None, name: str | None = None) -> str | None:
    """Returns the venue's kind, from its category or else from the words of its name, or None if neither tells.

    >>> kind_of("Food:Coffee Shop"), kind_of(None, "Park Avenue Tavern"), kind_of("Zorbing", "Zed")
    ('cafe', 'pub', None)
    """
    if kinds := kinds_of(category):
        return kinds[0]
    match = _best(_IN_NAMES.find(words_of(name or "")))
    return match.kind if match else None


def family_of(kind: str | None) -> str | None:
    """Returns the family of a kind, such as "food" for "bakery", or None for None."""
    return TRAITS[kind].family if kind else None


def is_destination(category: str | None, name: str | None = None) -> bool:
    """Returns False for offices, homes, roads, stations and the like. A venue of unknown kind may be a destination."""
    kind = kind_of(category, name)
    return kind is None or TRAITS[kind].destination


def kinds_wanted(wanted: str) -> frozenset[str]:
    """Returns the kinds that a filter such as "food" or "pub" stands for. Most words stand for none."""
    return _FILTERS.get(words_of(wanted), frozenset())


@lru_cache(maxsize=1 << 16)
def matches(category: str | None, wanted: str) -> bool:
    """Returns whether a filter is a whole word or phrase of one of the labels, or names the kind or family of one.

    >>> matches("Ramen Restaurant", "food"), matches("Food > Ramen", "ramen"), matches("Barbershop", "bar")
    (True, True, False)
    """
    phrase = words_of(wanted)
    if not phrase:
        return wanted.strip() in labels_of(category)
    if any(contains(words_of(label), phrase) for label in labels_of(category)):
        return True
    return not kinds_wanted(wanted).isdisjoint(kinds_of(category))
