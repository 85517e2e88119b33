"""What a live method is told of the writes."""

import pickle

import pytest

import placewalk
from placewalk.live.events import Event, UnknownEventType

from support.tables import HERE
from support.writes import at, fitted, village


class Listener(placewalk.Method):
    def update(self, state, changes):
        state.derived(notebook).extend([*changes.venues, *changes.checkins])


def notebook(state):
    return []


def heard(model):
    """Returns what was told since the last call: a venue's id, a user's id, or both for a check-in."""

    def named(entry):
        if isinstance(entry, tuple):
            return model.live.user_id(entry[0]), model.live.catalogue.listing(entry[1])[0]
        return model.live.user_id(entry) if isinstance(entry, int) else model.live.catalogue.listing(entry.venue)[0]

    with model.updates:
        entries = model.state.derived(notebook)
        told, entries[:] = list(map(named, entries)), []
    return told


def test_only_check_ins_that_count_are_told():
    model = fitted(("ann", "a", 0), method=Listener)
    model.check_in("ann", "a", time=at(1))
    for _ in range(2):
        model.check_in("zoe", "b", id=1)
    model.check_in("zoe", "soon")
    model.feedback("zoe", "c", "like")
    assert heard(model) == [("zoe", "b")]
    model.add_venue("soon", HERE, category="Bar")
    assert heard(model) == ["soon", ("zoe", "soon")]
    assert model.live.index_of("zoe") == model.dataset.user_count


def test_a_strangers_check_in_at_a_private_venue_is_not_told():
    model = village(Listener)
    model.add_venue("flat", HERE)
    model.check_in_many([{"user": user, "venue": venue} for user in ("ann", "bob") for venue in ("home", "flat")])
    assert heard(model) == ["flat", ("ann", "home")]
    model.add_venue("flat", HERE, public=True)
    assert heard(model) == ["flat", ("ann", "flat"), ("bob", "flat")]


def test_removals_and_erasures_replace_a_persons_check_ins():
    model = fitted(("ann", "a", 0), ("ann", "b", 200), method=Listener)
    model.check_in("ann", "c", time=at(100))
    heard(model)
    model.remove_check_in("ann", "a", time=at(0))
    assert heard(model) == ["ann", ("ann", "c"), ("ann", "b")]
    model.erase_user("ann")
    assert heard(model) == ["ann"]


def test_an_unpickled_method_is_told_everything_in_the_same_order():
    model = fitted(("ann", "a", 0), method=Listener)
    model.check_in("zoe", "soon")
    model.check_in("bob", "b")
    model.add_venue("soon", HERE, category="Bar")
    model.erase_user("ann")
    assert heard(pickle.loads(pickle.dumps(model))) == heard(model) == ["soon", ("bob", "b"), ("zoe", "soon"), "ann"]


@pytest.mark.parametrize(
    "event", [Event("teleport", 0.0, "ann"), Event("feedback", 0.0, "ann", "a", details={"kind": "adore"})]
)
def test_a_write_from_a_newer_release_is_not_skipped(model, event):
    with pytest.raises(UnknownEventType, match="upgrade"):
        model.commit([event])
