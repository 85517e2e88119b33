"""Similar places by their traits."""

import pytest

import placewalk

from support.tables import HERE, dataset_of

REGULARS = ("ann", "bob", "cat")


def model_of(venues, visits=None):
    rows = [{"venue": venue, "lat": HERE[0], "lon": HERE[1]} | row for venue, row in venues.items()]
    return placewalk.fit(dataset_of(visits or {"zed": next(iter(venues))}, venues=rows), "nearby")


def like(model, *arguments, **options):
    return model.similar(*arguments, **options)["venue"].to_list()


def test_the_same_category_comes_before_the_same_kind_and_then_the_same_family():
    categories = ["Ramen Restaurant", "Museum", "Bakery", "Thai Restaurant", "Ramen Restaurant"]
    model = model_of({venue: {"category": category} for venue, category in zip("abcde", categories, strict=True)})
    places = model.similar("a")
    assert places["venue"].to_list() == ["e", "d", "c", "b"]
    assert places["similarity"].is_between(0, 1).all()


@pytest.mark.parametrize(
    ("alike", "unlike"),
    [
        ({"name": "Blue Bottle"}, {"name": "Grumpy"}),
        ({"cuisine": "danish"}, {"cuisine": "french"}),
        ({"hours": "18:00-02:00"}, {"hours": "07:00-15:00"}),
    ],
)
def test_each_trait_counts(alike, unlike):
    for first, second in (("b", "c"), ("c", "b")):
        venues = {"a": alike, first: alike, second: unlike}
        assert like(model_of({venue: row | {"category": "Cafe"} for venue, row in venues.items()}), "a") == [
            first,
            second,
        ]


def test_a_shared_cuisine_across_town_beats_hundreds_of_neighbours():
    venues = {f"v{number}": {"category": "Restaurant"} for number in range(300)}
    ramen = {"category": "Restaurant", "cuisine": "ramen"}
    assert like(model_of(venues | {"a": ramen, "b": ramen | {"lat": HERE[0] + 0.02}}), "a", 1) == ["b"]


def test_one_chain_does_not_fill_the_list():
    branches = {f"branch{number}": {"category": "Bakery", "name": "Loaf"} for number in range(9)}
    found = like(model_of(branches | {"rival": {"category": "Bakery", "name": "Crumb"}}), "branch0", 4)
    assert found[0].startswith("branch")
    assert "rival" in found


def worlds(sharers, category="Cafe"):
    """Two models that differ only in whether the sharers of `a` went to `b` or to `c`. Others make up the numbers."""
    venues = {"a": {"category": "Cafe"}, "b": {"category": category}, "c": {"category": category}}
    for theirs, other in (("b", "c"), ("c", "b")):
        yield model_of(venues, dict.fromkeys(sharers, f"a {theirs}") | {f"not {user}": other for user in sharers})


def test_three_shared_visitors_count():
    assert [like(model, "a") for model in worlds(REGULARS)] == [["b", "c"], ["c", "b"]]


def test_two_shared_visitors_show_nothing_and_the_user_is_not_a_third():
    for sharers, user in ((REGULARS[:2], None), (REGULARS, "ann")):
        one, other = (model.similar("a", user=user) for model in worlds(sharers))
        assert one.equals(other)


def test_sensitive_venues_are_listed_but_share_no_visitors():
    one, other = worlds(REGULARS, "Gay Bar")
    assert one.similar("a").equals(other.similar("a"))
    assert one.similar("b").equals(other.similar("b"))
    assert len(one.similar("a")) == 2


def test_an_erased_person_is_no_shared_visitor():
    one, other = worlds(REGULARS)
    for model in (one, other):
        model.erase_user("cat")
    assert one.similar("a").equals(other.similar("a"))


def test_positions_filters_and_live_changes():
    venues = {venue: {"category": "Cafe"} for venue in "abc"} | {"d": {"category": "Pub", "hours": "18:00-23:00"}}
    model = model_of(venues | {"far": {"category": "Cafe", "lat": 55.68, "lon": 12.57}})
    assert like(model, "a", 3) == ["b", "c", "d"]
    assert like(model, "a") == ["b", "c", "far", "d"]
    assert model.similar("a", near=(55.68, 12.57))["venue", "distance_m"].rows() == [("far", 0)]
    assert like(model, "a", categories=["nightlife"]) == ["d"]
    assert like(model, "a", categories=["nightlife"], time="2024-05-03T12:00-04:00") == []
    model.close_venue("b")
    model.feedback("ann", "c", "dismiss")
    model.add_venue("new", HERE, category="Cafe")
    assert like(model, "a", 1, "ann") == ["new"]
    assert like(model, "new", 2) == ["a", "c"]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"k": 0}, "k cannot be 0"), ({"surprise": 1}, "Leave it out"), ({"categoris": "x"}, "Did you mean 'categories'")],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(placewalk.InputError, match=message):
        model_of({"a": {"category": "Cafe"}}).similar("a", **options)
