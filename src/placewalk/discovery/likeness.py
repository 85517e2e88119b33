"""How alike venues are by their traits: kind, category, name, attributes, hours and shared visitors.

A first pass over every eligible venue compares kinds, words and visitors. A shortlist is then compared in detail.
"""

import json
from collections import Counter
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from placewalk.arrays import Floats, Indices, offsets_of
from placewalk.data.categories import FAMILY_INDICES, labels_of
from placewalk.data.hours import OPEN, UNKNOWN
from placewalk.data.privacy import SMALLEST_GROUP
from placewalk.data.words.phrases import words_of
from placewalk.geo import distance_m
from placewalk.live.catalogue import Catalogue
from placewalk.live.overlay import Overlay
from placewalk.query.eligibility import PRIVATE, SENSITIVE
from placewalk.ranking.parts.categories import KindTable
from placewalk.ranking.parts.terms import TermTable
from placewalk.ranking.plan import Planner


class _TraitWeights(NamedTuple):
    """Holds each trait's share of the similarity. They add up to 1."""

    family: float = 0.2
    kind: float = 0.1
    words: float = 0.17  # of names, categories and attributes together, so "Ramen Ya" is like a cuisine of ramen
    category: float = 0.08
    attributes: float = 0.1
    hours: float = 0.05
    visitors: float = 0.3


WEIGHTS = _TraitWeights()
_SHORTLIST = 100
_NEXT_BRANCH = 0.8  # Each further branch of a chain is worth this much of the one before, so that it fills no list.
_PRIOR_VISITORS = 10  # The guess from size and distance counts as much as so many of the venue's own visitors.
_NEARBY_M = 700.0
_HALF_OVERLAP = 0.1  # An overlap of visitors this large earns half of their weight.
_WEEK_S = 1_726_444_800 + 1800 + 3 * 3600 * np.arange(56.0)  # every third hour of a week with no holidays
_FILLERS = words_of("the a and or of to at on in de la le el di du og co company inc restaurant shop store place spot")


def most_alike(planner: Planner, venue: int, others: Indices, user: int, k: int) -> tuple[Indices, Floats]:
    """Returns the k of the `others` that are most like a venue, and their similarities from 0 to 1."""
    live, catalogue = planner.model.live, planner.model.live.catalogue
    kinds = planner.tables.get(KindTable).kinds
    overlap = _visitor_overlap(live, venue, others, user)
    similarity = WEIGHTS.visitors * overlap / (overlap + _HALF_OVERLAP)
    if (kind := kinds[venue]) >= 0:
        similarity += WEIGHTS.family * (FAMILY_INDICES[kinds[others]] == FAMILY_INDICES[kind])
        similarity += WEIGHTS.kind * (kinds[others] == kind)

    words = _shared_words(planner, venue, others)
    similarity += WEIGHTS.words * words

    # Shared words foretell what the second pass will add.
    promise = similarity + (WEIGHTS.category + WEIGHTS.attributes) * words
    shortlist = np.argsort(-promise, kind="stable")[: k + _SHORTLIST]
    others = others[shortlist]
    similarity = similarity[shortlist] + _likeness_in_detail(catalogue, venue, others)
    similarity *= _NEXT_BRANCH ** _better_namesakes(catalogue, others, similarity)
    best = np.argsort(-similarity, kind="stable")[:k]
    return others[best], similarity[best]


def _better_namesakes(catalogue: Catalogue, venues: Indices, similarity: Floats) -> np.ndarray:
    """Returns, for each venue, how many of the same name are more similar."""
    counts, seen = np.zeros(len(venues)), Counter[str]()
    for position in np.argsort(-similarity, kind="stable").tolist():
        if name := catalogue.listing(int(venues[position]))[1]:
            counts[position] = seen[name]
            seen[name] += 1
    return counts


def _shared_words(planner: Planner, venue: int, others: Indices) -> Floats:
    """Returns the share of the venue's search terms that each other has. A term that few of them have weighs more."""
    with planner.tables.lock_of(TermTable):
        table = planner.tables.get(TermTable)
        starts, stops, terms = table.of_venues
        fillers = [table.words.terms.get(word, -1) for word in _FILLERS]
        own, lengths = np.setdiff1d(terms[starts[venue] : stops[venue]], fillers), stops[others] - starts[others]
        owner, offsets = np.repeat(np.arange(len(others)), lengths), offsets_of(lengths)
        theirs = terms[(starts[others] - offsets[:-1])[owner] + np.arange(len(owner))]
    is_shared = np.isin(theirs, own)
    which = np.searchsorted(own, theirs[is_shared])
    holders = np.bincount(which, minlength=len(own))
    # A term that nobody shares still counts for a little, or one chance word would make two names wholly alike.
    rarity = np.log((len(others) + 1) / np.maximum(holders, 1)) * np.where(holders > 0, 1, 0.25)
    return np.bincount(owner[is_shared], rarity[which], len(others)) / max(rarity.sum(), 1)


def _visitor_overlap(live: Overlay, venue: int, others: Indices, user: int) -> Floats:
    """Returns the cosine between the venue's visitors and each other's, smoothed toward a guess.

    The guess is that people who go to one place also go to busy ones nearby. It stands alone wherever fewer than three
    other established people are shared, and for private and sensitive venues.
    """
    catalogue, dataset = live.catalogue, live.dataset
    size = np.fmax(catalogue.visitor_counts[others], 0) + np.log1p(np.nan_to_num(catalogue.popularity[others])) + 1
    metres = distance_m(catalogue.lat[venue], catalogue.lon[venue], catalogue.lat[others], catalogue.lon[others])
    guessed_share = np.minimum(size / (dataset.user_count + 100) * (1 + 8 / (1 + metres / _NEARBY_M)), 1)

    visitors = _counted_visitors(live, venue, user)
    visits = dataset.visits.links
    their_venues = np.concatenate([visits.targets[:0], *map(visits.row, visitors.tolist())])
    shared = np.bincount(their_venues, minlength=len(catalogue))[others]
    is_evidence = (catalogue.flags[others] & (PRIVATE | SENSITIVE) == 0) & (shared >= SMALLEST_GROUP * live.privacy)
    unseen = np.minimum(guessed_share * len(visitors), SMALLEST_GROUP - 1)
    share = (np.where(is_evidence, shared, unseen) + _PRIOR_VISITORS * guessed_share) / (
        len(visitors) + _PRIOR_VISITORS
    )
    return share * np.sqrt((len(visitors) + _PRIOR_VISITORS) / (size + _PRIOR_VISITORS))


def _counted_visitors(live: Overlay, venue: int, user: int) -> Indices:
    """Returns the venue's established visitors, without the one who asks and those who have taken check-ins back."""
    dataset = live.dataset
    if venue >= dataset.venue_count or live.catalogue.flags[venue] & (PRIVATE | SENSITIVE):
        return np.empty(0, np.int32)
    visitors = dataset.visitors.row(venue)
    with live.lock:
        left_out = [user, *live.fitted.changed_users]
    return visitors[dataset.established[visitors] & ~live.erased[visitors] & ~np.isin(visitors, left_out)]


def _likeness_in_detail(catalogue: Catalogue, venue: int, others: Indices) -> Floats:
    """Returns the part of the similarity that comes from categories, attributes and hours."""
    own, *theirs = (_terms_of(catalogue.listing(v)[2], catalogue.attributes(v)) for v in [venue, *others.tolist()])
    weights = WEIGHTS.category, WEIGHTS.attributes
    likeness = sum(weight * _shared_terms(own[i], [each[i] for each in theirs]) for i, weight in enumerate(weights))
    return likeness + WEIGHTS.hours * _shared_hours(catalogue, venue, others)


@lru_cache(maxsize=1 << 14)
def _terms_of(category: str | None, attribute_text: str | None) -> tuple[frozenset[str], ...]:
    """Returns the words of a venue's category, and its attributes as `key=value`."""
    last_steps = " ".join(label.rpartition(":")[2] for label in labels_of(category))
    attributes = json.loads(attribute_text or "{}")
    values = {key: value if isinstance(value, list) else str(value).split(";") for key, value in attributes.items()}
    return (
        frozenset(words_of(last_steps)).difference(_FILLERS),
        frozenset(f"{key}={value}".casefold() for key, several in values.items() for value in several),
    )


def _shared_terms(own: frozenset[str], others: list[frozenset[str]]) -> Floats:
    """Returns the weighted share of the venue's terms that each other has. A term that few of them have weighs more."""
    has_term = np.array([term in terms for terms in others for term in sorted(own)], bool)
    has_term = has_term.reshape(len(others), len(own))
    rarity = 1 + np.log((len(others) + 1) / (has_term.sum(axis=0) + 1))
    return has_term @ rarity / max(rarity.sum(), 1)


def _shared_hours(catalogue: Catalogue, venue: int, others: Indices) -> Floats:
    """Returns the hours when both venues are open, over those when either is. Unknown hours give a half."""
    if not catalogue.timetable.any_hours:
        return np.zeros(len(others))
    venues = np.append(others, venue)
    states = catalogue.timetable.at(venues.repeat(len(_WEEK_S)), np.tile(_WEEK_S, len(venues))).state
    states = states.reshape(len(venues), -1)
    is_open, is_unknown = states == OPEN, (states == UNKNOWN).all(axis=1)
    both, either = (is_open[:-1] & is_open[-1]).sum(axis=1), (is_open[:-1] | is_open[-1]).sum(axis=1)
    return np.where(is_unknown[:-1] | is_unknown[-1], 0.5, both / np.maximum(either, 1))
