import shutil

import pytest

import placewalk

from support.serving import serving
from support.tables import dataset_of


@pytest.fixture(scope="session")
def village(tmp_path_factory):
    visits = {"ann": "a a b home", "bob": "a c", "cat": "c d", "dan": "c", "eve": "e"}
    venues = [{"venue": venue, "name": f"Café {venue}", "category": "Food:Cafe"} for venue in "abcd"]
    venues += [{"venue": "e", "category": "Park"}, {"venue": "home", "category": "Home (private)"}]
    path = tmp_path_factory.mktemp("village") / "village.placewalk"
    placewalk.fit(dataset_of(visits, [("ann", "bob")], venues), "nearby").save(path)
    return path


@pytest.fixture
def path(village, tmp_path):
    """A model file of the test's own."""
    return shutil.copy(village, tmp_path / village.name)


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    return str(tmp_path / "writes.sqlite") if request.param == "sqlite" else request.getfixturevalue("postgres_url")


@pytest.fixture(scope="module")
def reader(village, tmp_path_factory):
    """One service for the tests that change nothing."""
    path = shutil.copy(village, tmp_path_factory.mktemp("reader") / village.name)
    with serving(path, compare=["nearest"]) as client:
        yield client
