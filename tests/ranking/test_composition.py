"""Any mix of a query's parts gives what a plain loop over the venues does."""

from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.tables import ids
from support.twin import CENTRE, FRIENDS, Shortlisting, Thorough, Town

pytestmark = pytest.mark.slow
TOWN = Town()
some_venues = st.lists(st.sampled_from([venue["venue"] for venue in TOWN.venues] + ["unknown"]), max_size=60)
times = st.sampled_from([f"2024-07-05T{hour:02}:30:00+02:00" for hour in (3, 9, 16, 20)])
texts = [
    "garden",
    "GOLD",
    "g",
    "nordci",
    "royal pub",
    "little gar",
    "ramen",
    "bakerry",
    "xyz",
    TOWN.venues[140]["name"],
]
PARTS = {
    "user": st.sampled_from(["ann", "dan", "stranger"]),
    "near": st.sampled_from([CENTRE, (55.69, 12.59)]),
    "time": times,
    "arrive": times,
    "radius_m": st.sampled_from([900, 5000]),
    "bbox": st.sampled_from([(55.665, 12.55, 55.69, 12.6), (55.68, 12.5, 55.8, 12.575)]),
    "among": some_venues,
    "exclude": some_venues,
    "history": some_venues,
    "text": st.sampled_from(texts),
    "categories": st.sampled_from([["food"], ["pub", "museum", "ramen"]]),
    "exclude_categories": st.sampled_from([["bakery"], ["nightlife", "zoo"]]),
    "where": st.sampled_from([{"price": {"max": 2}}, {"price": [1, 3, 4], "wheelchair": "yes"}]),
    "open": st.sampled_from(["likely", "known", "any"]),
    "visited": st.sampled_from(["exclude", "include", "only"]),
    "destinations_only": st.just(True),
    "max_per_category": st.sampled_from([1, 4]),
    "boost": st.dictionaries(st.sampled_from([venue["venue"] for venue in TOWN.venues]), st.sampled_from([0.3, 3])),
    "companions": st.sampled_from([FRIENDS, FRIENDS[:1]]),
}


@st.composite
def queries(draw, without=()):
    names = draw(st.lists(st.sampled_from([name for name in PARTS if name not in without]), unique=True, max_size=7))
    query = {name: draw(PARTS[name]) for name in names}
    return query | {"user": "ann"} if "companions" in query else query


@pytest.fixture(scope="module")
def model():
    return TOWN.model(Thorough)


@pytest.fixture(scope="module")
def shortlisting():
    return TOWN.model(Shortlisting)


def expected(model, query):
    return TOWN.ranked({user: model.live.index_of(user) for user in TOWN.visited}, **query)


def every_page(model, query, k):
    pages = [model.recommend(**query, k=k)]
    while pages[-1].cursor:
        pages.append(model.recommend(**query, k=k, after=pages[-1].cursor))
    assert all(pages[1:]), "a cursor led to an empty page"
    return [venue for page in pages for venue in ids(page)]


@settings(max_examples=200)
@given(queries())
def test_a_list_equals_the_twins(model, query):
    assert ids(model.recommend(**query, k=200)) == expected(model, query)


@settings(max_examples=60)
@given(queries(without=["companions"]), st.sampled_from([7, 40]))
def test_the_pages_together_equal_the_twins_list(model, query, k):
    assert every_page(model, query, k) == expected(model, query)


@settings(max_examples=60)
@given(queries(), st.sampled_from([7, 40]))
def test_pages_of_a_shortlist_repeat_and_skip_nothing(shortlisting, query, k):
    query.pop("max_per_category", None)
    assert sorted(every_page(shortlisting, query, k)) == sorted(expected(shortlisting, query))


@settings(max_examples=60)
@given(queries(without=["companions", "bbox", "max_per_category", "boost", "time", "arrive"]), st.sampled_from([3, 25]))
def test_a_shortlist_loses_nothing_on_any_page(shortlisting, query, k):
    assert every_page(shortlisting, query | {"fallback": False}, k) == expected(shortlisting, query)


@given(queries(without=["user", "near", "time", "arrive"]))
def test_a_batch_equals_single_queries(shortlisting, query):
    users = [query.pop("user")] * 3 if "user" in query else ["ann", None, "dan"]
    noon, night = "2024-07-05T12:00:00+02:00", "2024-07-05T22:00:00+02:00"
    positions = {"lat": [CENTRE[0], None, 55.69], "lon": [CENTRE[1], None, 12.59]}
    table = pl.DataFrame({"user": users, "time": [noon, None, noon], "arrive": [None, None, night]} | positions)
    batch = shortlisting.recommend_many(table, reasons=True, **query)
    for row, (user, time, arrive, lat, lon) in enumerate(table.rows()):
        places = shortlisting.recommend(user, lat and (lat, lon), time=time, arrive=arrive, **query)
        assert batch.filter(query=row).drop("query").rows() == places.to_polars().rows()


def test_queries_go_on_while_venues_are_added():
    model = TOWN.model(Thorough)
    query = {"text": "zebra", "where": {"price": 1}, "destinations_only": True, "max_per_category": 1, "k": 500}

    def add_venues():
        for number in range(300):
            details = {"name": f"Zebra z{number}", "category": f"Cafe {number}", "attributes": {"price": 1}}
            model.add_venue(f"z{number}", CENTRE, public=True, **details)

    lengths = [len(model.recommend(**query))]
    with ThreadPoolExecutor(1) as pool:
        adding = pool.submit(add_venues)
        while not adding.done():
            lengths.append(len(model.recommend(**query)))
        adding.result()
    assert lengths == sorted(lengths)
    assert len(model.recommend(**query)) == 300
