"""The log stops growing, and no model silently lacks a write."""

import pickle

import pytest

from placewalk import InputError
from placewalk.storage import dropping
from placewalk.storage.errors import MissingWrites
from placewalk.storage.schema import CHECKPOINTS, EVENTS

from support.tables import HERE
from support.writes import Replica, at, fitted, opinions, visits


@pytest.fixture(autouse=True)
def few_samples(monkeypatch):
    monkeypatch.setattr(dropping, "SAMPLES", 5)


def rows(numbers):
    return [("ann", "a", 100 * number) for number in numbers]


def record(replica, numbers):
    return replica.check_in_many([{"user": u, "venue": v, "time": at(s), "id": s} for u, v, s in rows(numbers)])


def copy_of(model):
    return pickle.loads(pickle.dumps(model))


def test_a_refitted_model_replays_only_what_is_later(store):
    record(replica := Replica(fitted(), store), range(20))
    replica.check_in("ann", "soon")
    refitted = replica.refit()
    replica.check_in("ann", "a", time=at(1), id="a second later")
    replica.add_venue("soon", HERE, category="Bar")
    restarted = Replica(refitted, store)
    assert (restarted.replayed, visits(restarted, "ann")) == (2, {"a": 21, "soon": 1})


def test_a_database_from_an_earlier_backup_is_replayed_whole(store):
    record(replica := Replica(fitted(), store), range(4))
    refitted = replica.refit()
    with store.connection() as connection:
        connection.execute(CHECKPOINTS.delete())
        connection.execute(EVENTS.delete().where(EVENTS.c.number > 2))
        connection.commit()
    record(Replica(fitted(), store), range(10, 13))
    assert visits(Replica(refitted, store), "ann") == {"a": 7}


def test_only_old_check_ins_that_the_model_holds_are_dropped(store):
    replica = Replica(fitted(), store)
    replica.check_in("ann", "soon")
    replica.feedback("ann", "b", "like")
    replica.close_venue("c")
    record(replica, range(50))
    replica.remove_check_in("ann", id=700)
    with pytest.raises(InputError, match="Refit it first"):
        store.drop_checkins(replica.live, keep_s=0)
    refitted = replica.refit()
    record(replica, [50])
    assert store.drop_checkins(refitted.live) == store.drop_checkins(refitted.live, 0, followed_only=True) == 0

    dropped = store.drop_checkins(refitted.live, keep_s=0)
    assert dropped >= 49 - 2 * dropping.SAMPLES
    restarted, kept = Replica(refitted, store), store.read(0).writes
    assert (len(kept), [event.venue for event in kept[:3]]) == (55 - dropped, ["soon", "b", "c"])
    record(restarted, range(51))
    assert (visits(restarted, "ann"), opinions(restarted, "ann")) == ({"a": 50}, {("b", "like"): None})
    assert restarted.remove_check_in("ann", id=300)


def test_an_older_model_catches_up_or_is_refused(store, database):
    record(replica := Replica(fitted(), store), range(10))
    older, lagging = replica.refit(), Replica(fitted(), store)
    record(replica, range(10, 50))
    assert visits(Replica(copy_of(older), store), "ann") == {"a": 50}

    store.drop_checkins(replica.refit().live, keep_s=0)
    for behind in (lambda: store.read(lagging.last), lambda: lagging.check_in("bob", "a")):
        with pytest.raises(MissingWrites):
            behind()
    for lacking in (older, fitted(), fitted(*rows(range(40))), fitted(*rows(range(15, 50)))):
        with pytest.raises(MissingWrites, match="lacks check-ins"):
            Replica(lacking, store)
    assert visits(Replica(fitted(*rows(range(50))), store), "ann") == {"a": 50}
    assert store.resume(older.live, allow_gaps=True) == 10
