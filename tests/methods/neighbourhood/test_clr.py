import pytest

from support.formulas import THREE_PEOPLE, fitted, own_scores
from support.tables import dataset_of


@pytest.mark.parametrize(("venue_weight", "fourth"), [(0, 0.5 / 0.8165), (0.5, 0.5309)])
def test_three_people(venue_weight, fourth):
    model = fitted(dataset_of(THREE_PEOPLE), "clr", venue_weight=venue_weight)
    assert own_scores(model, "a") == pytest.approx({"3": 1, "4": fourth}, abs=1e-4)


def test_history_stands_for_visits():
    model = fitted(dataset_of(THREE_PEOPLE), "clr")
    assert own_scores(model, None, history=["1", "2"]) == own_scores(model, "a")
    assert own_scores(model, None) == {}


def test_the_reason_counts_only_visitors_who_share_a_venue():
    visits = {"ann": "a b", "p": "a c", "q": "b c", "r": "a b c", "stranger": "c d"}
    places = fitted(dataset_of(visits), "clr").recommend("ann", visited="include", fallback=False)
    reasons = {place.venue: place.reason for place in places}
    assert reasons["c"] == "3 people who share your places have been"
    assert reasons["a"] == "you have been here once"
