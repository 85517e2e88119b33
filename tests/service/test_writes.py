import shutil
from datetime import UTC, datetime
from urllib.parse import quote

import polars as pl
import pytest

import placewalk
from placewalk.data.building import build_dataset
from placewalk.service.refitting import refit_file

from support.serving import eventually, listed, serving, take_up, visits
from support.tables import HERE

BAKERY = {"venue": "new/1", "lat": HERE[0], "lon": HERE[1], "category": "Bakery"}


def check_in(client, user, venue, **more):
    return client.post("/v1/checkins", json={"user": user, "venue": venue, **more})


def friend_count(client, user):
    return client.get("/v1/map/visits", params={"user": user}).json()["friends"]


def write_of_each_kind(client):
    responses = [
        client.post("/v1/venues", json=BAKERY),
        client.post("/v1/checkins", json=[{"user": "bob", "venue": v, "id": v} for v in ("a", "new/1")]),
        client.post("/v1/friendships", json={"user": "cat", "friend": "dan"}),
        client.post("/v1/friendships", json={"user": "eve", "friend": "dan"}),
        client.delete("/v1/friendships", params={"user": "dan", "friend": "eve"}),
        client.delete("/v1/venues/d"),
        check_in(client, "ann", "c"),
        client.delete("/v1/users/ann"),
        check_in(client, "ann", "e"),
    ]
    assert all(response.is_success for response in responses)


def assert_each_counts_once(client):
    assert visits(client, "bob") == {"a": 2, "c": 1, "new/1": 1}
    assert visits(client, "ann") == {"e": 1}
    assert set(listed(client, user="ann")) == {"a", "b", "c", "new/1"}
    assert [friend_count(client, user) for user in ("ann", "bob", "cat", "dan", "eve")] == [0, 0, 1, 1, 0]


def test_writes_count_at_once_in_every_method_and_after_a_restart(path, database):
    with serving(path, database, ["popular"]) as client:
        write_of_each_kind(client)
        assert_each_counts_once(client)
        assert set(listed(client, user="bob", method="popular")) == {"b", "e"}
    with serving(path, database) as client:
        assert check_in(client, "bob", "a", id="a").json() == {"recorded": 0, "duplicates": 1, "unknown_venues": []}
        assert_each_counts_once(client)


def test_replicas_see_each_others_writes(path, database):
    with serving(path, database) as one, serving(path, database) as other:
        write_of_each_kind(one)
        eventually(lambda: visits(other, "ann") == {"e": 1})
        assert check_in(other, "bob", "a", id="a").json()["duplicates"] == 1
        assert_each_counts_once(other)


def test_a_venue_reopens_on_a_replica_that_has_not_heard_of_its_closure(path, database):
    with serving(path, database) as client:
        client.manager.close()  # it follows the log no more
        with serving(path, database) as other:
            other.delete("/v1/venues/a")
        client.post("/v1/venues", json=BAKERY | {"venue": "a"})
        assert "a" in listed(client)


@pytest.mark.slow
def test_refits_and_a_rollback_count_each_write_once(path, village, database):
    with serving(path, database) as client:
        write_of_each_kind(client)
        for _ in range(2):
            take_up(client, lambda: refit_file(path, path, database))
            assert_each_counts_once(client)
            checkins, friends = placewalk.open_model(path).dataset.tables()[:2]
            assert checkins.filter(user="ann")["venue"].to_list() == ["e"]
            assert sorted(checkins.filter(user="bob")["venue"]) == ["a", "a", "c", "new/1"]
            assert friends.select("user", "friend").rows() == [("cat", "dan")]
        take_up(client, lambda: shutil.copyfile(village, path))
        assert_each_counts_once(client)


@pytest.mark.slow
def test_a_nightly_fit_from_the_apps_own_tables(path, database):
    """They hold one of the recorded check-ins, by the app's clock, and still hold the erased user."""
    checkins, friends, venues = placewalk.open_model(path).dataset.tables()[:3]
    with serving(path, database) as client:
        write_of_each_kind(client)
        own = pl.DataFrame({"user": "bob", "venue": "a", "time": datetime.now(UTC).replace(microsecond=0)})
        nightly = build_dataset(pl.concat([checkins, own], how="diagonal"), friends, venues)
        take_up(client, lambda: placewalk.fit(nightly, "nearby").save(path))
        assert_each_counts_once(client)


@pytest.mark.slow
def test_a_refit_to_a_new_name_keeps_the_database(path):
    with serving(path) as client:
        write_of_each_kind(client)
        refit_file(path, new := path.with_stem("new"))
        client.delete("/v1/users/bob")
    with serving(new) as client:
        assert visits(client, "bob") == {}


@pytest.mark.slow
def test_feedback_and_removals_are_durable(path, database):
    said = [{"user": "eve", "venue": "a", "kind": "dismiss"}, {"user": "eve", "venue": "b", "kind": "dismiss"}]
    with serving(path, database) as client:
        assert client.post("/v1/feedback", json=said).json() == {"recorded": 2, "duplicates": 0, "unknown_venues": []}
        assert client.delete("/v1/feedback", params=said[1]).status_code == 204
        check_in(client, "eve", "c", id="by mistake")
        removals = [{"id": "by mistake"}, {"id": "by mistake"}, {"venue": "e"}]
        answers = [client.delete("/v1/checkins", params={"user": "eve"} | named).json() for named in removals]
        assert answers == [{"removed": True}, {"removed": False}, {"removed": True}]
    for _ in range(2):
        with serving(path, database) as client:
            assert (set(listed(client, user="eve")) - {"e"}, visits(client, "eve")) == (set("bcd"), {})
        refit_file(path, path, database)


def test_many_venues_are_added_with_their_details(path):
    details = {"hours": "24/7", "attributes": {"price": 2}, "popularity": 3, "sensitive": False}
    with serving(path) as client:
        answer = client.post("/v1/venues", json=[BAKERY | details, BAKERY | {"venue": "flat", "category": "Home"}])
        assert answer.json() == {"public": False, "hidden": ["flat"]}
        [place] = client.get("/v1/recommendations", params={"categories": "bakery"}).json()["places"]
        assert (place["venue"], place["attributes"]) == ("new/1", {"price": 2})


@pytest.mark.parametrize(
    ("method", "route", "fields", "message"),
    [
        ("POST", "feedback", {"json": {"user": "zoe", "venue": "a", "kind": "rating"}}, "from 1 to 5"),
        ("POST", "venues", {"json": BAKERY | {"lat": 0, "lon": 0}}, "no position"),
        ("POST", "friendships", {"json": {"user": "zoe", "friend": "zoe"}}, "two different people"),
        ("DELETE", "feedback", {"params": {"user": "zoe", "venue": "a", "kind": "love"}}, "'dismiss'"),
        ("DELETE", "checkins", {"params": {"user": "zoe"}}, "either by its id"),
        ("DELETE", "checkins", {"params": {"user": "zoe", "venue": "a", "time": "noon"}}, "Cannot read the time"),
    ],
)
def test_a_bad_write_is_refused_with_its_cause(reader, method, route, fields, message):
    response = reader.request(method, f"/v1/{route}", **fields)
    assert (response.status_code, message in response.json()["error"]) == (422, True)


def test_whoever_can_check_in_can_be_erased(path):
    with serving(path) as client:
        for user in ("bob\n", "a/b\nc", "50% ?#é"):
            assert check_in(client, user, "a").is_success
            assert client.delete(f"/v1/users/{quote(user)}").status_code == 204
            assert visits(client, user) == {}
        assert visits(client, "bob") == {"a": 1, "c": 1}


def test_a_bad_check_in_is_named_and_fails_its_batch(reader):
    batch = [{"user": "zoe", "venue": "a"}, {"user": "zoe", "venu": "a", "venue": "a"}]
    response = reader.post("/v1/checkins", json=batch)
    assert response.status_code == 422
    assert "Check-in 1 (counting from 0): There is no field 'venu'" in response.json()["error"]
    assert visits(reader, "zoe") == {}
    assert "venue" in reader.get("/openapi.json").json()["components"]["schemas"]["CheckIn"]["required"]


def test_writes_to_private_and_unknown_venues_look_alike(path):
    def told(venue):
        responses = [
            check_in(client, "bob", venue),
            check_in(client, "bob", venue, lat=1, lon=1),
            client.get("/v1/map/visits?user=bob"),
            client.delete(f"/v1/venues/{venue}"),
            client.post("/v1/venues", json=BAKERY | {"venue": venue}),
        ]
        return [(response.status_code, response.text.replace(venue, "?")) for response in responses]

    with serving(path) as client:
        assert told("home") == told("nowhere")
        assert "home" not in listed(client, user="bob", visited="include")
