import numpy as np
import polars as pl
import pytest

import placewalk
from placewalk.data.building import build_dataset
from placewalk.datasets.simulated import CENTRE
from placewalk.methods.blend import weights
from placewalk.methods.blend.learning.examples import SIGNAL_UNIT, Examples
from placewalk.methods.blend.learning.training import TrainConfig, train
from placewalk.methods.blend.network import FIRST_UNITS, LINEAR, Network, forward
from placewalk.methods.blend.signals.columns import SIGNAL_NAMES
from placewalk.parallel.context import Context

from support.tables import scores


def random_network(rng, deviation=0.1):
    return Network(*(rng.normal(0, deviation, each.shape).astype(np.float32) for each in Network.zeros(32, 4, 3)))


def test_the_network_computes_its_formula():
    rng = np.random.default_rng(0)
    network, context, kinds = random_network(rng), rng.random(4, np.float32), np.arange(8, dtype=np.int32) % 3
    signals, query = rng.random((8, 32), np.float32), context @ network.by_context + network.by_origin_kind[1]
    first = np.maximum(signals @ network.by_signal + network.by_kind[kinds] + query[:FIRST_UNITS], 0)
    second = np.maximum(first @ network.by_first + query[FIRST_UNITS:LINEAR], 0)
    expected = second @ network.output + signals @ query[LINEAR:]
    assert forward(network, context, 1, signals, kinds).scores == pytest.approx(expected, abs=1e-5)


def test_training_learns_what_no_linear_score_can():
    """The label is the venue whose first signal is nearest to the middle, or farthest from it, as the context says."""
    rng, count = np.random.default_rng(0), 6000
    signals, context = rng.integers(0, 96, (count, 8, 32), np.uint8), np.ones((count, 4), np.float32)
    context[:, 1] = rng.choice([-1, 1], count)
    labels = (np.abs(signals[:, :, 0] - 47.5) * context[:, 1:2]).argmax(axis=1)
    kinds, is_positive = np.zeros(8 * count, np.int32), (np.arange(8) == labels[:, None]).ravel()
    examples = Examples(8 * np.arange(count + 1), context, kinds[:count], signals.reshape(-1, 32), kinds, is_positive)
    config = TrainConfig(12, 0.01, 0.0, np.ones(32, bool), np.ones(4, bool))
    network = train(random_network(rng), examples, config, Context())
    inputs = (signals * SIGNAL_UNIT).astype(np.float32)
    guesses = [forward(network, context[e], 0, inputs[e], kinds[:8]).scores.argmax() for e in range(500)]
    assert np.mean(guesses == labels[:500]) > 0.75


def test_weights_are_matched_by_name(monkeypatch):
    stored = weights.arrays_of(prior := weights.prior_network())
    names = ("a new signal", *SIGNAL_NAMES[:0:-1])
    monkeypatch.setitem(weights._NAMES, "signal_names", names)
    network = weights.network_of(stored)
    assert not network.by_signal[0].any()
    assert np.array_equal(network.by_signal[1:], prior.by_signal[:0:-1])
    assert np.array_equal(network.by_context[:, LINEAR + 1 :], prior.by_context[:, :LINEAR:-1])


@pytest.mark.slow
def test_tuning_beats_the_shipped_weights_which_beat_the_rule():
    town = placewalk.load(*placewalk.simulate_city(users=600, venues=700, days=90, seed=0))
    methods = ["blend", {"method": "blend", "label": "shipped", "lessons": 0}, "nearby"]
    found = placewalk.evaluate(town, methods, forms="exact", tasks="any")
    tuned, shipped, rule = (found.value(label, "any", "ndcg", k=10) for label in ("blend", "shipped", "nearby"))
    assert tuned > shipped > rule


@pytest.mark.slow
def test_a_table_of_counts_is_ranked_by_its_counts(city):
    checkins, _, venues = city.tables()[:3]
    counts = checkins.group_by("user", "venue").agg(pl.col("lat", "lon").median(), pl.col("count").sum())
    model = placewalk.fit(build_dataset(counts, None, venues), lessons=3000)
    users = counts.select("user").unique().sort("user")
    best = model.recommend_many(users, k=1, visited="only").with_columns(user=pl.lit(users["user"]).gather("query"))
    assert best.join(counts, ["user", "venue"])["count"].mean() > 1.5 * counts["count"].mean()


def test_an_ignored_family_plays_no_part(city):
    model = placewalk.fit(city, lessons=0, without=["people"])
    ask = {"user": "u0001", "near": CENTRE, "k": 1000}
    by_signal = weights.network_of(model.state.arrays).by_signal
    assert not by_signal[SIGNAL_NAMES.index("friends")].any()
    assert scores(model.recommend(**ask)) != scores(placewalk.fit(city, lessons=0).recommend(**ask))
