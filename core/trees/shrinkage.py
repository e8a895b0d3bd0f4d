"""Hierarchical shrinkage of averaged trees (Agarwal and others, 2022), which needs no retraining."""

from dataclasses import replace

import numpy as np

from forestrules.core.arrays import Floats, Ints
from forestrules.core.compiled import kernel
from forestrules.core.trees.nodes import Trees
from forestrules.core.trees.traversal import LEAF


def shrink_trees(trees: Trees, shrinkage: float, value_range: tuple[float, float] = (0, 1)) -> Trees:
    """Divide each step from a node's mean to its child's by 1 + `shrinkage` / the node's fraction of the root's weight.

    Leaf values are first clipped to `value_range`.
    """
    from scipy.sparse import csr_array  # slow to import, and saved rules do not need it

    values = trees.distribution.toarray().clip(*value_range)
    weights = trees.node_weights / trees.node_weights[trees.roots].mean()
    _shrink_values(trees.first_child, trees.n_children, weights, shrinkage, values)
    is_leaf, output_count = trees.attribute == LEAF, values.shape[1]
    outputs = np.tile(np.arange(output_count), np.count_nonzero(is_leaf))
    starts = np.append(0, np.cumsum(is_leaf) * output_count)
    return replace(trees, distribution=csr_array((values[is_leaf].ravel(), outputs, starts), shape=values.shape))


@kernel
def _shrink_values(first_child: Ints, n_children: Ints, weights: Floats, shrinkage: float, values: Floats) -> None:
    """Overwrite `values`, (nodes, outputs), which is given at the leaves. A node's children follow it."""
    for node in range(len(values) - 1, -1, -1):
        for output in range(values.shape[1] if n_children[node] and weights[node] else 0):
            values[node, output] = 0
            for child in range(first_child[node], first_child[node] + n_children[node]):
                values[node, output] += values[child, output] * weights[child] / weights[node]
    means = values.copy()
    for node in range(len(values)):
        for child in range(first_child[node], first_child[node] + n_children[node]):
            factor = weights[node] / (weights[node] + shrinkage) if weights[child] else 0.0
            for output in range(values.shape[1]):
                values[child, output] = values[node, output] + factor * (means[child, output] - means[node, output])
