"""A model's insides, as far as the exact solver reads them. No other explainer sees these."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from dfest_cli.core.arrays import Floats, Indices, Mask
from dfest_cli.errors import UserError

LEAF = -1
_WHAT_IS_READ = (
    "It reads linear models and tree ensembles behind scalers, imputers and encoders. "
    "Without --exact, any model works."
)


class Unreadable(UserError):
    """The exact solver cannot read this step or constraint, and never approximates one."""

    def __init__(self, what: str, remedy: str = _WHAT_IS_READ) -> None:
        super().__init__(f"The exact solver cannot read {what}. {remedy}")

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy from a worker is made from the finished message, which must not be wrapped again.
        return UserError, self.args


@dataclass(frozen=True)
class Weights:
    """A linear model, as (columns, outputs) weights."""

    weights: Floats

    def scores(self, matrix: Floats) -> Floats:
        return matrix @ self.weights


@dataclass(frozen=True)
class Trees:
    """An ensemble, as arrays with an entry for each node of each tree.

    A value goes left if it is at most the node's `threshold`. Where that is NaN, it goes left if
    it is in the node's entry of `sets`.

    Attributes:
        left, right: the children. `left` is `LEAF` for a leaf.
        values: (nodes, outputs). Those of the leaves reached add up over the trees.
    """

    column: Indices
    threshold: Floats
    left: Indices
    right: Indices
    gap_goes_left: Mask
    zero_is_gap: Mask
    values: Floats
    sets: Mapping[int, Sequence[int]]
    roots: Indices

    @classmethod
    def joined(cls, trees: Sequence[Self]) -> Self:
        """Single trees as one ensemble, with their nodes numbered on."""
        roots = np.cumsum([0, *(len(tree.left) for tree in trees[:-1])])
        lefts = []
        rights = []
        sets = {}
        for tree, root in zip(trees, roots.tolist(), strict=True):
            lefts.append(np.where(tree.left < 0, LEAF, tree.left + root))
            rights.append(tree.right + root)
            sets.update({node + root: values for node, values in tree.sets.items()})
        return cls(
            column=np.concatenate([tree.column for tree in trees]),
            threshold=np.concatenate([tree.threshold for tree in trees]),
            left=np.concatenate(lefts),
            right=np.concatenate(rights),
            gap_goes_left=np.concatenate([tree.gap_goes_left for tree in trees]),
            zero_is_gap=np.concatenate([tree.zero_is_gap for tree in trees]),
            values=np.concatenate([tree.values for tree in trees]),
            sets=sets,
            roots=roots,
        )

    def goes_left(self, nodes: Indices, values: Floats) -> Mask:
        """For n nodes and (n, m) values of their columns."""
        goes_left: Mask = values <= self.threshold[nodes, None]
        for place in np.flatnonzero(np.isnan(self.threshold[nodes])).tolist():
            goes_left[place] = np.isin(values[place], self.sets[int(nodes[place])])
        is_gap = np.isnan(values) | (self.zero_is_gap[nodes, None] & (values == 0))
        return np.where(is_gap, self.gap_goes_left[nodes, None], goes_left)

    def scores(self, matrix: Floats) -> Floats:
        """Walks every row down every tree at once."""
        n_rows, n_trees = len(matrix), len(self.roots)
        nodes = np.tile(self.roots, n_rows)
        rows = np.repeat(np.arange(n_rows), n_trees)
        while len(walking := np.flatnonzero(self.left[nodes] >= 0)):
            splits = nodes[walking]
            values = matrix[rows[walking], self.column[splits]]
            goes_left = self.goes_left(splits, values[:, None])[:, 0]
            nodes[walking] = np.where(goes_left, self.left[splits], self.right[splits])
        return np.asarray(self.values[nodes].reshape(n_rows, n_trees, -1).sum(axis=1))


@dataclass(frozen=True)
class Inside:
    """A model as its last part, the `scorer`, and the matrix that the steps before it make.

    Attributes:
        read: gives, for points, that matrix and the model's own scores. Each column of the matrix
            depends on one feature, and on a number in a straight line. The scores have a column
            for each class, or one for a regressor, and are the scorer's plus a constant.
        scale: what those scores are.
    """

    scorer: Weights | Trees
    read: Callable[[Any], tuple[Floats, Floats]]
    scale: Literal["votes", "log-odds", "value", "other"]


def last_below_in_float32(limits: Any, inclusive: bool) -> Floats:
    """Where float64 values end that, once rounded to float32, are below (or at) these limits."""
    with np.errstate(over="ignore"):
        rounded = np.asarray(limits, dtype=np.float32)
    is_too_high = rounded > limits if inclusive else np.ones(len(rounded), dtype=bool)
    last = np.where(is_too_high, np.nextafter(rounded, np.float32(-np.inf)), rounded)
    # Values round to the last float32 up to halfway to the next. Halfway itself may go either way.
    halfway = (last.astype(float) + np.nextafter(last, np.float32(np.inf))) / 2
    rounds_down = halfway.astype(np.float32) == last
    return np.asarray(np.where(rounds_down, halfway, np.nextafter(halfway, -np.inf)))


def in_output(values: Floats, output: int, n_outputs: int) -> Floats:
    """(n, outputs) that are 0 but for one column."""
    placed = np.zeros((len(values), n_outputs))
    placed[:, output] = values
    return placed
