"""DeepWalk's walks and training against NumPy walks and gensim with two workers, on the same graph.

python benchmarks/deepwalk.py DATA/gowalla-nyc [--walks 10]
"""

from pathlib import Path

import numpy as np
from common import parser_of
from skipgram import by_gensim, compare, f_at_5, timed, vicinity_split

from placewalk.arrays import CSR
from placewalk.methods.embeddings.deepwalk import DeepWalk
from placewalk.parallel.context import Context


def numpy_walks(links: CSR, count: int, length: int) -> np.ndarray:
    rng, degrees = np.random.default_rng(0), np.diff(links.offsets)
    nodes = [np.arange(len(degrees)).repeat(count)]
    while len(nodes) < length:
        nodes.append(links.targets[links.offsets[nodes[-1]] + rng.integers(degrees[nodes[-1]])])
    return np.stack(nodes, axis=1, dtype=np.int32)


def main() -> None:
    parser = parser_of(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--walks", type=int, default=10)
    options = parser.parse_args()

    split, method, context = vicinity_split(options.folder), DeepWalk(walks=options.walks), Context()
    graph = method.plain_graph(split.train, context)
    method.embed(method.walk(graph, context)[:10], graph.node_count, context)  # compiles
    ours, our_seconds = timed(lambda: method.embed(method.walk(graph, context), graph.node_count, context))
    walks, walking = timed(numpy_walks, graph.links, method.walks, method.walk_length)
    theirs, training = by_gensim(method, walks, graph.node_count, seed=0, workers=2)

    compare("seconds", [our_seconds], [walking + training])
    our_figures = f_at_5(method, ours, split)
    for task, figure in f_at_5(method, theirs, split).items():
        compare(f"F@5, {task}", [our_figures[task]], [figure])
    print(f"{(walking + training) / our_seconds:.1f} times as fast as the peer")


if __name__ == "__main__":
    main()
