"""The Huffman tree of hierarchical softmax (Morin and Bengio, 2005), in which frequent nodes have short paths."""

import numpy as np

from placewalk.arrays import Indices, Offsets
from placewalk.kernels.compiling import kernel


def huffman_tree(counts: Offsets) -> Indices:
    """Builds the tree as an array over its n leaves and then its n - 1 forks.

    An entry is twice the node's parent, plus 1 if it is the second child. The root has -1.

    >>> huffman_tree(np.array([5, 1, 2])).tolist()
    [9, 6, 7, 8, -1]
    """
    return _join_rarest(np.r_[counts, np.zeros_like(counts[1:])], np.argsort(counts, kind="stable"))


@kernel
def _join_rarest(counts: Offsets, rarest_first: Offsets) -> Indices:
    """Forks are made in order of count, so the rarest node heads either the leaves or the forks."""
    leaf_count, tree = len(rarest_first), np.full(len(counts), -1, np.int32)
    next_leaf, next_fork = 0, leaf_count
    for fork in range(leaf_count, len(counts)):
        for side in range(2):
            if next_leaf < leaf_count and (next_fork == fork or counts[rarest_first[next_leaf]] <= counts[next_fork]):
                child, next_leaf = rarest_first[next_leaf], next_leaf + 1
            else:
                child, next_fork = next_fork, next_fork + 1
            tree[child] = 2 * fork + side
            counts[fork] += counts[child]
    return tree
