from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa

from placewalk.query.eligibility import CLOSED, PRIVATE
from placewalk.storage import schema
from placewalk.storage.database import connect, url_of
from placewalk.storage.store import EventStore

from support.writes import Replica, friends, village, visits

VERSION_1 = [
    "CREATE TABLE placewalk_schema (version INTEGER NOT NULL)",
    "INSERT INTO placewalk_schema VALUES (1)",
    """CREATE TABLE placewalk_writes (
        number BIGINT PRIMARY KEY, kind TEXT NOT NULL, time DOUBLE PRECISION NOT NULL, user_id TEXT, venue_id TEXT,
        lat DOUBLE PRECISION, lon DOUBLE PRECISION, friend_id TEXT, name TEXT, category TEXT, public BOOLEAN,
        retry_id TEXT, UNIQUE (user_id, retry_id))""",
    "CREATE INDEX placewalk_writes_friend ON placewalk_writes (friend_id) WHERE friend_id IS NOT NULL",
    """INSERT INTO placewalk_writes VALUES
        (1, 'check_in', 10, 'zoe', 'a', 0, 0, NULL, NULL, NULL, NULL, 'first'),
        (2, 'check_in', 20, 'zoe', 'b', NULL, NULL, NULL, NULL, NULL, NULL, NULL),
        (3, 'check_in', 20, 'zoe', 'b', NULL, NULL, NULL, NULL, NULL, NULL, NULL),
        (5, 'add_friendship', 30, 'zoe', NULL, NULL, NULL, 'cat', NULL, NULL, NULL, NULL),
        (6, 'add_venue', 40, NULL, 'club', 1, 2, NULL, 'The Club', 'Bar', FALSE, NULL),
        (7, 'close_venue', 50, NULL, 'c', NULL, NULL, NULL, NULL, NULL, NULL, NULL),
        (8, 'close_venue', 50, NULL, 'd', NULL, NULL, NULL, NULL, NULL, NULL, NULL),
        (9, 'reopen_venue', 60, NULL, 'd', NULL, NULL, NULL, NULL, NULL, NULL, NULL),
        (12, 'erase_user', 70, 'bob', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)""",
]


@pytest.fixture
def old(database):
    engine = connect(url_of(database))
    with engine.begin() as connection:
        for statement in VERSION_1:
            connection.exec_driver_sql(statement)
    yield engine
    engine.dispose()


def test_replicas_that_start_together_migrate_version_1_once(old, database, monkeypatch):
    def opened(_):
        with closing(EventStore(database)) as store:
            return store.identity

    monkeypatch.setattr(schema, "PAGE", 4)
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(opened, range(4)))) == 1
    assert not sa.inspect(old).has_table("placewalk_writes")
    with closing(EventStore(database)) as store:
        replica = Replica(village(), store)
        assert (replica.replayed, replica.last, store.read(0).writes[0].lat) == (9, 12, None)
        assert replica.check_in("zoe", "a", id="first").duplicates == 1
    assert (visits(replica, "zoe"), friends(replica, "zoe"), visits(replica, "bob")) == ({"a": 1, "b": 2}, ["cat"], {})
    catalogue = replica.live.catalogue
    assert (catalogue.flags[catalogue.find_all(["club", "c", "d"])] & (PRIVATE | CLOSED)).tolist() == [
        PRIVATE,
        CLOSED,
        0,
    ]
    assert catalogue.listing(catalogue.find("club")) == ("club", "The Club", "Bar", 1, 2)


def test_an_interrupted_migration_leaves_version_1_whole(old, database, monkeypatch):
    def interrupted(connection):
        schema._from_version_1(connection)
        raise KeyboardInterrupt

    monkeypatch.setattr(schema, "_STEPS", [interrupted])
    with pytest.raises(KeyboardInterrupt):
        EventStore(database)
    assert sorted(sa.inspect(old).get_table_names()) == ["placewalk_schema", "placewalk_writes"]
    monkeypatch.undo()
    with closing(EventStore(database)) as store:
        assert len(store.read(0).writes) == 9
