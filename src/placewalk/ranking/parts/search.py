"""The parts `text` and `where`, which both find venues by their terms."""

from collections.abc import Mapping
from enum import IntEnum
from typing import Any

import numpy as np

from placewalk.data.categories import kind_of, kinds_wanted
from placewalk.data.words.phrases import words_of
from placewalk.errors import InputError
from placewalk.kernels.compiling import kernel, unsigned
from placewalk.kernels.ref import Ref
from placewalk.query.block import Block
from placewalk.query.options import Options
from placewalk.ranking.parts.base import Draft, Step, Tables
from placewalk.ranking.parts.terms import TermTable, Value, VenueTerms, plain_words, values_of, whole_names

MOST_SEARCH_WORDS = 20
_LONG_WORD = 5  # A slip in a shorter word makes too many other words.
_LONG_NAME = 4


class Match(IntEnum):
    """Says how well a venue matches a search, from the worst to the best."""

    NONE = 0
    WORDS_WITH_SLIP = 1
    WORDS_BEGUN = 2
    NAME_WITH_SLIP = 3
    NAME_BEGUN = 4
    WORDS = 5
    NAME = 6


def text_step(options: Options, tables: Tables) -> Step | None:
    """Returns the step for `text`, which keeps the venues that match, in tiers by how well they do.

    Raises:
        InputError: The text has too many words.
    """
    if options.text is None:
        return None
    words = plain_words(options.text)
    if len(distinct := set(words)) > MOST_SEARCH_WORDS:
        raise InputError(f"The option text has {len(distinct)} different words, and {MOST_SEARCH_WORDS} is the most.")
    with tables.lock_of(TermTable):
        table = tables.get(TermTable)
        marks, of_venues = _blank_marks(table, len(distinct)), table.of_venues
        for row, word in zip(marks[2:], distinct, strict=True):
            _mark_word(table, word, row)
        _mark_name(table, words, marks[1])
    marks[0] = marks.any(axis=0)

    def search(draft: Draft) -> None:
        draft.tiers = _keep_matches(draft.ref, of_venues, marks)

    return search


def where_step(options: Options, tables: Tables) -> Step | None:
    """Returns the step for `where`. A venue that lacks one of the attributes does not pass."""
    if not options.where:
        return None
    with tables.lock_of(TermTable):
        table = tables.get(TermTable)
        marks, of_venues = _blank_marks(table, len(options.where)), table.of_venues
        for row, (name, wanted) in zip(marks[2:], options.where.items(), strict=True):
            row[_terms_that_pass(table.values.get(name.casefold(), {}), wanted)] = Match.WORDS
    marks[0] = marks.any(axis=0)
    return lambda draft: _keep_matches(draft.ref, of_venues, marks)


def _blank_marks(table: TermTable, clause_count: int) -> np.ndarray:
    return np.zeros((2 + clause_count, table.term_count), np.uint8)


def _mark_word(table: TermTable, word: str, row: np.ndarray) -> None:
    """Marks the worst matches first, so that better ones overwrite them."""
    if len(word) >= _LONG_WORD:
        row[table.words.one_slip_from(word)] = Match.WORDS_WITH_SLIP
    row[table.words.beginning_with(word)] = Match.WORDS_BEGUN
    whole = [*map(table.words.terms.get, {word, *words_of(word)}), *map(table.kinds.terms.get, kinds_wanted(word))]
    row[[term for term in whole if term is not None]] = Match.WORDS


def _mark_name(table: TermTable, words: list[str], row: np.ndarray) -> None:
    """Someone who types "bar" wants a bar before Barnes & Noble, but "star" may as well be the start of a name."""
    names = whole_names(words)
    for name in names:
        if len(name) >= _LONG_NAME:
            row[table.names.one_slip_from(name)] = Match.NAME_WITH_SLIP
    is_kind = kind_of(" ".join(words)) is not None
    for name in names:
        if name == names[0] or len(name) >= _LONG_NAME:
            row[table.names.beginning_with(name)] = Match.NAME_BEGUN if is_kind else Match.WORDS
    row[[table.names.terms[name] for name in names if name in table.names.terms]] = Match.NAME


def _terms_that_pass(terms: dict[Value, int], wanted: Any) -> list[int]:
    if not isinstance(wanted, Mapping):
        return [terms[value] for value in values_of(wanted) if value in terms]
    low, high = wanted.get("min", -np.inf), wanted.get("max", np.inf)
    return [term for value, term in terms.items() if not isinstance(value, str) and low <= value <= high]


@kernel
def _keep_matches(ref: Ref[Block], of_venues: VenueTerms, marks: np.ndarray) -> np.ndarray:
    """Keeps the eligible venues that match, and returns each pair's `Match`.

    `marks` has a column for each term. Row 0 says whether the term is marked at all, row 1 how well it matches as a
    whole name, and each further row how well it meets one clause. A venue must match by name, or meet every clause.
    """
    venues, eligible = ref.contents.venues, ref.contents.eligible
    starts, stops, terms = of_venues
    tiers, is_marked = np.zeros(len(venues), np.uint8), marks[0]

    def best_in(row: np.ndarray, start: int, stop: int) -> int:
        best = np.uint8(0)
        for i in range(start, stop):
            if unsigned(terms[i]) < unsigned(len(row)):  # A term that is newer than the search matches nothing.
                best = max(best, row[unsigned(terms[i])])
        return best

    for pair, venue in enumerate(venues):
        if eligible[pair]:
            start, stop = unsigned(starts[venue]), unsigned(min(stops[venue], len(terms)))
            if best_in(is_marked, start, stop):
                weakest_clause = np.uint8(255)
                for row in range(2, len(marks)):
                    weakest_clause = min(weakest_clause, best_in(marks[row], start, stop))
                tiers[pair] = max(weakest_clause, best_in(marks[1], start, stop))
            eligible[pair] = tiers[pair] > 0
    return tiers
