"""A fitted ensemble's probabilities, without scikit-learn's cost for each tree in each call.

With 300 trees that cost is several milliseconds, and a benchmark makes millions of calls.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from dfest_cli.core.arrays import Floats, batches
from dfest_cli.core.inside import Inside, Trees, Unreadable
from dfest_cli.core.margins import softmax
from dfest_cli.models.inside import read_inside

VOTE_DECIMALS = 12  # Votes that tie must still tie when they are added up in another order.
NODES_A_BATCH = 2**15  # So many stay in the processor's cache.


def quick_predict_proba(classifier: Any, sample: Floats) -> Callable[[Floats], Floats]:
    """For one that dfest has fitted on a matrix of numbers with no gaps, such as the `sample`."""
    with suppress(Unreadable):
        inside = read_inside(classifier)
        if isinstance(inside.scorer, Trees):
            return _QuickTrees(inside, inside.scorer, sample).probabilities
    predict_proba: Callable[[Floats], Floats] = classifier.predict_proba
    return predict_proba


class _QuickTrees:
    def __init__(self, inside: Inside, trees: Trees, sample: Floats) -> None:
        is_leaf = trees.left < 0
        nodes = np.arange(len(is_leaf))
        # A leaf leads to itself, so that every row can take the same number of steps.
        children = np.where(is_leaf, nodes, [trees.left, trees.right])
        self._children = children.T.ravel()
        self._columns = np.where(is_leaf, 0, trees.column)
        self._thresholds = trees.threshold
        self._values = np.ascontiguousarray(trees.values.T)
        self._roots = trees.roots
        self._are_votes = inside.scale == "votes"

        self._depth = 0
        level = trees.roots
        while len(level := level[~is_leaf[level]]):
            level = children[:, level].ravel()
            self._depth += 1
        self._constant = inside.scores(sample[:1])[0] - self._sums(sample[:1])[0]

    def probabilities(self, matrix: Floats) -> Floats:
        parts = batches(len(matrix), len(self._roots), NODES_A_BATCH)
        sums = np.concatenate([self._sums(matrix[part]) for part in parts])
        return sums.round(VOTE_DECIMALS) if self._are_votes else softmax(sums + self._constant)

    def _sums(self, matrix: Floats) -> Floats:
        cells = matrix.ravel()
        row_starts = np.arange(len(matrix))[:, None] * matrix.shape[1]
        nodes = self._roots[None]
        for _ in range(self._depth):
            values = cells.take(row_starts + self._columns.take(nodes))
            nodes = self._children.take(2 * nodes + (values > self._thresholds.take(nodes)))
        nodes = np.broadcast_to(nodes, (len(matrix), len(self._roots)))
        return np.column_stack([each.take(nodes).sum(axis=1) for each in self._values])
