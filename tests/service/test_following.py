"""Following the tables of an app, on SQLite and PostgreSQL."""

import shutil
from contextlib import closing

import pytest
import sqlalchemy as sa

import placewalk
from placewalk.service.following.tables import FollowedTables
from placewalk.service.policy import Policy
from placewalk.service.refitting import refit_file

from support.app_tables import AppTables
from support.serving import Relay, eventually, listed, metric, serving, take_up, visits

pytestmark = pytest.mark.slow


@pytest.fixture(params=["sqlite", "postgresql"])
def app(request, tmp_path):
    is_file = request.param == "sqlite"
    url = f"sqlite:///{tmp_path / 'app.db'}" if is_file else request.getfixturevalue("postgres_url")
    with closing(AppTables(url, tmp_path / "app.placewalk")) as tables:
        yield tables


def following(app, url=None, table="checkins"):
    return {"follow": FollowedTables.parse(f"{url or app.url}#{table}", "feedback", "venues", [])}


def settle(client):
    """Waits until the tables have been read from start to end after this call."""
    start = placewalk.live.events.now()
    eventually(lambda: client.manager.followed_until > start)


def test_each_row_counts_once_across_restarts(app):
    with serving(app.model, policy=following(app)) as client:
        settle(client)
        assert client.manager.version.last == 0
        app.check_in("zoe", "a")
        settle(client)
        assert visits(client, "zoe") == {"a": 1}
        assert metric(client, "follow_lag_seconds") < 30
    app.check_in("zoe", "a")
    app.check_in("ann", "a")
    with serving(app.model, policy=following(app)) as client:
        settle(client)
        assert (visits(client, "zoe"), visits(client, "ann")) == ({"a": 2}, {"a": 2, "b": 1, "home": 1})
        assert metric(client, 'followed_rows_total{result="recorded"}') == 2


def test_a_row_with_a_lower_or_a_reused_id_is_not_missed(app):
    with serving(app.model, policy=following(app)) as client:
        for venue, id in (("a", 900), ("b", 500)):
            app.check_in("zoe", venue, id)
            settle(client)
        app.run("DELETE FROM checkins WHERE id = 900")
        app.check_in("zoe", "c", 900)
        settle(client)
        assert set(visits(client, "zoe")) == {"a", "b", "c"}


def test_a_transaction_that_commits_late_is_not_missed(postgres_url, tmp_path):
    with (
        closing(AppTables(postgres_url, tmp_path / "app.placewalk")) as app,
        serving(app.model, policy=following(app)) as client,
    ):
        with app.engine.begin() as slow, slow.begin_nested():
            app.check_in("zoe", "a", connection=slow)
            for _ in range(2):
                app.check_in("zoe", "b")
                settle(client)
            assert visits(client, "zoe") == {"b": 2}
        settle(client)
        assert visits(client, "zoe") == {"a": 1, "b": 2}


def test_an_outage_shows_as_lag_and_loses_nothing(postgres_url, tmp_path):
    url = sa.make_url(postgres_url)
    with (
        closing(AppTables(postgres_url, tmp_path / "app.placewalk")) as app,
        closing(Relay(url.host, url.port)) as relay,
    ):
        relayed = url.set(host="127.0.0.1", port=relay.port).render_as_string(hide_password=False)
        with serving(app.model, policy=following(app, relayed)) as client:
            settle(client)
            relay.cut()
            app.check_in("zoe", "a")
            eventually(lambda: metric(client, "follow_lag_seconds") > 1)
            assert visits(client, "zoe") == {}
            relay.mend()
            settle(client)
            assert visits(client, "zoe") == {"a": 1}


def test_feedback_and_venue_changes_arrive_once(app):
    with serving(app.model, policy=following(app)) as client:
        app.run("INSERT INTO venues VALUES ('new', 40.7, -74.0, 'Loaf', 'Bakery', false)")
        app.run("UPDATE venues SET closed = true WHERE id IN ('b', 'c')")
        app.run("INSERT INTO feedback VALUES ('zoe', 'a', 'dismiss', NULL)")
        settle(client)
        assert set(listed(client, user="zoe")) == {"d", "new"}
        client.delete("/v1/venues/d")
        last = client.manager.version.last
    app.run("UPDATE venues SET closed = false WHERE id = 'b'")
    app.run("UPDATE venues SET name = 'Renamed' WHERE id = 'd'")
    with serving(app.model, policy=following(app)) as client:
        settle(client)
        assert set(listed(client, user="zoe")) == {"b", "new"}
        assert client.manager.version.last == last + 1


def test_a_refit_puts_right_what_the_app_deleted_or_changed(app):
    with serving(app.model, policy=following(app)) as client:
        app.check_in("zoe", "a")
        app.check_in("zoe", "b")
        app.run("INSERT INTO feedback VALUES ('yan', 'a', 'dismiss', NULL)")
        client.post("/v1/checkins", json={"user": "zoe", "venue": "d"})
        settle(client)
        app.run("DELETE FROM checkins WHERE venue_id = 'a' AND user_id IN ('zoe', 'ann')")
        app.run("UPDATE checkins SET venue_id = 'c' WHERE user_id = 'zoe'")
        app.run("DELETE FROM feedback")
        for _ in range(2):
            take_up(client, lambda: refit_file(app.model, app.model, policy=Policy(**following(app))))
            settle(client)
            assert (visits(client, "zoe"), visits(client, "ann")) == ({"c": 1, "d": 1}, {"b": 1, "home": 1})
            assert "a" in listed(client, user="yan")


def test_the_tables_bring_back_no_erased_person_or_removed_check_in(app):
    def assert_gone(client):
        settle(client)
        assert (visits(client, "ann"), visits(client, "zoe")) == ({}, {})
        assert "c" in listed(client, user="ann")

    app.run("INSERT INTO feedback VALUES ('ann', 'c', 'dismiss', NULL)")
    time = app.check_in("zoe", "a")
    with serving(app.model, policy=following(app)) as client:
        settle(client)
        client.delete("/v1/users/ann")
        client.delete("/v1/checkins", params={"user": "zoe", "venue": "a", "time": time}).raise_for_status()
    for _ in range(2):
        with serving(app.model, policy=following(app)) as client:
            assert_gone(client)
        refit_file(app.model, app.model, policy=Policy(**following(app)))
    assert not [file for file in app.model.parent.glob("app.placewalk*") if b"Chez Ann" in file.read_bytes()]


def test_a_refit_from_a_broken_table_is_refused_and_the_next_one_loses_nothing(app):
    def refit():
        return refit_file(app.model, app.model, policy=Policy(**policy))

    for number in range(20):
        app.check_in(f"u{number}", "a")
    checkins = f"{app.url}#checkins"
    app.run("ALTER TABLE checkins ADD lat float DEFAULT 40.7")
    app.run("ALTER TABLE checkins ADD lon float DEFAULT -74")
    names = {"venue": ["a"], "name": ["Only in the model"]}
    placewalk.fit(placewalk.load(checkins, venues=names), "nearby").save(app.model)
    policy = {"follow": FollowedTables.parse(checkins)}
    with serving(app.model, policy=policy) as client:
        app.run("UPDATE checkins SET user_id = user_id || '.0', venue_id = venue_id || '.0'")
        refit()
        eventually(lambda: client.manager.served.refusal)
    app.run("UPDATE checkins SET user_id = replace(user_id, '.0', ''), venue_id = replace(venue_id, '.0', '')")
    assert "Only in the model" in refit().dataset.venues.names.series


def test_an_older_model_gets_the_rows_that_only_the_newer_one_held(app):
    older = shutil.copy(app.model, app.model.with_stem("older"))
    app.check_in("zoe", "a")
    app.fit()
    with serving(app.model, policy=following(app)) as client:
        settle(client)
        take_up(client, lambda: shutil.copyfile(older, app.model))
        eventually(lambda: visits(client, "zoe") == {"a": 1})


def test_a_view_with_other_names_and_an_unusable_row(app):
    app.run("CREATE VIEW seen AS SELECT user_id AS who, venue_id, created_at FROM checkins")
    with serving(
        app.model, policy={"follow": FollowedTables.parse(f"{app.url}#seen", None, None, ["user=who"])}
    ) as client:
        app.check_in(None, "a")
        app.check_in("zoe", "a")
        settle(client)
        assert visits(client, "zoe") == {"a": 1}
        assert metric(client, 'followed_rows_total{result="unusable"}') == 1


@pytest.mark.parametrize(("table", "message"), [("chekins", "checkins"), ("feedback", "no time column")])
def test_a_wrong_table_stops_the_start(app, table, message):
    with pytest.raises(placewalk.InputError, match=message), serving(app.model, policy=following(app, table=table)):
        pass
