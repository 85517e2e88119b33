import subprocess
import sys

import numpy as np
import pytest

import placewalk
from placewalk.learning.neural.metapath_attention import codes, instance_shares, metapath_shares
from placewalk.methods.embeddings.magnn import MAGNN, Sampler
from placewalk.parallel.context import Context

from support import conformance


@pytest.fixture(scope="module")
def sampler(city):
    return Sampler(city, MAGNN().role_graph(city, Context()), 4, seed=0)


@pytest.fixture(scope="module")
def batch(sampler):
    return sampler.examples(np.arange(sampler.visits.shape[1]), 64)


@pytest.mark.parametrize("spread", [0, 1])
def test_a_code_follows_the_papers_recurrence_and_with_no_rotation_is_the_mean(sampler, batch, spread):
    rng, (instances, _) = np.random.default_rng(0), batch
    table, angles = rng.normal(size=(sampler.graph.node_count, 6)), rng.normal(0, spread, (8, 3))
    found, h = np.asarray(codes(table, angles, instances)), table[:, :3] + 1j * table[:, 3:]
    visit, *_, friends_visit, _, _ = np.exp(-1j * angles)
    towards_the_user = {0: [visit.conj(), visit], 1: [visit.conj(), friends_visit, 1]}  # U-L-U, and U-F-L-U reversed
    for metapath, rotations in towards_the_user.items():
        node, instance = np.argwhere(instances.usable[0, :, metapath])[0]
        path = instances.nodes[0, node, metapath, instance, len(rotations) :: -1]
        code = h[path[0]]
        for step, rotation in zip(path[1:], rotations, strict=True):
            code = h[step] + code * rotation
        expected = np.r_[code.real, code.imag] / len(path) if spread else table[path].mean(axis=0)
        np.testing.assert_allclose(found[0, node, metapath, instance], expected, atol=1e-5)


def test_both_softmaxes_sum_to_one_unless_there_is_no_instance(batch):
    rng, usable = np.random.default_rng(0), batch[0].usable
    shares = np.asarray(instance_shares(rng.normal(size=(2, 4, 1, 6)), rng.normal(size=(*usable.shape, 6)), usable))
    np.testing.assert_allclose(shares[..., 0].sum(axis=3), usable.any(axis=3), atol=1e-5)
    assert not usable.any(axis=3).all()
    assert not shares[~usable].any()
    np.testing.assert_allclose(metapath_shares(rng.normal(size=(2, 5, 4))).sum(axis=2), 1, atol=1e-5)


def test_signs_are_true_and_no_instance_shows_the_answer(city, batch):
    instances, signs = batch
    for pair, (user, venue) in enumerate(instances.nodes[:, :, 0, 0, 0].T):
        visited = venue - city.user_count in city.visits.links.row(user)
        assert visited == (signs[pair] >= 0)
        for path in instances.nodes[:, pair][instances.usable[:, pair]]:
            assert all({user, venue} != {*path[n : n + 2]} for n in range(3))


@pytest.mark.slow
def test_a_fitted_model_answers_without_jax_and_a_fit_asks_for_it(city, tmp_path, monkeypatch):
    conformance.fit("magnn", city).save(path := tmp_path / "city.placewalk")
    ask = "placewalk.open_model(sys.argv[1]).recommend('u0001', fallback=False)"
    subprocess.run(
        [sys.executable, "-c", f"import sys, placewalk; sys.modules['jax'] = None; assert {ask}", path], check=True
    )
    monkeypatch.setitem(sys.modules, "optax", None)
    with pytest.raises(placewalk.InputError, match=r"pip install .*neural"):
        placewalk.fit(city, "magnn")
