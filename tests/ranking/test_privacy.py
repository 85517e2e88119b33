import pytest

import placewalk

from support.tables import HERE, dataset_of, ids

HOMES = [
    "Private residence",
    "Apartment",
    "House",
    "Residential",
    "Apartment or Condo",
    "Places > Home",
    "home,private",
]
HOMES += ["apartment_building", "home_private", "Places/Home", "My Home"]
PLACEHOLDERS = ["NULL", "\\N", "N/A", "-", "Unknown", "Uncategorized", "Other"]


@pytest.mark.parametrize(
    ("venue", "visitors", "private"),
    [
        ({"category": "Home (private)"}, 50, True),
        ({"category": "Residence"}, 50, True),
        ({"category": "Residential Building (Apartment / Condo)"}, 50, True),
        ({"category": "College Residence Hall"}, 50, True),
        ({"category": "College & Education:Dormitory"}, 50, True),
        ({"category": "Home / Work / Other:Home"}, 50, True),
        *(({"category": home}, 50, True) for home in HOMES),
        *(({"category": nothing}, visitors, visitors < 3) for nothing in PLACEHOLDERS for visitors in (2, 3)),
        ({"category": "Food:Steak House"}, 1, False),
        ({"category": "Shop:Home & Garden"}, 1, False),
        ({"category": "カフェ"}, 1, False),
        ({"category": "☕"}, 1, False),
        ({"category": "Home / Work / Other:Library"}, 1, False),
        ({"category": "Furniture / Home Store"}, 1, False),
        ({"category": "Bar", "name": "Home"}, 1, False),
        ({}, 2, True),
        ({}, 3, False),
        ({"name": "Home"}, 9, True),
        ({"name": "Home"}, 10, False),
        ({"name": "Ann’s apartment"}, 9, True),
        ({"name": "12 Elm St Apt 7C"}, 9, True),
        ({"name": "Ann's Steak House"}, 3, False),
        ({"name": "The Home Depot"}, 3, False),
        ({"public": True, "category": "Residence"}, 1, False),
        ({"public": False, "category": "Bar"}, 50, True),
    ],
)
def test_which_venues_are_private(venue, visitors, private):
    dataset = dataset_of({f"u{i}": "v" for i in range(visitors)}, venues=[{"venue": "v", **venue}])
    model = placewalk.fit(dataset, "popular")
    assert ids(model.recommend("stranger")) == ([] if private else ["v"])
    assert ids(model.recommend("u0", visited="include")) == ["v"]
    assert bool(model.privacy_note()) == private


@pytest.fixture
def model():
    return placewalk.fit(
        dataset_of({"ann": "bar home", "bob": "bar", "cat": "bar"}, venues=[{"venue": "x"}]), "tlorw", popular_share=1
    )


def test_standing_at_a_strangers_home_fails_as_an_unknown_id_does(model):
    for venue in ("home", "x", "nowhere"):
        with pytest.raises(placewalk.InputError, match=f"^There is no venue '{venue}' to stand at"):
            model.recommend("bob", at=venue)
    assert ids(model.recommend("ann", at="home", visited="include")) == ["bar"]


def test_a_history_grants_no_access(model):
    assert ids(model.recommend("bob", history=["home", "x"], visited="only")) == ["bar"]


def test_locals_and_the_subgraph_hide_homes(model):
    assert model.locals(HERE).filter(role="popular")["id"].to_list() == ["bar"]
    assert model.subgraph("bob", HERE)["venue"].to_list() == ["bar"]
    assert model.subgraph("ann", HERE)["venue"].to_list() == ["bar", "home"]
