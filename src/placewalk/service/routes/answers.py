"""Answering the queries that came over HTTP, as JSON or GeoJSON."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import starmap
from typing import Any, NamedTuple

import msgspec
import polars as pl

from placewalk.data.io.export import features
from placewalk.errors import InputError
from placewalk.live.overlay import Overlay
from placewalk.query.eligibility import NO_VENUES, may_see
from placewalk.query.options import Options
from placewalk.ranking.batch import places_for_each
from placewalk.ranking.places import Place, Places
from placewalk.ranking.resolve import BadQuery, Question
from placewalk.service.manager import Choice, ModelManager
from placewalk.service.routes.schemas import RecommendRequest, UrlRequest

_OPTIONS = frozenset(Options.model_fields)
_VENUE_LISTS = {"history", "exclude", "among"}
_PlaceObject = msgspec.defstruct("PlaceObject", Place._fields, gc=False)  # It is encoded much faster than a dict.


class Answer(NamedTuple):
    """An answer holds a list, and the other fields of its response."""

    places: Places
    fields: dict[str, Any]

    def json(self) -> dict[str, Any]:
        """Returns the answer as `RecommendResponse` describes it."""
        return {"places": list(starmap(_PlaceObject, self.places)), **self.fields}


def feature_collection(tables: Iterable[pl.DataFrame]) -> dict[str, Any]:
    """Returns tables of places as GeoJSON, with the same features that a file would have."""
    found = list(tables)
    return {"type": "FeatureCollection", "features": features(pl.concat(found)).to_dicts() if found else []}


def answer(manager: ModelManager, query: RecommendRequest) -> Answer:
    """Returns the answer to one query."""
    choice = manager.choose(query.user, query.method, query)
    return _observed(manager, choice, query, _recommend(choice, query, datetime.now(UTC)))


def answer_all(manager: ModelManager, queries: Sequence[RecommendRequest], threads: int) -> list[Answer]:
    """Returns the answers to many queries. The first pages that share a model and options are ranked together.

    Raises:
        BadQuery: One of them is bad. None has then been counted as answered.
    """
    now, choices, lists = datetime.now(UTC), [], {}
    groups: dict[tuple[int, str], list[int]] = defaultdict(list)
    row = 0
    try:
        for row, query in enumerate(queries):
            choices.append(choice := manager.choose(query.user, query.method, query))
            if query.after is None:
                groups[id(choice.model), repr(_options(choice, query))].append(row)
            else:
                lists[row] = _recommend(choice, query, now)
        for rows in groups.values():
            row, questions = rows[0], [_question(queries[each], now) for each in rows]
            plan = choices[row].model.planner.plan(_options(choices[row], queries[row]))
            lists |= zip(rows, places_for_each(plan, questions, threads), strict=True)
    except BadQuery as error:
        raise BadQuery(rows[error.args[0]], error.args[1]) from None
    except InputError as error:
        raise BadQuery(row, error) from None
    return [_observed(manager, choices[row], query, lists[row]) for row, query in enumerate(queries)]


def _recommend(choice: Choice, query: RecommendRequest, now: datetime) -> Places:
    user, near, at, time, arrive = _question(query, now)
    options = _options(choice, query)
    return choice.model.recommend(user, near, at=at, time=time, arrive=arrive, after=query.after, **options)


def _question(query: RecommendRequest, now: datetime) -> Question:
    near = None if query.lat is None else (query.lat, query.lon)
    return Question(query.user, near, query.at, query.time or now, query.arrive)


def _options(choice: Choice, query: RecommendRequest) -> dict[str, Any]:
    options = {name: getattr(query, name) for name in sorted(query.model_fields_set & _OPTIONS)}
    if options and isinstance(query, UrlRequest):
        options |= split_lists(options, choice.model.live, query.user)
    return options


def _observed(manager: ModelManager, choice: Choice, query: RecommendRequest, places: Places) -> Answer:
    fields = {"cursor": places.cursor, "method": choice.method, "unknown_user": places.unknown_user}
    return Answer(places, fields | manager.observe(choice, query.user, places, places.first_rank))


def split_lists(options: dict[str, Any], live: Overlay, user: str | None) -> dict[str, list[str]]:
    """Returns the lists of ids among a URL's options, where people write `exclude=a,b`.

    Commas divide, unless the whole is the id of a public venue or of a friend.
    """

    def is_public_venue(whole: str) -> bool:
        return may_see(live.catalogue.flags, NO_VENUES, live.catalogue.find(whole))

    lists = {name: [*options[name], *_pieces(options[name], is_public_venue)] for name in options.keys() & _VENUE_LISTS}
    if user is not None and (companions := options.get("companions")):
        strangers = [whole for whole in companions if "," in whole and not live.are_friends(user, whole)]
        lists["companions"] = [whole for whole in companions if whole not in strangers]
        lists["companions"] += _pieces(strangers, lambda _: False)
    return lists


def _pieces(ids: Iterable[str], is_one_id: Callable[[str], bool]) -> Iterator[str]:
    for whole in ids:
        if "," in whole and not is_one_id(whole):
            yield from map(str.strip, whole.split(","))
