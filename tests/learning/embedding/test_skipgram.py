import heapq

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from placewalk.errors import InputError
from placewalk.kernels.simd import padded_table
from placewalk.learning.embedding.huffman import huffman_tree
from placewalk.learning.embedding.negative_sampling import SGDConfig, StepTargets, step
from placewalk.learning.embedding.skipgram import set_fork_targets, skipgram
from placewalk.parallel.context import Context

DESCENT = SGDConfig(dimensions=16, negatives=5, rate=0.025, noise_power=0.75)
NODES = 8


@pytest.fixture(scope="module")
def walks():
    """A chain with uneven steps."""
    rng = np.random.default_rng(0)
    below = rng.dirichlet(np.full(NODES, 2.0), NODES).cumsum(axis=1)
    nodes = [rng.integers(NODES, size=4000)]
    for _ in range(19):
        nodes.append((rng.random((4000, 1)) > below[nodes[-1]]).sum(axis=1))
    return np.stack(nodes, axis=1, dtype=np.int32)


@pytest.fixture(params=[NODES, 0], ids=["whole", "in halves"])
def either_way(request, monkeypatch):
    monkeypatch.setattr("placewalk.learning.embedding.skipgram._MANY_NODES", request.param)
    monkeypatch.setattr("placewalk.learning.embedding.skipgram._HALF", 2)
    monkeypatch.setattr("placewalk.learning.embedding.skipgram._NODES_PER_PART", 200)


def context_shares(walks, window):
    """P(context | centre), where a node d steps away is within reach with chance (window - d + 1) / window."""
    pairs = np.zeros((NODES, NODES))
    for gap in range(1, window + 1):
        np.add.at(pairs, (walks[:, :-gap], walks[:, gap:]), window - gap + 1)
    pairs = pairs + pairs.T
    return pairs / pairs.sum(axis=1, keepdims=True)


@pytest.mark.parametrize(("window", "sharing"), [(1, 2), (3, 1), (3, 4)])
@pytest.mark.usefixtures("either_way")
def test_products_reach_the_optimum_of_negative_sampling(walks, window, sharing):
    """That is the log odds of a pair being true and not noise (Levy and Goldberg, 2014)."""
    inputs, outputs, counts = skipgram(walks, NODES, DESCENT, Context(), window=window, sharing=sharing, passes=5)
    true, noise = context_shares(walks, window), counts**0.75 / (counts**0.75).sum()
    optimum = np.log(true / (DESCENT.negatives * noise * (1 - true)))
    np.testing.assert_allclose(inputs @ outputs.T, optimum, atol=0.15)


def test_products_agree_with_gensim(walks):
    from gensim.models import Word2Vec

    words = [str(node) for node in range(NODES)]
    peer = Word2Vec(walks.astype(str).tolist(), vector_size=16, window=2, sg=1, sample=0, workers=1, epochs=3)
    theirs = peer.wv[words] @ peer.syn1neg[[peer.wv.key_to_index[word] for word in words]].T
    inputs, outputs, _ = skipgram(walks, NODES, DESCENT, Context(), window=2, passes=3)
    assert np.corrcoef((inputs @ outputs.T).ravel(), theirs.ravel())[0, 1] > 0.97


def test_hierarchical_softmax_learns_the_chance_of_each_node():
    counts, examples = np.array([10, 1, 5, 4]), StepTargets.empty(3)
    tree, source, forks = huffman_tree(counts), padded_table(1, 4) + 0.25, padded_table(7, 4)
    for node in np.random.default_rng(0).permutation(np.arange(4).repeat(400 * counts)):
        step(source, 0, forks, examples, set_fork_targets(examples, tree, node, 0.003))
    for node, count in enumerate(counts):
        chance = 1
        while tree[node] >= 0:
            node, side = divmod(tree[node], 2)
            chance *= expit((2 * side - 1) * source[0] @ forks[node])
        assert chance == pytest.approx(count / counts.sum(), abs=0.04)


@pytest.mark.usefixtures("either_way")
def test_hierarchical_softmax_moves_the_vectors_and_keeps_the_optimum(walks):
    plain, both = (
        skipgram(walks, NODES, DESCENT, Context(), window=1, passes=3, hierarchical=h) for h in (False, True)
    )
    assert not np.allclose(plain.inputs, both.inputs, atol=0.1)
    np.testing.assert_allclose(both.inputs @ both.outputs.T, plain.inputs @ plain.outputs.T, atol=0.2)


@given(st.lists(st.integers(0, 1000), min_size=1, max_size=40))
def test_the_tree_is_a_shortest_code(counts):
    tree, codes = huffman_tree(np.array(counts)), []
    for node in range(len(counts)):
        codes.append("")
        while tree[node] >= 0:
            node, side = divmod(tree[node], 2)
            codes[-1] += str(side)
    heap, shortest = sorted(counts), 0
    while len(heap) > 1:
        shortest += (joined := heapq.heappop(heap) + heapq.heappop(heap))
        heapq.heappush(heap, joined)
    assert np.dot(counts, [len(code) for code in codes]) == shortest
    assert len(set(codes)) == len(counts)


def test_padding_is_no_node_and_an_unseen_node_has_no_vector():
    walks = np.array([[0, 2, -1, -1], [-1, -1, -1, -1], [2, 0, 2, -1]], np.int32)
    inputs, outputs, counts = skipgram(walks, 4, DESCENT, Context(), window=3, hierarchical=True)
    assert counts.tolist() == [2, 0, 3, 0]
    assert np.isnan(inputs).any(axis=1).tolist() == np.isnan(outputs).all(axis=1).tolist() == [False, True] * 2


@pytest.mark.parametrize("hierarchical", [False, True])
@pytest.mark.usefixtures("either_way")
def test_vectors_depend_on_the_seed_and_not_on_the_threads(walks, hierarchical):
    first, again, other = (
        skipgram(walks, NODES, DESCENT, Context(seed, threads), window=2, hierarchical=hierarchical).inputs
        for seed, threads in [(0, 1), (0, 4), (1, 1)]
    )
    assert np.array_equal(first, again)
    assert not np.allclose(first, other)


def test_diverged_vectors_are_refused(walks):
    with pytest.raises(InputError, match=r"not finite\. Set a rate well below 10"):
        skipgram(walks, NODES, DESCENT._replace(rate=10.0), Context(), window=5)
