"""The parts that look at a venue's category: `categories`, `destinations_only` and `max_per_category`."""

import re
from collections import defaultdict
from functools import lru_cache

import numpy as np

from placewalk.arrays import CSR, Mask, offsets_of
from placewalk.data.categories import FAMILIES, KINDS, TRAITS, kind_of, kinds_of, kinds_wanted, labels_of, matches
from placewalk.data.words.phrases import Words, words_of
from placewalk.errors import InputError, suggest
from placewalk.query.eligibility import PRIVATE
from placewalk.query.options import Options
from placewalk.ranking.fitted import Fitted
from placewalk.ranking.parts.base import DerivedTables, Step, grown, keep_allowed

_KIND_INDEX: dict[str | None, int] = {kind: index for index, kind in enumerate(KINDS)} | {None: -1}
_IS_DESTINATION = np.array([*(TRAITS[kind].destination for kind in KINDS), True])
# Lists of labels repeat these for half of their venues, and so they say nothing of variety.
_GENERAL_LABELS = set(map(words_of, [*FAMILIES, "restaurant", "shopping", "services", "arts & entertainment"]))


def category_step(options: Options, tables: DerivedTables) -> Step | None:
    """Returns the step for `categories` and `exclude_categories`.

    Raises:
        InputError: No public venue has one of the `categories`, which is most likely a typing mistake.
    """
    if not options.categories and not options.exclude_categories:
        return None
    with tables.lock_of(CategoryTable):
        table = tables.get(CategoryTable)
        allowed = np.full(table.count + 1, not options.categories)
        for wanted in options.categories:
            table.check_exists(wanted)
            allowed[table.matching(wanted)] = True
        for unwanted in options.exclude_categories:
            allowed[table.matching(unwanted)] = False
    catalogue = tables.model.live.catalogue
    return lambda draft: keep_allowed(draft.ref, catalogue.category, allowed)


def destination_step(options: Options, tables: DerivedTables) -> Step | None:
    """Returns the step for `destinations_only`."""
    if not options.destinations_only:
        return None
    kinds = tables.get(KindTable).kinds
    return lambda draft: keep_allowed(draft.ref, kinds, _IS_DESTINATION)


class CategoryTable:
    """Finds the categories that a filter stands for, and gives each category's specific labels."""

    def __init__(self, model: Fitted) -> None:
        self._catalogue, self.count = model.live.catalogue, 0
        self._by_word: dict[str, list[int]] = defaultdict(list)
        self._by_kind: dict[str, list[int]] = defaultdict(list)
        self._label_indices: dict[Words, int] = {}
        self._label_rows: list[list[int]] = []
        self._known_to_exist: set[Words] = set()
        self.labels, self.label_count = CSR(offsets_of([]), np.empty(0, np.int32)), 0
        self.matching = lru_cache(maxsize=1024)(self._matching)

    def refresh(self) -> None:
        """Takes in the categories of venues that were added since the last call."""
        if not (added := self._catalogue.categories[self.count :]):
            return
        for index, category in enumerate(added, self.count):
            for word in set(words_of(category)) or {""}:
                self._by_word[word].append(index)
            for kind in kinds_of(category):
                self._by_kind[kind].append(index)
            indices = self._label_indices
            self._label_rows.append([indices.setdefault(label, len(indices)) for label in specific_labels(category)])
        self.count += len(added)
        rows, self.label_count = self._label_rows, len(self._label_indices)
        self.labels = CSR(offsets_of(list(map(len, rows))), np.array([i for row in rows for i in row], np.int32))
        self.matching.cache_clear()

    def check_exists(self, wanted: str) -> None:
        """Raises an InputError unless some venue that everyone may see passes the filter."""
        if (words := words_of(wanted)) and words in self._known_to_exist:
            return
        is_public = self._public_categories()
        if not is_public[self.matching(wanted)].any():
            categories = (self._catalogue.categories[index] for index in np.flatnonzero(is_public))
            names = {step.strip().casefold() for category in categories for step in re.split("[:;,]", category)}
            raise InputError(f"No venue has the category {wanted!r:.80}. {suggest(wanted, sorted(names))}")
        self._known_to_exist.add(words)

    def _matching(self, wanted: str) -> np.ndarray:
        """Returns the indices of the categories that pass. Only those that share a word or a kind are tried."""
        first_word = next(iter(words_of(wanted)), "")
        likely = set(self._by_word.get(first_word, ())).union(*(self._by_kind[kind] for kind in kinds_wanted(wanted)))
        return np.array([index for index in likely if matches(self._catalogue.categories[index], wanted)], np.intp)

    def _public_categories(self) -> Mask:
        count = len(self._catalogue)
        category, flags = self._catalogue.category[:count], self._catalogue.flags[:count]
        return np.bincount(category[flags & PRIVATE == 0] + 1, minlength=self.count + 1)[1:] > 0


def specific_labels(category: str) -> list[Words]:
    """Returns the last step of each label, without the general ones unless there is nothing else.

    >>> specific_labels("Restaurants; Food:Pizza; Wine Bars"), specific_labels("Restaurants")
    ([('pizza',), ('wine', 'bar')], [('restaurant',)])
    """
    last_steps = (label.rpartition(":")[2] for label in labels_of(category))
    labels = list(dict.fromkeys(words_of(step) or (step,) for step in last_steps))
    return [label for label in labels if label not in _GENERAL_LABELS] or labels


class KindTable:
    """Holds each venue's kind, as an index into KINDS, or -1 if neither its category nor its name tells."""

    def __init__(self, model: Fitted) -> None:
        self._catalogue = catalogue = model.live.catalogue
        self._changes_seen = 0
        parts = []
        for venues in (catalogue.fitted, catalogue.cold_venues):
            kinds = np.array([*(_KIND_INDEX[kind_of(text)] for text in venues.categories.series), -1], np.int32)
            kinds = kinds[venues.category]
            unknown = np.flatnonzero(kinds < 0)
            kinds[unknown] = [_KIND_INDEX[kind_of(None, name)] for name in venues.names.take(unknown)]
            parts.append(kinds)
        self.kinds = np.concatenate(parts)

    def refresh(self) -> None:
        """Takes in the venues that were added or changed since the last call."""
        for venue in self._catalogue.changed[self._changes_seen :]:
            _, name, category, *_ = self._catalogue.listing(venue)
            self.kinds = grown(self.kinds, venue + 1)
            self.kinds[venue] = _KIND_INDEX[kind_of(category, name)]
            self._changes_seen += 1
