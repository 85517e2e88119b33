import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial

import pytest
import sqlalchemy as sa

from placewalk import InputError
from placewalk.live.events import Event, EventType
from placewalk.storage.database import connect, url_of
from placewalk.storage.store import SCHEMA, EventStore, Unavailable, store_beside

from support.serving import eventually


def check_in(user, id=None):
    return Event(EventType.CHECK_IN, 1_600_000_000.123456, user, "a", 40.123456789, -73.9, id=id)


@pytest.fixture
def store(database):
    with closing(EventStore(database)) as store:
        yield store


def test_writes_come_back_exactly_and_retries_are_dropped(store):
    venue = Event(EventType.ADD_VENUE, 1.5, None, "'; --😀", 1.0, 2.0, None, "%s :name", "Bar", False)
    page, count = store.append([check_in("ann", "1"), venue, check_in("ann", "1"), check_in("bob", "1")], 0)
    assert (page.writes, count) == ([check_in("ann"), venue, check_in("bob")], 3)
    assert store.read(0) == page
    assert store.append([check_in("ann", "1")], page.last) == (([], page.last), 0)
    assert store.append([], page.last) == (([], page.last), 0)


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


def test_a_new_file_that_another_replica_is_setting_up_is_waited_for(tmp_path):
    with closing(sqlite3.connect(tmp_path / "writes.sqlite", check_same_thread=False)) as other:
        other.execute("BEGIN IMMEDIATE")
        (finishing := threading.Timer(0.3, other.commit)).start()
        try:
            with closing(EventStore(tmp_path / "writes.sqlite")) as store:
                assert store.last() == 0
        finally:
            finishing.join()


def test_an_erasure_leaves_only_its_marker(store):
    erasure = Event(EventType.ERASE_USER, 2.0, "ann")
    store.append([check_in("bob"), check_in("ann", "1"), Event(EventType.ADD_FRIENDSHIP, 1.0, "bob", friend="ann")], 0)
    assert store.append([erasure], 3) == (([erasure], 4), 1)
    store.vacuum()
    assert store.read(0).writes == [check_in("bob"), erasure]


def test_erased_rows_leave_sqlites_files_at_once(tmp_path):
    def on_disk():
        return b"".join(file.read_bytes() for file in tmp_path.iterdir())

    with closing(EventStore(tmp_path / "writes.sqlite")) as store:
        store.append([check_in(user, f"{user}-secret-{i}") for i in range(500) for user in ("ann", "bob")], 0)
        assert b"ann-secret" in on_disk()
        store.append([Event(EventType.ERASE_USER, 2.0, "ann")], 0)
        assert b"ann-secret" not in on_disk()
        assert {file.stat().st_mode & 0o777 for file in tmp_path.iterdir()} == {0o600}


def test_a_refit_does_not_take_another_database_for_one_with_no_erasures(database):
    connect(url_of(database)).dispose()
    for _ in range(2):
        with pytest.raises(InputError, match="No writes are recorded"):
            EventStore(database, create=False)


def test_a_newer_schema_is_refused(store, database):
    engine = connect(url_of(database))
    with engine.begin() as connection:
        connection.execute(SCHEMA.update().values(version=2))
    engine.dispose()
    with pytest.raises(InputError, match=r"schema version 2.*upgrade"):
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


def test_a_new_name_for_a_model_cannot_shed_erasures(tmp_path):
    old, new = tmp_path / "monday.placewalk", tmp_path / "tuesday.placewalk"
    with closing(EventStore(store_beside(old, None))) as store:
        assert store_beside(new, None).name == "tuesday.placewalk.sqlite"
        store.append([Event(EventType.ERASE_USER, 2.0, "ann")], 0)
    with pytest.raises(InputError, match=r"--database \S+monday.placewalk.sqlite"):
        store_beside(new, None)
