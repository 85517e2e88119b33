"""Refitting: the log that stops growing, the schedule's lease, and the comparison of weights."""

import shutil
from contextlib import closing

import numpy as np
import pytest

import placewalk
from placewalk.data.building import subset
from placewalk.methods.base import State
from placewalk.service.model_version import ModelVersion
from placewalk.service.refitting import refit_file
from placewalk.service.swaps import weights
from placewalk.storage import jobs
from placewalk.storage.schema import EVENTS
from placewalk.storage.store import EventStore

from support.serving import command, eventually, listed, serving, take_up, visits

CHECKINS = [{"user": "zoe", "venue": "a", "id": number} for number in range(500)]


def test_a_refit_needs_the_services_database(path):
    with pytest.raises(placewalk.InputError, match="No writes are recorded"):
        refit_file(path, path)
    assert list(path.parent.iterdir()) == [path]


def test_a_refitted_model_replays_only_later_writes(path, database, monkeypatch):
    with serving(path, database) as client:
        client.post("/v1/checkins", json=CHECKINS)
        refit_file(path, path, database)
        client.post("/v1/checkins", json={"user": "zoe", "venue": "b"})
    replayed, apply = [], ModelVersion.apply
    monkeypatch.setattr(ModelVersion, "apply", lambda self, batch: (replayed.extend(batch.writes), apply(self, batch)))
    with serving(path, database) as client:
        assert [event.venue for event in replayed] == ["b"]
        assert visits(client, "zoe") == {"a": 500, "b": 1}


@pytest.mark.slow
def test_after_a_drop_an_older_model_is_refused_until_it_is_accepted(path, village, database):
    with serving(path, database, policy={"gate": False}) as client:
        store = client.manager.store
        client.post("/v1/checkins", json=CHECKINS)
        client.delete("/v1/venues/d")
        with store.connection() as connection:
            connection.execute(EVENTS.update().values(recorded=EVENTS.c.recorded - 8 * 86_400))
            connection.commit()
        take_up(client, lambda: command("refit", path, "--database", database, "--drop-checkins"))
        with store.connection() as connection:
            assert len(connection.execute(EVENTS.select()).all()) < 250

        shutil.copyfile(village, path)
        eventually(lambda: client.manager.served.refusal)
        assert "were dropped" in client.manager.served.refusal.reason
        assert visits(client, "zoe") == {"a": 500}
        assert command("accept", path, "--database", database) == 0
        eventually(lambda: visits(client, "zoe").get("a", 0) < 500)
        assert "d" not in listed(client)


def test_one_replica_at_a_time_holds_a_lease_and_a_dead_ones_runs_out(database, monkeypatch):
    monkeypatch.setattr(jobs, "LEASE_S", 0.5)
    with closing(EventStore(database)) as store:
        one, other = jobs.JobStore(store), jobs.JobStore(store)
        with one.lease("refit") as held, other.lease("refit") as refused, other.lease("follow") as another:
            assert (held.is_set(), refused, another.is_set()) == (False, None, False)
        assert other._take("refit")  # It is neither renewed nor released, as after a kill.
        assert not one._take("refit")
        eventually(lambda: one._take("refit"))


class Nearness(placewalk.Method):
    """Has one weight, on distance, which a fit sets to `learns`."""

    learns: float = -1

    def fit(self, dataset, context):
        return {"weight": np.array([self.learns])}

    def update(self, state, changes):
        pass

    def score_query(self, state, query):
        return np.exp(state["weight"][0] * query.distance_m / 1000)


@pytest.mark.parametrize(("old_weight", "new_weight", "kept_old"), [(-1, 1, True), (1, -1, False), (-1, -2, False)])
def test_clearly_worse_weights_give_way_to_the_old_ones_on_the_new_data(city, old_weight, new_weight, kept_old):
    times, method = city.checkins.time, Nearness(learns=new_weight)
    past = subset(city, times < np.quantile(times, 0.3))
    old = placewalk.Model(method, State(past, {"weight": np.array([float(old_weight)])}), True, {})
    chosen = weights.with_better_weights(placewalk.fit(city, method), old)
    comparison = weights.comparison_of(chosen)
    assert (comparison.kept_old, chosen.dataset) == (kept_old, city)
    assert chosen.state["weight"][0] == (old_weight if kept_old else new_weight)
    assert comparison.trained_until == (past if kept_old else city).checkins.time.max()


def test_with_no_new_moves_there_is_no_comparison(city):
    new = placewalk.fit(city, Nearness(learns=1))
    assert weights.comparison_of(weights.with_better_weights(new, placewalk.fit(city, Nearness()))) is None
