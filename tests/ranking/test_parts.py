"""Each part of a query, on cases worked by hand. `test_composition.py` checks how they combine."""

import json
import pickle
from collections import Counter
from datetime import datetime

import polars as pl
import pytest

import placewalk
from placewalk import InputError
from placewalk.data.building import build_dataset
from placewalk.datasets.simulated import CENTRE
from placewalk.ranking import paging

from support.tables import HERE, dataset_of, ids, scores

FRIDAY = "2024-05-03T{}:00-04:00"


def guide(visits=None, method="nearby", friends=(), **venues):
    """A model of public venues, 100 m apart in the order of their ids, with these details."""
    rows = [
        {"venue": venue, "lat": HERE[0] + 0.0009 * i, "lon": HERE[1], "public": True} | details
        for i, (venue, details) in enumerate(venues.items())
    ]
    for row in rows:
        row["attributes"] = json.dumps(row["attributes"]) if "attributes" in row else None
    checkins = [{"user": user, "venue": venue} for user, seen in (visits or {}).items() for venue in seen.split()]
    pairs = pl.DataFrame(list(friends), ["user", "friend"], orient="row") if friends else None
    table = pl.DataFrame(rows, infer_schema_length=None)
    return placewalk.fit(build_dataset(pl.DataFrame(checkins) if checkins else None, pairs, table), method)


@pytest.fixture(scope="module")
def street():
    return guide(
        a={"name": "Barnes & Noble", "category": "Shop:Bookstore"},
        b={"name": "Joe’s Pizza", "category": "Food:Pizza", "attributes": {"price": 1, "diet:vegan": "yes"}},
        c={"name": "The Dead Rabbit", "category": "Nightlife:Cocktail Bar", "hours": "Mo-Su 17:00-02:00"},
        d={"name": "Café Überfluß", "category": "Bakeries; Coffee Shop", "hours": "Mo-Fr 07:00-15:00"},
        e={"name": "一蘭", "category": "Restaurant", "attributes": {"cuisine": "ramen;japanese", "price": "$$$"}},
        f={"name": "Pizzeria Joe", "category": "Food:Pizza", "hours": "24/7", "attributes": {"diet:vegan": False}},
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("JOE'S pizza", "bf"),
        ("joes piz", "bf"),
        ("joespizza", "b"),
        ("pizzeria joe", "fb"),
        ("pizzreia", "f"),
        ("dead rabit", "c"),
        ("the daed rabbit", "c"),
        ("cafe uberfluss", "d"),
        ("bakery", "d"),
        ("bar", "ca"),
        ("ramen", "e"),
        ("vegan", "b"),
        ("蘭", "e"),
        ("nightlife", "c"),
        ("bor", ""),
        (".*", ""),
        ("pizza rabbit", ""),
        ("".join(map(chr, range(0x1F600, 0x1F6C8))), ""),
        ("  ", "abcdef"),
    ],
)
def test_search(street, text, expected):
    assert "".join(ids(street.recommend(near=HERE, text=text))) == expected


def test_search_follows_a_venue_that_is_added_or_renamed():
    model = guide(a={"name": "Loaf"})
    assert ids(model.recommend(text="crumb")) == []
    model.add_venue("b", HERE, name="Crumbs", public=True)
    assert ids(model.recommend(text="crumb")) == ["b"]
    model.add_venue("b", HERE, name="Loaf Two")
    assert (ids(model.recommend(text="crumb")), model.recommend(text="loaf")[1].name) == ([], "Loaf Two")


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ({"cuisine": ["Ramen", "sushi"]}, "e"),
        ({"price": {"max": 2}}, "b"),
        ({"price": {"min": 1, "max": 3}, "cuisine": "japanese"}, "e"),
        ({"diet:vegan": True}, "b"),
        ('{"diet:vegan": "no"}', "f"),
        ({"colour": "red"}, ""),
    ],
)
def test_where(street, where, expected):
    assert "".join(ids(street.recommend(near=HERE, where=where))) == expected


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"time": FRIDAY.format("09")}, "abdef"),
        ({"time": FRIDAY.format("09"), "arrive": FRIDAY.format("20")}, "abcef"),
        ({"time": FRIDAY.format("20"), "open": "known"}, "cf"),
        ({"time": FRIDAY.format("16"), "among": ["c", "d"]}, "cd"),
        ({"open": "known"}, "abcdef"),
    ],
)
def test_open(street, query, expected):
    assert "".join(ids(street.recommend(near=HERE, **query))) == expected


def test_a_place_with_no_hours_sinks_when_others_of_its_kind_are_shut():
    cafes = {f"c{number}": {"category": "Cafe", "hours": "07:00-18:00"} for number in range(5)}
    model = guide(a={"category": "Cafe"}, b={"category": "Pub"}, **cafes)
    assert [ids(model.recommend(near=HERE, time=FRIDAY.format(hour)))[0] for hour in ("09", "23")] == ["a", "b"]


def test_a_place_carries_its_closing_time_and_attributes(street):
    pizza, bar, always = street.recommend(near=HERE, time="2024-05-04T01:00Z", among=["b", "c", "f"])
    assert bar.open_until.isoformat() == "2024-05-04T02:00:00-04:00"
    assert (bar.reason, bar.reason_code, bar.reason_values) == ("open until 02:00", "open_until", {"time": "02:00"})
    assert pizza.open_until is always.open_until is None
    assert pizza.attributes == {"price": 1, "diet:vegan": "yes"}
    with pytest.raises(TypeError):
        pizza.attributes["price"] = 4
    assert {pickle.loads(pickle.dumps(pizza))} == {pizza}


def test_a_box_may_cross_the_date_line():
    model = guide(east={"lat": -17, "lon": 179.9}, west={"lat": -17, "lon": -179.9}, far={"lat": -17, "lon": 0})
    assert set(ids(model.recommend(bbox=(-18, 179, -16, -179)))) == {"east", "west"}
    assert ids(model.recommend(bbox="-18,-179,-16,179")) == ["far"]


def test_a_viewport_spreads_its_places_unless_there_is_a_position():
    crowd = {f"p{number}": "a b c" + " z" * (number < 5) for number in range(9)}
    close = {venue: {"lat": HERE[0] + offset} for venue, offset in zip("abc", (0, 1e-4, 2e-4), strict=True)}
    model, box = guide(crowd, "popular", **close, z={"lat": HERE[0] + 0.05}), (40.74, -74, 40.8, -73.9)
    assert ids(model.recommend(bbox=box)) == ["a", "z", "b", "c"]
    assert ids(model.recommend(bbox=box, near=HERE)) == ["a", "b", "c", "z"]


def test_a_boost_lifts_and_marks_a_place_but_escapes_no_filter(street):
    places = street.recommend(near=HERE, boost={"f": 100, "a": 0.01, "c": 100, "?": 2}, time=FRIDAY.format("09"))
    assert [(place.venue, place.promoted) for place in places] == [("f", True), *((venue, False) for venue in "bdea")]


def test_a_limit_counts_each_specific_label():
    labels = ["Restaurants; Pizza", "Restaurants; Thai", "Bars; Pizza", "Food:Thai", "Bars", "Restaurants"]
    model = guide(**{venue: {"category": text} for venue, text in zip("abcdef", labels, strict=True)})
    assert ids(model.recommend(near=HERE, max_per_category=1)) == ["a", "b", "e", "f"]


def test_a_city_with_no_checkins_is_ranked_by_popularity_and_distance():
    model = guide(a={}, b={}, c={"popularity": 900.0}, method="tlorw")
    assert [(place.venue, place.reason_code) for place in model.recommend(near=HERE)][:2] == [
        ("c", "well_known"),
        ("a", "close"),
    ]
    assert model.locals(HERE).is_empty()


def test_a_group_gets_what_its_least_pleased_member_likes_best():
    visits = {"ann": "a a a a b b b c", "bob": "a b b b c c c c"}
    model = guide(visits, "favourites", [("ann", "bob")], a={}, b={}, c={})
    assert ids(model.recommend("ann", visited="only"))[0] == "a"
    assert ids(model.recommend("ann", visited="only", companions=["bob"]))[0] == "b"
    model.feedback("bob", "b", "dismiss")
    assert ids(model.recommend("ann", visited="only", companions=["bob"]))[-1] == "b"
    for user, companion in (("ann", "nobody"), ("ann", "ann"), (None, "bob")):
        with pytest.raises(InputError, match="must be the user's friends"):
            model.recommend(user, companions=companion)


@pytest.mark.parametrize(
    ("feedback", "raises"), [(["dismiss"], False), (["like"], True), (["save"], True), (["rating", 1], False)]
)
def test_feedback_moves_similar_places_and_no_others(feedback, raises):
    categories = {"a": "Ramen Restaurant", "b": "Ramen Restaurant", "c": "Thai Restaurant", "d": "Park"}
    model = guide({"bob": "a b c d"}, "popular", **{venue: {"category": text} for venue, text in categories.items()})
    kind, *value = feedback
    model.feedback("ann", "a", kind, value=next(iter(value), None))
    after = scores(model.recommend("ann"))
    assert after["d"] == 1
    assert after["b"] > after["c"] > 1 if raises else after["b"] < after["c"] < 1
    assert ("a" in after) == (kind != "dismiss")
    assert set(scores(model.recommend("bob", visited="include")).values()) == {1}
    model.remove_feedback("ann", "a", kind)
    assert set(scores(model.recommend("ann")).values()) == {1}


def test_a_saved_place_rises_and_says_so_and_a_search_finds_a_dismissed_one():
    model = guide(a={"name": "Loaf"}, b={}, c={})
    model.feedback("ann", "b", "save")
    assert model.recommend("ann", HERE)[0].reason == "you saved this"
    model.feedback("ann", "a", "dismiss")
    found = [ids(model.recommend("ann", **query)) for query in ({"text": "loaf"}, {"among": "a"})]
    assert found == [["a"], []]
    assert model.recommend("ann", text="loaf", dismissed="exclude") == []


def test_a_mean_rating_counts_once_five_established_people_have_given_one():
    model = guide({f"p{number}": "a b c" for number in range(5)}, "popular", a={}, b={}, c={})
    for user in ("p0", "p1", "p2", "p3", "fake1", "fake2"):
        model.feedback(user, "c", "rating", value=5)
    assert ids(model.recommend()) == ["a", "b", "c"]
    model.feedback("p4", "c", "rating", value=3)
    assert model.recommend()[0].reason == "rated 4.6 out of 5"
    model.erase_user("p4")
    assert ids(model.recommend()) == ["a", "b", "c"]


@pytest.mark.slow
def test_no_reason_takes_over_the_lists(city):
    queries = pl.DataFrame({"user": city.user_ids.series, "lat": CENTRE[0], "lon": CENTRE[1]})
    queries = queries.with_columns(time=datetime.fromisoformat(FRIDAY.format("19")))
    codes = Counter(placewalk.fit(city, lessons=0).recommend_many(queries, reasons=True)["reason_code"])
    assert max(codes.values()) <= 0.4 * codes.total()


def test_pages_keep_their_position_and_survive_changes_and_another_model():
    venues = {venue: {} for venue in "abcdefg"}
    model = guide({"ann": "g"}, **venues)
    first = model.recommend("ann", at="g", k=2)
    assert ids(first) == ["f", "e"]
    replica = guide({"ann": "g", "bob": "e f a"}, **venues)
    replica.close_venue("d")
    second = replica.recommend("ann", near=(0, 0), k=2, after=pickle.loads(pickle.dumps(first)).cursor)
    assert (ids(second), second.to_polars()["rank"].to_list()) == (["a", "c"], [3, 4])
    last = replica.recommend("ann", k=1, after=second.cursor)
    assert (ids(last), last.cursor) == (["b"], None)


def test_there_is_no_cursor_past_the_deepest_page():
    model = placewalk.fit(dataset_of({"ann": " ".join(map(str, range(600)))}), "popular", privacy=False)
    cursor = model.recommend(k=paging.DEEPEST_PAGE - 1).cursor
    assert len(cursor) < 4100
    last = model.recommend(k=1, after=cursor)
    assert (len(last), last.cursor) == (1, None)


def test_a_cursor_is_refused_for_another_query(street):
    cursor = street.recommend("ann", k=1, categories="food").cursor
    assert street.recommend("ann", k=5, categories=["food"], after=cursor)
    others = [{"user": "bob"}, {"categories": None}, {"surprise": 1}]
    for change in [*others, *({"after": bad} for bad in (cursor[:-3], "", "é", 7, "c" * 10**6))]:
        with pytest.raises(InputError, match="cursor"):
            street.recommend(**{"user": "ann", "categories": "food", "after": cursor} | change)
    with pytest.raises(InputError, match="batch cannot"):
        street.recommend_many(pl.DataFrame({"user": ["ann"]}), after=cursor)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"bbox": (41, -74, 40, -73)}, "south below north"),
        ({"bbox": (40, -74, 41)}, "bbox"),
        ({"bbox": "40,-74,nan,-73"}, "bbox"),
        ({"text": "x" * 201}, "200 characters"),
        ({"text": 5}, "text"),
        ({"text": "\ud800"}, "text"),
        ({"where": {"price": {"under": 2}}}, "`min` and `max`"),
        ({"where": {"price": {"max": float("nan")}}}, "`min` and `max`"),
        ({"where": {"price": [[1]]}}, "where"),
        ({"where": "price=2"}, "JSON object"),
        ({"where": "[" * 100_000}, "JSON object"),
        ({"open": "now"}, "'likely', 'known' or 'any'"),
        ({"boost": {"a": 0}}, "boost"),
        ({"boost": dict.fromkeys(range(1001), 2)}, "1000"),
        ({"companions": range(11)}, "at most 10"),
        ({"categories": ["food"] * 101}, "at most 100"),
        ({"arrive": "at eight"}, "Cannot read the time"),
    ],
)
def test_a_bad_part_names_its_cause(street, query, message):
    with pytest.raises(InputError, match=message):
        street.recommend(**query)


@pytest.mark.parametrize("time", ["0001-01-02T00:00Z", "9999-12-31T23:00Z"])
def test_hours_are_unknown_at_an_absurd_time(street, time):
    assert len(street.recommend(time=time)) == 6
