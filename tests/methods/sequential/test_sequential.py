from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import placewalk
from placewalk.data.building import build_dataset
from placewalk.learning.self_attention import hidden_states, random_weights
from placewalk.methods.mixins.sequences import latest_venues

START = datetime(2020, 1, 1, tzinfo=UTC)


def hourly(sequences):
    rows = [
        (str(user), venue, START + timedelta(hours=hour), 40 + ord(venue) / 1e4, -74.0)
        for user, sequence in enumerate(sequences)
        for hour, venue in enumerate(sequence)
    ]
    return build_dataset(pl.DataFrame(rows, ["user", "venue", "time", "lat", "lon"], orient="row"))


def go_on(model, user, venues):
    for hour, venue in enumerate(venues):
        model.check_in(user, venue, time=START + timedelta(days=30, hours=hour))


def test_the_sequence_is_the_fitted_one_then_live_check_ins_then_history_then_at():
    seen = []

    class Spy(placewalk.Method):
        def score_query(self, state, query):
            seen.append("".join(state.dataset.venues.ids.series.gather(latest_venues(state.dataset, query, 7))))

    model = placewalk.fit(hourly(["abab", "cdef"]), Spy, privacy=False)
    model.recommend("0")
    go_on(model, "0", "ca")
    model.recommend("0")
    model.recommend("0", at="a")
    model.recommend("0", history=["d"], at="e")
    go_on(model, "newcomer", "fe")
    model.recommend("newcomer")
    model.recommend()
    assert seen == ["abab", "ababca", "ababca", "babcade", "fe", ""]


def test_fpmc_follows_the_latest_check_in():
    model = placewalk.fit(hourly(["abcd" * 5] * 10), "fpmc", privacy=False, dimensions=8)
    assert model.recommend("0", visited="include")[0].venue == "a"
    for user in ("0", "newcomer"):
        go_on(model, user, "ab")
        assert model.recommend(user, visited="include")[0].venue == "c"


@pytest.mark.slow
def test_sasrec_looks_further_back_than_one_check_in():
    """What follows x depends on what came before it."""
    settings = {"dimensions": 16, "length": 4, "layers": 1, "dropout": 0, "learning_rate": 0.01, "epochs": 60}
    model = placewalk.fit(hourly(["axbcxd" * 5] * 10), "sasrec", privacy=False, **settings)
    for user, (latest, following) in {"0": ("ax", "b"), "one": ("bcx", "d"), "other": ("dax", "b")}.items():
        go_on(model, user, latest)
        assert model.recommend(user, visited="include")[0].venue == following


def test_a_state_depends_on_earlier_check_ins_and_not_on_later_ones():
    weights, causal = random_weights(9, 4, 8, 2, np.random.default_rng(0)), np.tri(4, dtype=bool)
    one, other = (hidden_states(weights, np.array(venues), causal) for venues in ([1, 2, 3, 4], [1, 2, 8, 4]))
    assert (one == other).all(axis=1).tolist() == [True, True, False, False]
