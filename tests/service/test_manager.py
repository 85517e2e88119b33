"""What the service does when its database or its model file misbehaves."""

import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa

import placewalk
from placewalk.service import limits, manager
from placewalk.service.refitting import refit_file
from placewalk.storage.database import lock_for_writing
from placewalk.storage.schema import EVENTS

from support.serving import Relay, eventually, listed, metric, serving, take_up, visits


def test_a_full_disk_shows_in_the_log_and_the_probes_until_there_is_room(path, caplog, monkeypatch):
    def limit_pages(connection, *_):
        connection.execute(f"PRAGMA max_page_count = {most_pages}")

    monkeypatch.setattr(manager, "_PROBE_AFTER_S", 0.1)
    most_pages, batch = 1, [{"user": "zoe", "venue": "a", "id": number} for number in range(2000)]
    with serving(path) as client:
        with client.manager.store.connection() as connection:
            sa.event.listen(connection.engine, "checkout", limit_pages)
        assert client.post("/v1/checkins", json=batch).status_code == 503
        assert any("disk is full" in str(getattr(record, "fields", {}).get("cause")) for record in caplog.records)
        assert (client.get("/readyz").json()["database_up"], metric(client, "database_up")) == (False, 0)
        assert listed(client)
        most_pages = 100_000
        eventually(lambda: client.get("/readyz").json()["database_up"])
        client.post("/v1/checkins", json=batch)
        assert visits(client, "zoe") == {"a": 2000}


def test_a_replica_stops_serving_at_a_type_of_write_that_it_does_not_know(path, database):
    with serving(path, database) as client:
        with client.manager.store.connection() as connection:
            connection.execute(
                EVENTS.insert().values(number=1, type="hide_user", time=0, user="ann", recorded=0, followed=False)
            )
            connection.commit()
        eventually(lambda: client.get("/readyz").status_code == 503)
        refused = client.get("/v1/recommendations")
        assert (refused.status_code, "hide_user" in refused.json()["error"]) == (503, True)
        assert (client.get("/healthz").status_code, metric(client, "ready")) == (200, 0)
    with pytest.raises(placewalk.InputError, match="hide_user"), serving(path, database):
        pass


def check_in(client, user, venue, **more):
    return client.post("/v1/checkins", json={"user": user, "venue": venue, **more})


def test_files_good_and_bad_come_and_go_without_a_lost_request(path, village):
    def keep_asking():
        sent = 0
        while not done:
            sent += check_in(client, "zoe", "a").json()["recorded"]
            assert visits(client, "zoe") == {"a": sent}
            assert listed(client, user="zoe", visited="only") == ["a"]
        return sent

    done = False
    with serving(path) as client, ThreadPoolExecutor() as pool:
        asking = pool.submit(keep_asking)
        try:
            path.write_bytes(village.read_bytes()[:-9])  # In place, as `cp` writes.
            eventually(lambda: metric(client, "model_files_refused_total") == 1)
            first = client.manager.version
            refit_file(village, path, client.manager.store.name)
            eventually(lambda: client.manager.version is not first)
        finally:
            done = True
        assert asking.result() > 0


def test_a_replaced_model_is_let_go(path):
    with serving(path) as client:
        old = weakref.ref(client.manager.live.catalogue)
        take_up(client, lambda: refit_file(path, path))
        eventually(lambda: old() is None)


def test_with_the_database_down_reads_go_on_and_it_recovers(path, postgres_url):
    url = sa.make_url(postgres_url)
    with closing(Relay(url.host, url.port or 5432)) as relay:
        relayed = url.set(host="127.0.0.1", port=relay.port).render_as_string(hide_password=False)
        with serving(path, relayed, policy={"measure_s": 60}) as client:
            check_in(client, "zoe", "a")
            relay.cut()
            assert check_in(client, "zoe", "b", id=1).status_code == 503
            eventually(lambda: client.get("/readyz").json()["database_up"] is False)
            assert listed(client, user="zoe", visited="only") == ["a"]
            assert client.get("/v1/quality").status_code == 503
            relay.mend()
            eventually(lambda: check_in(client, "zoe", "b", id=1).is_success)
            assert visits(client, "zoe") == {"a": 1, "b": 1}
            eventually(lambda: client.get("/v1/quality").json()["lists"] == 1)


def test_a_database_restored_from_a_backup_is_replayed(path, database):
    with serving(path, database) as client:
        for venue in "ab":
            check_in(client, "zoe", venue)
        with client.manager.store.connection() as connection:
            connection.execute(EVENTS.delete().where(EVENTS.c.number == 2))
            connection.commit()
        eventually(lambda: check_in(client, "zoe", "c").is_success)
        assert visits(client, "zoe") == {"a": 1, "c": 1}


def test_a_stuck_database_gives_503_and_the_retry_counts_once(path, database, monkeypatch):
    with serving(path, database) as client:
        with client.manager.store.connection() as other_writer, monkeypatch.context() as patch:
            lock_for_writing(other_writer)
            patch.setattr(limits, "WRITE_WAIT_S", 0.1)
            assert check_in(client, "zoe", "a", id=1).status_code == 503
            assert listed(client, user="zoe", visited="only") == []
        assert check_in(client, "zoe", "a", id=1).is_success
        assert visits(client, "zoe") == {"a": 1}
