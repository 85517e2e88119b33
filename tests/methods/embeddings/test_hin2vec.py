import numpy as np
import pytest
from scipy.special import expit

from placewalk.graph.roles import FL, LU, REACHES, UF, UL
from placewalk.kernels.simd import padded_table
from placewalk.learning.embedding.negative_sampling import StepTargets, set_target
from placewalk.methods.embeddings.hin2vec import HIN2Vec, HIN2VecParameters, gated_step, positives
from placewalk.parallel.context import Context


def walk_of(nodes, relations):
    return (np.multiply(nodes, 9) + np.r_[0, np.add(relations, 1)]).astype(np.int32)


def test_four_distinct_nodes_give_six_positives():
    found = positives(walk_of([0, 1, 7, 2], [UF, FL, LU]), 3).tolist()
    named = [(one, other, np.base_repr(metapath, 9)) for one, other, metapath in found]
    assert named == [(0, 1, "2"), (0, 7, "26"), (0, 2, "265"), (1, 7, "6"), (1, 2, "65"), (7, 2, "5")]


def test_a_node_met_on_the_way_is_no_positive():
    found = positives(walk_of([0, 7, 1, 7], [UL, LU, UL]), 3)
    assert found[found[:, 0] == 0, 1].tolist() == [7, 1]


def test_walks_record_relations_that_exist_and_that_follow_on(city):
    method = HIN2Vec(walks=2)
    graph = method.role_graph(city, Context())
    nodes, digits = np.divmod(method.walk(graph, city.user_count, Context()), 9)
    relations = digits[:, 1:] - 1
    for one, relation, other in zip(nodes[:, :-1].flat, relations.flat, nodes[:, 1:].flat, strict=True):
        assert other in graph.links.row(one * 8 + relation)
    leaves = np.array([0, 0, 0, 0, 1, 2, 3, 4])
    assert np.array_equal(leaves[relations[:, 1:]], np.take(REACHES, relations[:, :-1]))
    assert set(relations.flat) == set(range(8))


@pytest.mark.parametrize("lowest", [0, -1])
def test_a_step_learns_only_through_open_gates(lowest):
    rng, examples = np.random.default_rng(0), StepTargets.empty(1)
    tables = HIN2VecParameters(*(padded_table(rows, 16) for rows in (2, 1, 2)))
    tables.nodes[:], tables.metapaths[:] = rng.normal(0, 0.5, (2, 16)), rng.uniform(lowest, 1, 16)
    (a, b), r = tables.nodes.copy(), tables.metapaths[0].copy()
    slope = 0.5 * (1 - expit(a @ (b * (r >= 0))))
    set_target(examples, 0, 1, 1, 0.5)
    gated_step(tables, 0, 0, examples, 1)
    np.testing.assert_allclose(tables.nodes, [a + slope * b * (r >= 0), b + slope * a * (r >= 0)], atol=2e-3)
    np.testing.assert_allclose(tables.metapaths[0], r + slope * a * b * expit(r) * expit(-r), atol=5e-4)
