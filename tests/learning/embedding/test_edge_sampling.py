import numpy as np
import pytest

from placewalk.kernels.randomness import stream
from placewalk.learning.embedding.edge_sampling import EdgeSampler, WeightedEdges, draw_samples, embed_edges
from placewalk.learning.embedding.negative_sampling import SGDConfig
from placewalk.parallel.context import Context


def edges(*rows):
    table = np.array(rows, int).reshape(-1, 3)
    return WeightedEdges(*table.T)


def test_graphs_take_equal_turns_whatever_their_size():
    graphs = [edges(*((source, 10 + n, 1) for n in range(1 + 5 * source))) for source in range(4)]
    samples = draw_samples(EdgeSampler.of([edges(), *graphs], 0.75), 0, 400, 5, stream(0, 0))
    assert np.bincount(samples[:, 0]).tolist() == [100] * 4


def test_edges_are_drawn_by_weight_and_noise_by_degree_within_the_graph():
    graphs = EdgeSampler.of([edges((0, 1, 3), (0, 2, 1)), edges((3, 4, 1))], 0.75)
    samples = draw_samples(graphs, 0, 20_000, 5, stream(0, 0))
    assert (samples[::2, 1] == 1).mean() == pytest.approx(0.75, abs=0.015)
    assert (samples[::2, 2:] == 1).mean() == pytest.approx(3**0.75 / (3**0.75 + 1), abs=0.01)
    assert (samples[1::2, 1:] == 4).all()


def test_linked_nodes_get_the_larger_products_on_any_number_of_threads():
    graph = edges((0, 2, 9), (0, 3, 1), (1, 3, 5), (1, 4, 5))
    table, again = (
        embed_edges([graph], 5, SGDConfig(8, 5, 0.025, 0.75), Context(0, threads), samples=200_000)
        for threads in (1, 3)
    )
    products = table[:2] @ table[2:].T
    assert products[0, 0] > products[0, 1] > products[0, 2]
    assert products[1, 0] < min(products[1, 1:]) - 2
    assert np.array_equal(table, again)
