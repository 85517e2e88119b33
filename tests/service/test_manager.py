"""What the service does when its database misbehaves."""

import pytest
import sqlalchemy as sa

import placewalk
from placewalk.service import manager
from placewalk.storage.schema import EVENTS

from support.serving import eventually, listed, metric, serving, visits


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
