"""From a query's options to a plan: all that can be worked out before knowing who asks, and where."""

from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from placewalk.arrays import CSR, Indices, Offsets, offsets_of
from placewalk.errors import InputError
from placewalk.kernels.ref import Ref, wrap
from placewalk.methods.base import State
from placewalk.methods.training_data import shareable_checkins
from placewalk.query.assembly import Scope, World
from placewalk.query.eligibility import (
    CLOSED,
    EXCLUDE_VISITED,
    INADMISSIBLE,
    INCLUDE_VISITED,
    NAMELESS,
    NO_VENUES,
    ONLY_VISITED,
    Rules,
)
from placewalk.query.options import Options, options_of
from placewalk.query.profiles import UserProfiles
from placewalk.query.surroundings import FAMOUS_COUNT, LARGE_WORLD
from placewalk.query.vicinity import Area, VenueIndex
from placewalk.ranking.cards import CardTable
from placewalk.ranking.explanations import Facts
from placewalk.ranking.fitted import Fitted
from placewalk.ranking.paging import options_key
from placewalk.ranking.parts.base import DerivedTables, Step
from placewalk.ranking.parts.categories import CategoryTable, category_step, destination_step
from placewalk.ranking.parts.opening import opening_step
from placewalk.ranking.parts.search import text_step, where_step
from placewalk.ranking.parts.spread import spread_step
from placewalk.ranking.parts.weights import boost_step, boosted_venues, distance_step, surprise_step
from placewalk.ranking.scoring import Scorer, scorer_of
from placewalk.ranking.top_k import Order

# Each returns None if the options do not call for it, so a part that is not used costs nothing. Filters come first.
STEPS: list[Callable[[Options, DerivedTables], Step | None]] = [
    category_step,
    destination_step,
    where_step,
    text_step,
    opening_step,
    surprise_step,
    distance_step,
    boost_step,
    spread_step,
]

_VISITED = {"exclude": EXCLUDE_VISITED, "include": INCLUDE_VISITED, "only": ONLY_VISITED}
_DEEPER = 10  # how much further down a shortlist must reach when the options may pass over most of its top
_SIMPLE_TYPES = frozenset({bool, int, float, str, type(None)})
_NO_LINKS = CSR(offsets_of([]), NO_VENUES)


class Planner:
    """Makes one model's plans. An app asks with the same few options again and again, so plans are remembered."""

    def __init__(self, model: Fitted) -> None:
        self.model, self.tables = model, DerivedTables(model)
        self._remembered = lru_cache(maxsize=256, typed=True)(self._plan)
        # The first argument of each changes with the catalogue, so that the result is then made afresh.
        self.world = lru_cache(maxsize=1)(self._world)
        self.order = lru_cache(maxsize=8)(self._order)
        self.facts = lru_cache(maxsize=2)(self._facts)

    def __reduce__(self) -> tuple:
        return type(self), (self.model,)

    @cached_property
    def scorer(self) -> Scorer:
        """What asks the model's method."""
        return scorer_of(self.model)

    @cached_property
    def famous(self) -> Indices:
        """The dataset's most visited venues. Where visitors tie, the venue table's popularity decides."""
        catalogue = self.model.live.catalogue
        known = slice(catalogue.first_added)
        order = np.lexsort((np.nan_to_num(catalogue.popularity[known]), catalogue.visitor_counts[known]))
        return np.sort(order[-FAMOUS_COUNT:]).astype(np.int32)

    def plan(self, given: Mapping[str, Any]) -> "Plan":
        """Returns the plan for the options that a caller gave.

        Raises:
            InputError: An option is unknown, or has a bad value.
        """
        if not _SIMPLE_TYPES.issuperset(map(type, given.values())):
            if not all(type(value) in _SIMPLE_TYPES or _is_few_texts(value) for value in given.values()):
                return Plan(self, options_of(self.model.defaults, given))
            given = {name: tuple(value) if type(value) is list else value for name, value in given.items()}
        return self._remembered(self.model.live.catalogue.revision, **given)

    def _plan(self, revision: int, /, **given: Any) -> "Plan":
        return Plan(self, options_of(self.model.defaults, given))

    def _world(self, revision: int) -> tuple[Ref[World], int]:
        catalogue, dataset = self.model.live.catalogue, self.model.dataset
        count, trees = len(catalogue), (dataset.venues.spatial, dataset.cold_venues.spatial)
        venues = VenueIndex(*trees, count, catalogue.xyz, catalogue.lat, catalogue.lon)
        return wrap(World(venues, catalogue.flags, UserProfiles(dataset.visits, dataset.friends))), count

    def _order(self, stamp: object, max_per_label: int) -> Ref[Order]:
        labels, label_count = _NO_LINKS, 0
        if max_per_label:
            with self.tables.lock_of(CategoryTable):
                table = self.tables.get(CategoryTable)
                labels, label_count = table.labels, table.label_count
        tie_rank, category = self.model.state.derived(_tie_rank), self.model.live.catalogue.category
        return wrap(Order(tie_rank, category, labels, label_count, max_per_label))

    def _facts(self, stamp: object, only_visited: bool) -> Ref[Facts]:
        """A live method speaks of friends itself, from fresher data."""
        model, catalogue, is_live = self.model, self.model.live.catalogue, self.model.method.is_live
        venues = model.dataset.venues
        return wrap(
            Facts(
                catalogue.flags,
                catalogue.visitor_counts,
                catalogue.popularity,
                venues.established_visitors if model.privacy else venues.visitor_counts,
                model.dataset.established,
                _NO_LINKS if is_live else model.state.derived(_shareable_visitors),
                privacy=model.privacy,
                trusts_counts=is_live,
                only_visited=only_visited,
            )
        )

    def check_defaults(self) -> None:
        """Raises an InputError if the model's default options would fail every query, or most of them."""
        for name in {"after", "companions"} & self.model.defaults.keys():
            raise InputError(f"The option {name} belongs to one query, so it cannot be a model's default.")
        category_step(options_of(self.model.defaults, {}), self.tables)


class Plan:
    """A plan holds the options in the form that the ranking path runs, for the venues that exist when it is made."""

    def __init__(self, planner: Planner, options: Options) -> None:
        self.planner, self.options, self.method_name = planner, options, planner.model.method.name
        self.model, self.tables = model, tables = planner.model, planner.tables
        # Another thread may add a venue. So the world comes first, and all that is read later covers its venues.
        revision = model.live.catalogue.revision
        self.world, venue_count = planner.world(revision)
        self._stamp = (revision, venue_count)
        self.order = planner.order(self._stamp, options.max_per_category or 0)

        listed = None if options.among is None else tables.indices_of(options.among)
        forbidden = CLOSED | INADMISSIBLE | NAMELESS * options.named_only
        rules = Rules(_VISITED[options.visited], forbidden, tables.indices_of(options.exclude))
        self._scope = Scope(Area.of(options.radius_m, options.bbox, listed), rules)
        self.scope: Ref[Scope] = wrap(self._scope)
        # A method that ranks a shortlist can do without most of a large world, unless the query looks for something.
        self.narrows_world = venue_count > LARGE_WORLD and model.method.is_live and not _is_search(options)
        self.steps = [step for make in STEPS if (step := make(options, tables))]
        self.history = tables.indices_of(options.history) if options.history else None
        self.companion_ids = list(dict.fromkeys(options.companions))
        self.width = max(min(options.k, venue_count), 1)
        self.depth_factor = _DEEPER if options.max_per_category or options.surprise or options.distance_decay else 1
        self.promoted: frozenset[int] = frozenset()
        if options.boost:
            boosted, factors = boosted_venues(options, tables)
            self.promoted = frozenset(boosted[factors > 1].tolist())

    def scope_within(self, runs: Offsets) -> Ref[Scope]:
        """Returns the scope whose vicinity is these ascending ranges of venues."""
        return wrap(Scope(self._scope.area._replace(is_list=True, listed=runs), self._scope.rules))

    @cached_property
    def cards(self) -> CardTable:
        """What answers show. A change to a venue ends the plan's use, so the table is refreshed only here."""
        return self.tables.get(CardTable)

    @cached_property
    def facts(self) -> Ref[Facts]:
        """What reasons are drawn from."""
        return self.planner.facts(self._stamp, self.options.visited == "only")

    @cached_property
    def key(self) -> bytes:
        """What a cursor is tied to, beside the user."""
        return options_key(self.options)


def _is_search(options: Options) -> bool:
    """Says whether the options ask for particular venues, which may lie anywhere."""
    filters = (
        options.categories,
        options.text,
        options.where,
        options.bbox,
        options.named_only,
        options.open == "known",
    )
    return any(filters) or options.among is not None or bool(options.boost or options.companions)


def _is_few_texts(value: Any) -> bool:
    return type(value) in (list, tuple) and len(value) <= 10 and all(type(item) is str for item in value)


def _tie_rank(state: State) -> np.ndarray:
    dataset = state.dataset
    return np.concatenate([dataset.venues.tie_rank, dataset.cold_venues.tie_rank + np.int32(dataset.venue_count)])


def _shareable_visitors(state: State) -> CSR:
    dataset, checkins = state.dataset, state.dataset.checkins
    if not state.privacy:
        return dataset.visitors
    counted = shareable_checkins(dataset) & dataset.established[checkins.user]
    return CSR.between(checkins.venue[counted], checkins.user[counted], dataset.venue_count)
