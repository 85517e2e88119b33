"""A venue's details, and the counts of categories."""

import pytest

import placewalk
from placewalk.datasets.simulated import CENTRE

from support.tables import HERE, dataset_of


@pytest.fixture
def model():
    venues = [
        {"venue": "a", "name": "Ivan", "category": "Food:Ramen", "hours": "Mo-Fr 12:00-22:00", "cuisine": "ramen"},
        {"venue": "b", "category": "Pub; Pizza Place"},
        {"venue": "c", "category": "Pubs"},
        {"venue": "home", "category": "Home (private)"},
    ]
    return placewalk.fit(dataset_of({"ann": "a home"}, venues=venues), "nearby")


def test_details_follow_the_hour_and_the_writes(model):
    details = model.venue("a", time="2024-05-03T18:00-04:00")
    assert details[:5] == ("a", "Ivan", "Food:Ramen", "asian_restaurant", "food")
    assert (details.timezone, details.attributes) == ("America/New_York", {"cuisine": "ramen"})
    assert (details.open, details.open_until.isoformat()) == (True, "2024-05-03T22:00:00-04:00")
    assert [model.venue("a", time=time).open for time in ("2024-05-04T18:00-04:00", None)] == [False, None]
    model.close_venue("a")
    details = model.venue("a", time="2024-05-03T18:00-04:00")
    assert (details.closed, details.open, details.open_until) == (True, False, None)


def test_a_home_has_details_only_for_its_visitors(model):
    assert model.venue("home", "ann").kind == "home"
    for venue, user in (("home", None), ("home", "bob"), ("nowhere", "ann")):
        with pytest.raises(placewalk.InputError, match=f"^There is no venue '{venue}'. Check the id.$"):
            model.venue(venue, user)


def test_categories_count_public_open_venues(model):
    counts = dict(model.categories()["category", "venues"].rows())
    assert {name: counts[name] for name in ("food", "nightlife", "pub", "Ramen")} == {
        "food": 2,
        "nightlife": 2,
        "pub": 2,
        "Ramen": 1,
    }
    assert not [name for name in counts if "home" in name.lower()]
    model.close_venue("c")
    assert model.categories().filter(category="pub").row(0) == ("pub", "kind", "nightlife", 1)
    assert model.categories(HERE, radius_m=50).filter(level="family")["category"].to_list() == ["food"]


def test_each_count_is_what_its_filter_finds(city):
    model = placewalk.fit(city, "nearby")
    counts = model.categories(CENTRE)
    assert len(counts) > 30
    for category, count in counts["category", "venues"].rows():
        assert len(model.recommend(near=CENTRE, categories=[category], k=1000)) == count
