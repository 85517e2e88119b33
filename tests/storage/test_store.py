import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial

import pytest
import sqlalchemy as sa

import placewalk
from placewalk import InputError
from placewalk.live.events import Event
from placewalk.storage.database import connect, url_of
from placewalk.storage.errors import Unavailable
from placewalk.storage.schema import LISTS, SCHEMA, TABLES
from placewalk.storage.store import EventStore

from support.serving import eventually
from support.tables import HERE, dataset_of
from support.writes import Replica, at, venue_row, village, visits

ERASURE = Event("erase_user", 2e9, "ann", recorded=2e9)


def check_in(user, id=None):
    return Event("check_in", 1_600_000_000.123456, user, "a", 40.123456789, -73.9, id=id, recorded=1.5, followed=True)


def everything_in(store):
    with store.connection() as connection:
        return repr([connection.execute(table.select()).all() for table in TABLES.tables.values()])


def on_disk(folder):
    """It leaves out the index of the write-ahead log, since closing that file would drop this process's locks."""
    return b"".join(file.read_bytes() for file in folder.iterdir() if not file.name.endswith("-shm"))


def test_writes_come_back_exactly_and_retries_are_dropped(store):
    venue = Event("add_venue", 1.5, None, "'; --😀", 1.0, 2.0, details={"name": "%s :name \0", "public": False})
    feedback = Event("feedback", 1.5, "ann", "a", id="1", details={"kind": "like"})
    batch, count = store.append([check_in("ann", "1"), venue, check_in("ann", "1"), check_in("bob", "1"), feedback], 0)
    assert (batch.writes, count) == ([check_in("ann", "1"), venue, check_in("bob", "1"), feedback], 4)
    assert store.read(0) == batch
    assert store.append([check_in("ann", "1")], batch.last) == (([], batch.last), 0)
    assert store.append([], 0) == (batch, 0)


def test_a_follower_misses_none_of_many_writers(database):
    def send(own, write):
        with suppress(Unavailable):  # after a stalled disk, as a client does
            return own.append([write], own.last())

    def write(user):
        with closing(EventStore(database)) as own:  # they also race to make the tables
            for number in range(25):
                eventually(partial(send, own, check_in(user, str(number // 2))))

    with ThreadPoolExecutor() as pool:
        writers, seen, last = [pool.submit(write, user) for user in "abcd"], [], 0
        with closing(EventStore(database)) as follower:
            while not all(writer.done() for writer in writers) or last < follower.last():
                writes, last = follower.read(last)
                seen += writes
    assert [writer.result() for writer in writers] == [None] * 4
    assert sorted(write.user for write in seen) == sorted("abcd" * 13)


def test_an_erasure_leaves_only_markers(store):
    replica = Replica(village(), store)
    replica.add_venue("first-flat", HERE, name="The Burrow", category="Home")
    replica.close_venue("first-flat")
    replica.check_in_many([{"user": "zoe", "venue": "first-flat"}, {"user": "bob", "venue": "b"}])
    replica.feedback("zoe", "b", "rating", 3)
    replica.add_friendship("bob", "zoe")
    with store.connection() as connection:
        connection.execute(LISTS.insert().values(id="shown", user="zoe", time=0, expires=0))
        connection.commit()
    replica.erase_user("zoe")
    store.vacuum()

    assert replica.check_in("zoe", "first-flat", time=at(0)) == (0, 1, ["first-flat"])
    assert [event.type for event in store.read(0).writes] == ["check_in", "erase_user", "forget_venue"]
    assert not any(secret in everything_in(store) for secret in ("first-flat", "Burrow", "shown"))
    for model in (replica.refit(), Replica(replica.refit(), store).refit(), Replica(village(), store).refit()):
        assert (venue_row(model, "first-flat"), visits(model, "zoe")) == (None, {})


def test_an_erasure_finds_a_home_that_another_replica_recorded(store):
    one, other = Replica(village(), store), Replica(village(), store)
    one.add_venue("first-flat", HERE, category="Home")
    one.check_in("zoe", "first-flat")
    other.erase_user("zoe")
    assert "first-flat" not in everything_in(store)


def test_a_refit_deletes_a_home_that_the_erasing_model_did_not_know_as_one(store):
    Replica(village(), store).add_venue("first-flat", HERE, category="Home")
    Replica(village(), store).erase_user("zoe")
    nightly = placewalk.fit(dataset_of({"zoe": "first-flat", "bob": "a"}), "nearby")
    Replica(nightly, store).refit()
    assert "first-flat" not in everything_in(store)


def test_a_venue_that_a_write_made_private_stays_hidden_once_that_write_is_erased(store):
    replica = Replica(village(), store)
    replica.add_venue("e", HERE, public=False)
    replica.erase_user("eve")
    assert Replica(village(), store).live.catalogue.find("e") == -1


def test_erased_rows_leave_sqlites_files_at_once(tmp_path):
    with closing(EventStore(tmp_path / "writes.sqlite")) as store:
        store.append([check_in(user, f"{user}-secret-{i}") for i in range(500) for user in ("ann", "bob")], 0)
        assert b"ann-secret" in on_disk(tmp_path)
        store.append([ERASURE], 0)
        assert b"ann-secret" not in on_disk(tmp_path)
        assert {file.stat().st_mode & 0o777 for file in tmp_path.iterdir()} == {0o600}


@pytest.mark.parametrize("then", ["poll", "close", "open"])
def test_erased_rows_go_as_soon_as_a_backup_lets_go(tmp_path, then):
    file = tmp_path / "writes.sqlite"
    with closing(EventStore(file)) as store, closing(sqlite3.connect(file)) as backup:
        store.append([check_in("ann", "ann-secret")], 0)
        backup.execute("BEGIN")
        backup.execute("SELECT count(*) FROM placewalk_events").fetchall()
        store.append([ERASURE], 0)
        store.last()
        assert b"ann-secret" in on_disk(tmp_path)
        backup.rollback()
        {"poll": store.last, "close": store.close, "open": lambda: EventStore(file).close()}[then]()
        assert b"ann-secret" not in on_disk(tmp_path)


def test_a_full_disk_is_named_as_the_cause_and_loses_nothing(tmp_path):
    with closing(EventStore(tmp_path / "writes.sqlite")) as store:
        store.append([check_in("ann")], 0)
        with store.connection() as connection:
            connection.exec_driver_sql("PRAGMA max_page_count = 1")
        with pytest.raises(Unavailable, match="disk is full"):
            store.append([check_in("bob", str(number)) for number in range(1000)], 0)
        assert store.read(0).writes == [check_in("ann")]


def test_a_new_file_that_another_replica_is_setting_up_is_waited_for(tmp_path):
    with closing(sqlite3.connect(tmp_path / "writes.sqlite", check_same_thread=False)) as other:
        other.execute("BEGIN IMMEDIATE")
        (finishing := threading.Timer(0.3, other.commit)).start()
        try:
            with closing(EventStore(tmp_path / "writes.sqlite")) as store:
                assert store.last() == 0
        finally:
            finishing.join()


def test_a_refit_does_not_take_another_database_for_one_with_no_erasures(database):
    connect(url_of(database)).dispose()
    for _ in range(2):
        with pytest.raises(InputError, match="No writes are recorded"):
            EventStore(database, create=False)


def test_a_newer_schema_is_refused(store, database):
    engine = connect(url_of(database))
    with engine.begin() as connection:
        connection.execute(SCHEMA.update().values(version=3))
    engine.dispose()
    with pytest.raises(InputError, match=r"schema version 3.*upgrade"):
        EventStore(database)


@pytest.mark.parametrize(
    "database",
    [
        "postgresql:/me:hunter2@127.0.0.1/db",
        "me:hunter2@127.0.0.1/db",
        "mysql://me:hunter2@127.0.0.1/db",
        "postgresql://me:x@hunter2@127.0.0.1/db",
        "password=hunter2",
        "sqlite://",
    ],
)
def test_an_unusable_url_is_refused_without_its_password(database):
    with pytest.raises(InputError, match="Cannot use that database") as refusal:
        EventStore(database)
    assert "hunter2" not in str(refusal.value)


def test_a_missing_database_is_named_without_its_password(postgres_url):
    url = sa.make_url(postgres_url).set(password="hunter2", database="absent")
    with pytest.raises(InputError, match="Cannot open the database") as refusal:
        EventStore(url.render_as_string(hide_password=False))
    assert "hunter2" not in str(refusal.value)


def test_another_file_is_not_taken_for_a_database(tmp_path):
    (path := tmp_path / "notes.txt").write_text("These are notes, and no database. " * 10)
    before = path.read_bytes()
    with pytest.raises(InputError, match="not a database"):
        EventStore(path)
    assert path.read_bytes() == before
