"""What feedback does to a list: the person's own moves their taste, and everyone's ratings move a venue.

The weights are set by hand, since no public check-in data has feedback to learn them from.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from placewalk.arrays import Indices, Scores
from placewalk.data.categories import KINDS
from placewalk.data.feedback import FEEDBACK_KINDS
from placewalk.kernels.compiling import kernel, unsigned
from placewalk.kernels.ref import Ref, borrow
from placewalk.methods.reasons import Reason
from placewalk.query.block import Block
from placewalk.query.eligibility import PRIVATE, SENSITIVE
from placewalk.ranking.fitted import Fitted
from placewalk.ranking.parts.base import DerivedTables, Draft, grown, pairs_of
from placewalk.ranking.parts.categories import KindTable

# Each is the log of the greatest factor, which sentiments that add up to 1 or more come close to.
_SAME_VENUE, _SAME_CATEGORY, _SAME_KIND = 2.0, 0.5, 0.35
_ENOUGH_RATINGS = 5
_USUAL_RATING = 3.5
_PER_STAR = 0.4  # the log of the factor for each star above the usual rating
_REASONS = {"save": Reason.SAVED, "like": Reason.LIKED}


class Opinions(NamedTuple):
    """Holds what one person has said, with an entry for each venue that they said something of."""

    venues: Indices
    sentiments: Scores  # from -1 to 1
    dismissed: Indices
    reasons: dict[int, Reason]  # by venue

    @classmethod
    def of(cls, feedback: Mapping[tuple[int, str], Any]) -> Self:
        """Returns the opinions in a person's feedback, which maps (venue, kind) to a value."""
        totals: dict[int, float] = {}
        for (venue, name), value in feedback.items():
            kind = FEEDBACK_KINDS[name]
            low, high = kind.scale or (0, 0)
            totals[venue] = totals.get(venue, 0) + (2 * (value - low) / (high - low) - 1 if high else kind.sentiment)
        return cls(
            np.array(list(totals), np.int32),
            np.array(list(totals.values()), np.float32).clip(-1, 1),
            np.array([venue for venue, name in feedback if FEEDBACK_KINDS[name].hides], np.int32),
            {venue: _REASONS[name] for venue, name in sorted(feedback) if name in _REASONS},
        )


def apply_opinions(draft: Draft, q: int, opinions: Opinions, hides: bool, tables: DerivedTables) -> None:
    """Moves one query's scores by the person's opinions, and if `hides` leaves out what they dismissed."""
    catalogue, kinds = tables.model.live.catalogue, tables.get(KindTable).kinds
    if hides and len(opinions.dismissed):
        draft.block.eligible[pairs_of(draft.ref, q, q + 1, opinions.dismissed)[0]] = False
    traits = (catalogue.flags, catalogue.category, kinds)
    _move_similar(draft.ref, q, opinions.venues, opinions.sentiments, *traits, draft.log_factors)
    pairs, which = pairs_of(draft.ref, q, q + 1, opinions.venues)
    draft.log_factors[pairs] += _SAME_VENUE * opinions.sentiments[which]
    draft.required.append(pairs[opinions.sentiments[which] > 0])


@kernel
def _move_similar(
    ref: Ref[Block],
    q: int,
    venues: Indices,
    sentiments: Scores,
    flags: np.ndarray,
    category: Indices,
    kinds: Indices,
    log_factors: Scores,
) -> None:
    """A sensitive venue neither shapes taste nor is moved by it. Slot 0 of each table is for no category or kind."""
    block, slots = borrow(ref), 2
    for venue in venues:
        slots = max(slots, category[venue] + 3)  # The last slot stays 0, for every category past it.
    by_category, by_kind = np.zeros(slots, np.float32), np.zeros(_KIND_COUNT + 1, np.float32)
    for i, venue in enumerate(venues):
        if not flags[venue] & (PRIVATE | SENSITIVE):
            by_category[category[venue] + 1] += sentiments[i]
            by_kind[kinds[venue] + 1] += sentiments[i]
    for table, weight in ((by_category, _SAME_CATEGORY), (by_kind, _SAME_KIND)):
        table[0] = 0
        for slot in np.flatnonzero(table):
            table[slot] = weight * np.tanh(table[slot])
    for pair in range(block.offsets[q], block.offsets[q + 1]):
        venue = unsigned(block.venues[pair])
        if not flags[venue] & SENSITIVE:
            log_factors[pair] += by_category[min(category[venue] + 1, slots - 1)] + by_kind[kinds[venue] + 1]


_KIND_COUNT = len(KINDS)


class RatingTable:
    """Holds the mean rating, in tenths, of each ordinary venue that enough established people have rated.

    `means` has 0 for any other venue, and stops after the last that has a mean.
    """

    def __init__(self, model: Fitted) -> None:
        self._live, self._established = model.live, model.dataset.established
        self._changes_seen = len(model.live.rated)
        self.means = np.zeros(0, np.int32)
        for venue in list(model.live.ratings):
            self._update(venue)

    def refresh(self) -> None:
        """Takes in the ratings that were given or removed since the last call."""
        changed = self._live.rated[self._changes_seen :]
        self._changes_seen += len(changed)
        for venue in set(changed):
            self._update(venue)

    def _update(self, venue: int) -> None:
        ratings, established = dict(self._live.ratings.get(venue, {})), self._established
        values = [value for user, value in ratings.items() if user < len(established) and established[user]]
        if len(values) >= _ENOUGH_RATINGS and not self._live.catalogue.flags[venue] & (PRIVATE | SENSITIVE):
            self.means = grown(self.means, venue + 1)
            self.means[venue] = round(10 * sum(values) / len(values))
        elif venue < len(self.means):
            self.means[venue] = 0


@kernel
def apply_ratings(ref: Ref[Block], means: Indices, log_factors: Scores) -> None:
    """Raises the venues that are rated above the usual, and lowers those that are rated below it."""
    for pair, venue in enumerate(borrow(ref).venues):
        if venue < len(means) and means[unsigned(venue)]:
            log_factors[pair] += _PER_STAR * (means[unsigned(venue)] / 10 - _USUAL_RATING)
