import pytest

from placewalk.data.categories import FAMILIES, KINDS, family_of, is_destination, kind_of, matches
from placewalk.data.words.phrases import shipped_list, words_of


@pytest.mark.parametrize(
    ("category", "name", "kind"),
    [
        ("Coffee Shop", None, "cafe"),
        ("CAFÉS", None, "cafe"),
        ("Hotel Bar", None, "bar"),
        ("Juice Bar", None, "dessert"),
        ("Doctor's Office", None, "clinic"),
        ("Post Office", None, "errand"),
        ("fast_food", None, "fast_food"),
        ("Food:Swiss", None, "restaurant"),
        ("Food > Something New", None, "restaurant"),
        ("Shops:Furniture / Home", None, "shop"),
        ("Home / Work / Other:Library", None, "library"),
        ("Restaurants; Pizza", None, "pizzeria"),
        ("Bakery", "The Old Bank", "bakery"),
        (None, "Bank Street Tavern", "pub"),
        (None, "French Connection", None),
        ("Zorbing", "Central Park", "park"),
        (None, None, None),
    ],
)
def test_kinds(category, name, kind):
    assert kind_of(category, name) == kind


@pytest.mark.parametrize(
    ("category", "wanted", "expected"),
    [
        ("Ramen Restaurant", "food", True),
        ("fast_food", "food", True),
        ("Pub", "Nightlife", True),
        ("Italian Restaurant", "restaurants", True),
        ("Food:Mexican", "restaurant", True),
        ("Coffee Shop", "café", True),
        ("Food:Coffee Shop", "food:coffee shop", True),
        ("Museum; Wine Bar", "nightlife", True),
        ("Wine; Bar", "wine bar", False),
        ("Salon / Barbershop", "bar", False),
        ("Sushi Restaurant", "ramen", False),
        ("Pub", "food", False),
        ("Pub", ".*", False),
        ("?", "?", True),
        (None, "food", False),
    ],
)
def test_filters(category, wanted, expected):
    assert matches(category, wanted) == expected


def test_destinations():
    places = ["Office", "Subway", "Road", "Neighborhood", "Airport Terminal", "Museum", "Zorbing", None]
    assert [place for place in places if is_destination(place)] == ["Museum", "Zorbing", None]


def test_every_word_has_one_kind_and_every_kind_a_family():
    owners = {}
    for kinds in shipped_list("kinds")["kinds"].values():
        for kind, entry in kinds.items():
            for phrase in ",".join(entry[key] for key in ("words", "general", "labels") if key in entry).split(","):
                assert owners.setdefault(words_of(phrase), kind) == kind, phrase
    assert {family_of(kind) for kind in KINDS} == set(FAMILIES)
