"""The ranker's trees, walked without LightGBM: several times faster, and no library to load."""

import numpy as np

from intently.app.kernels import Doubles, FloatTable, Ints, kernel
from intently.app.ranking.features import BLEND
from intently.app.snapshot.signals import Trees

DEPTH = 4
_NODES = 2**DEPTH - 1


def scores_of(trees: Trees | None, table: FloatTable) -> Doubles:
    """`auto`'s scores: the fixed blend, corrected by the trees if there are any."""
    blend: Doubles = table[BLEND].astype(np.float64)
    return blend + walk(trees, table) if trees else blend


def walk(trees: Trees, table: FloatTable) -> Doubles:
    """The sum of the trees for each column of a [feature, candidate] table."""
    return _walk(table, trees.features, trees.thresholds, trees.leaves)


@kernel
def _walk(table: FloatTable, features: Ints, thresholds: FloatTable, leaves: FloatTable) -> Doubles:
    # Each node is decided for all candidates at once, from the leaves up. That tests every node
    # and not one path, but it has no branches and runs on vector instructions.
    size = table.shape[1]
    sums = np.zeros(size)
    values = np.empty((_NODES, size), np.float32)
    for tree in range(len(leaves)):
        for node in range(_NODES - 1, -1, -1):
            feature, threshold = features[tree * _NODES + node], thresholds[tree, node]
            if 2 * node + 1 >= _NODES:
                left, right = (
                    leaves[tree, 2 * node + 1 - _NODES],
                    leaves[tree, 2 * node + 2 - _NODES],
                )
                for at in range(size):
                    values[node, at] = left if table[feature, at] <= threshold else right
            else:
                lefts, rights, chosen = values[2 * node + 1], values[2 * node + 2], values[node]
                for at in range(size):
                    left, right = lefts[at], rights[at]
                    chosen[at] = left if table[feature, at] <= threshold else right
        for at in range(size):
            sums[at] += values[0, at]
    return sums
