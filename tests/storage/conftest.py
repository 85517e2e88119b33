from contextlib import closing

import pytest

from placewalk.storage.store import EventStore

from support.writes import village


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    return str(tmp_path / "writes.sqlite") if request.param == "sqlite" else request.getfixturevalue("postgres_url")


@pytest.fixture
def store(database):
    with closing(EventStore(database)) as store:
        yield store


@pytest.fixture
def path(tmp_path):
    village().save(tmp_path / "city.placewalk")
    return tmp_path / "city.placewalk"
