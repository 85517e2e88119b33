"""The parts `text` and `where`, which both find venues by their terms."""

from collections.abc import Callable, Iterable, Mapping
from enum import IntEnum
from typing import Any

import numpy as np

from placewalk.arrays import Offsets
from placewalk.data.categories import kind_of, kinds_wanted
from placewalk.data.words.phrases import words_of
from placewalk.kernels.compiling import kernel, unsigned
from placewalk.kernels.ref import Ref, borrow
from placewalk.query.block import Block
from placewalk.query.options import Options
from placewalk.ranking.parts.base import DerivedTables, Draft, Step
from placewalk.ranking.parts.terms import TermTable, Value, VenueTerms, plain_words, values_of, whole_names

_MOST_CLAUSES = 200  # A clause's number must fit in a byte. Only symbols that spell out as many words can exceed it.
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


# A search is a list of clauses, each of which gives the terms that meet it and how well. Clause 0 is the whole name.
Clause = list[tuple[Iterable[int | None], Match]]


def text_step(options: Options, tables: DerivedTables) -> Step | None:
    """Returns the step for `text`, which keeps the venues that match, in tiers by how well they do."""
    if options.text is None:
        return None
    words = plain_words(options.text)
    distinct = list(dict.fromkeys(words))[:_MOST_CLAUSES]
    with tables.lock_of(TermTable):
        table = tables.get(TermTable)
        keep_matches = _matcher(table, [_name_clause(table, words), *(_word_clause(table, word) for word in distinct)])

    def search(draft: Draft) -> None:
        draft.tiers = keep_matches(draft)

    return search


def where_step(options: Options, tables: DerivedTables) -> Step | None:
    """Returns the step for `where`. A venue that lacks one of the attributes does not pass."""
    if not options.where:
        return None
    with tables.lock_of(TermTable):
        table = tables.get(TermTable)
        clauses: list[Clause] = [[]]
        for name, wanted in options.where.items():
            clauses.append([(_terms_that_pass(table.values.get(name.casefold(), {}), wanted), Match.WORDS)])
        return _matcher(table, clauses)


def _word_clause(table: TermTable, word: str) -> Clause:
    return [
        (table.words.one_slip_from(word) if len(word) >= _LONG_WORD else (), Match.WORDS_WITH_SLIP),
        (table.words.beginning_with(word), Match.WORDS_BEGUN),
        (map(table.words.terms.get, {word, *words_of(word)}), Match.WORDS),
        (map(table.kinds.terms.get, kinds_wanted(word)), Match.WORDS),
    ]


def _name_clause(table: TermTable, words: list[str]) -> Clause:
    """Someone who types "bar" wants a bar before Barnes & Noble, but "star" may as well be the start of a name."""
    names, begun = whole_names(words), Match.NAME_BEGUN if kind_of(" ".join(words)) else Match.WORDS
    clause: Clause = [(map(table.names.terms.get, names), Match.NAME)]
    for name in names:
        if len(name) >= _LONG_NAME:
            clause.append((table.names.one_slip_from(name), Match.NAME_WITH_SLIP))
        if len(name) >= _LONG_NAME or name == names[0]:
            clause.append((table.names.beginning_with(name), begun))
    return clause


def _matcher(table: TermTable, clauses: list[Clause]) -> Callable[[Draft], np.ndarray]:
    """Returns a function that keeps the venues that match, and gives each pair's `Match`."""
    marks: list[int] = []
    for number, clause in enumerate(clauses):
        for terms, match in clause:
            low_bits = number << 8 | match
            marks += [term << 16 | low_bits for term in terms if term is not None]
    ascending, of_venues = np.sort(np.array(marks, np.int64)), table.of_venues
    return lambda draft: _keep_matches(draft.ref, of_venues, ascending, len(clauses))


def _terms_that_pass(terms: dict[Value, int], wanted: Any) -> list[int]:
    if not isinstance(wanted, Mapping):
        return [terms[value] for value in values_of(wanted) if value in terms]
    low, high = wanted.get("min", -np.inf), wanted.get("max", np.inf)
    return [term for value, term in terms.items() if not isinstance(value, str) and low <= value <= high]


@kernel
def _keep_matches(ref: Ref[Block], of_venues: VenueTerms, marks: Offsets, clause_count: int) -> np.ndarray:
    """Keeps the eligible venues that meet clause 0 or all of the others, and returns each pair's `Match`.

    Each of the ascending `marks` holds a term, a clause and a match, the last two in a byte each.
    """
    venues, eligible = borrow(ref).venues, borrow(ref).eligible
    starts, stops, terms = of_venues
    tiers, best = np.zeros(len(venues), np.uint8), np.empty(clause_count, np.uint8)
    last = unsigned((marks[-1] >> 16) + 1 if len(marks) else 0)  # This stands for every later term.
    is_marked = np.zeros(last + unsigned(1), np.bool_)
    for mark in marks:
        is_marked[mark >> 16] = True
    for pair, venue in enumerate(venues):
        if not eligible[pair]:
            continue
        own, any_marked = range(unsigned(starts[unsigned(venue)]), unsigned(min(stops[unsigned(venue)], len(terms)))), 0
        for i in own:
            any_marked += is_marked[min(unsigned(terms[i]), last)]
        if any_marked:
            best[:] = 0
            for i in own:
                if is_marked[min(unsigned(terms[i]), last)]:
                    _note_matches(marks, terms[i], best)
            tiers[pair] = max(best[0], best[1:].min() if clause_count > 1 else 0)
        eligible[pair] = tiers[pair] > 0
    return tiers


@kernel
def _note_matches(marks: Offsets, term: int, best: np.ndarray) -> None:
    at = np.searchsorted(marks, np.int64(term) << 16)
    while at < len(marks) and marks[at] >> 16 == term:
        clause = marks[at] >> 8 & 255
        best[clause] = max(best[clause], marks[at] & 255)
        at += 1
