"""One request for an itinerary in the model's indices, and the questions that it puts to the ranking path."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from placewalk.arrays import Floats, Indices, Mask
from placewalk.data.categories import KINDS, TRAITS, family_of, kinds_of, kinds_wanted
from placewalk.geo import points, positions
from placewalk.query.options import Options
from placewalk.query.parts import WHOLE_EARTH_M
from placewalk.ranking.output import places_of
from placewalk.ranking.parts.base import Draft
from placewalk.ranking.parts.categories import CategoryTable, KindTable
from placewalk.ranking.pipeline import Ranking
from placewalk.ranking.places import Places
from placewalk.ranking.plan import Plan, Planner
from placewalk.ranking.resolve import one_query

VenueTest = Callable[[Indices], Mask]
_IS_MEAL = np.array([*(TRAITS[kind].meal for kind in KINDS), False])
# The candidates have passed the filters already, and the end need not pass them.
_NO_FILTERS: dict[str, Any] = {
    **dict.fromkeys(("bbox", "text", "max_per_category")),
    **dict.fromkeys(("categories", "exclude_categories", "exclude"), ()),
    **dict.fromkeys(("named_only", "destinations_only"), False),
    **dict.fromkeys(("visited", "dismissed"), "include"),
    "where": {},
    "open": "any",
    "radius_m": WHOLE_EARTH_M,
    "fallback": True,
}


class Spot(NamedTuple):
    """A spot is somewhere to stand: a position, and the venue there or -1."""

    venue: int
    lat: float
    lon: float


class Outing(NamedTuple):
    """Holds who goes out, from where to where, and when."""

    planner: Planner
    options: Options
    user_id: str | None
    start: Spot
    end: Spot | None
    time_s: float  # NaN for no set time

    def spot(self, venue: int) -> Spot:
        """Returns the spot at a venue."""
        return Spot(venue, *self.planner.model.live.catalogue.listing(venue)[3:5])

    def kinds(self, venues: Indices) -> Indices:
        """Returns each venue's index in KINDS, or -1."""
        return self.planner.tables.get(KindTable).kinds[venues]

    def is_meal(self, venues: Indices) -> Mask:
        """Returns which of the venues serve a meal."""
        return _IS_MEAL[self.kinds(venues)]

    def test_for(self, wanted: str) -> VenueTest:
        """Returns a test of which venues can be a stop of the wanted kind.

        It is stricter than a filter in that a Salad Bar is no "bar", and looser in that a venue with no category goes
        by its name.
        """
        tables, catalogue = self.planner.tables, self.planner.model.live.catalogue
        kinds = kinds_wanted(wanted)
        families = set(map(family_of, kinds))
        with tables.lock_of(CategoryTable):
            table = tables.get(CategoryTable)
            if not kinds:
                table.check_exists(wanted)
            suits = np.zeros(table.count + 1, bool)
            for index in table.matching(wanted).tolist():
                own = set(map(family_of, kinds_of(catalogue.categories[index])))
                suits[index] = not families or not own or not families.isdisjoint(own)
        kind_suits = np.array([*(kind in kinds for kind in KINDS), False])

        def test(venues: Indices) -> Mask:
            category, kind = catalogue.category[venues], self.kinds(venues)
            return np.where(category < 0, kind_suits[kind], suits[np.minimum(category, len(suits) - 1)])

        return test

    def candidates(self, tests: list[VenueTest | None], minutes: Floats, most: int) -> Indices:
        """Returns the best venues that pass the filters, taken in turn for each test and each moment along the way."""
        ends = [spot.venue for spot in (self.start, self.end) if spot and spot.venue >= 0]
        options = self.options.model_copy(update={"k": most, "exclude": self.options.exclude + self._ids(ends)})
        spots = self._along_the_way(len(minutes))
        moments = list(dict.fromkeys(zip(spots, minutes if np.isfinite(self.time_s) else 0 * minutes, strict=True)))
        lists = []
        for test in tests:
            plan = Plan(self.planner, options)
            if test:
                plan.steps.insert(0, partial(_keep, test))
            ranking = self._ranking(plan, *zip(*moments, strict=True))
            lists.append(np.where(_is_listed(ranking), ranking.lists["venue"], -1))
        by_rank = np.vstack(lists).T.ravel().tolist()
        return np.array([venue for venue in dict.fromkeys(by_rank) if venue >= 0][:most], np.int32)

    def scores(self, venues: Indices, spots: list[Spot], minutes: Iterable[float]) -> tuple[Floats, Floats]:
        """Returns each venue's score and rank for each spot and moment, or NaN and infinity where it has none."""
        ranking = self._ranking(self._plan_among(venues), spots, minutes)
        row, rank = np.nonzero(_is_listed(ranking))
        entries, order = ranking.lists[row, rank], np.argsort(venues)
        column = order[np.searchsorted(venues, entries["venue"], sorter=order)]
        scores, ranks = np.full((len(spots), len(venues)), np.nan), np.full((len(spots), len(venues)), np.inf)
        scores[row, column], ranks[row, column] = entries["score"], rank
        return scores, ranks

    def places(self, venues: Indices, spots: list[Spot], minutes: Iterable[float]) -> list[Places]:
        """Returns the venues as places, with their reasons, for each spot and moment."""
        ranking = self._ranking(self._plan_among(venues), spots, minutes, with_reasons=True)
        return [places_of(ranking, row, self.user_id) for row in range(len(spots))]

    def _along_the_way(self, count: int) -> list[Spot]:
        """Returns spots at equal steps from the start to the end."""
        if self.end is None:
            return [self.start] * count
        between = np.linspace(points(*self.start[1:]), points(*self.end[1:]), count)[1:-1]
        return [self.start, *(Spot(-1, lat, lon) for lat, lon in zip(*positions(between), strict=True)), self.end]

    def _plan_among(self, venues: Indices) -> Plan:
        among = {"among": self._ids(venues.tolist()), "k": len(venues)}
        return Plan(self.planner, self.options.model_copy(update=_NO_FILTERS | among))

    def _ids(self, venues: list[int]) -> tuple[str, ...]:
        return tuple(self.planner.model.live.catalogue.listing(venue)[0] for venue in venues)

    def _ranking(self, plan: Plan, spots: Any, minutes: Iterable[float], with_reasons: bool = False) -> Ranking:
        """Returns the filled ranking of the user's queries from these spots, so many minutes after the start."""
        queries = one_query(plan, self.user_id, None, None, None, None)
        rows = queries.rows.repeat(len(spots))
        rows["at"], rows["lat"], rows["lon"] = zip(*spots, strict=True)
        rows["time"] = self.time_s + 60 * np.fromiter(minutes, float)
        opinions = dict.fromkeys(range(len(rows)), queries.opinions[0]) if queries.opinions else {}
        ranking = Ranking(plan, queries._replace(rows=rows, opinions=opinions), with_reasons)
        ranking.fill(0, len(rows))
        return ranking


def _keep(test: VenueTest, draft: Draft) -> None:
    draft.block.eligible[:] &= test(draft.block.venues)


def _is_listed(ranking: Ranking) -> Mask:
    return np.arange(ranking.lists.shape[1]) < ranking.extents["length"][:, None]
