"""A model's insides, as far as the exact solver reads them. No other explainer sees these."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from dfest_cli.core.arrays import Floats, Indices, Mask
from dfest_cli.errors import UserError

LEAF = -1
ZERO = float(np.float32(1e-35))  # LightGBM takes a value of this size or less for 0.
Scale = Literal["votes", "log-odds", "value", "other"]
_CODES_A_NODE = 2.0**24  # No code of a category is larger, since float32 must hold it.
_WHAT_IS_READ = (
    "It reads linear models and tree ensembles behind scalers, imputers, encoders and bins. "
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
        if (by_set := np.isnan(self.threshold[nodes])).any():
            codes = values[by_set]
            is_code = (codes >= 0) & (codes < _CODES_A_NODE) & (codes == np.floor(codes))
            keys = nodes[by_set, None] * _CODES_A_NODE + codes
            goes_left[by_set] = is_code & np.isin(keys, self._members)
        is_gap = np.isnan(values) | (self.zero_is_gap[nodes, None] & (np.abs(values) <= ZERO))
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

    def limits(self, column: int) -> Floats:
        """In rising order, the values of a column just past which some node decides otherwise.

        Zero always stands alone between two, as some libraries take it for a gap.
        """
        nodes = self.splits_on(np.array([column]))
        codes = np.array([code for node in nodes.tolist() for code in self.sets.get(node, ())])
        zero = ZERO if self.zero_is_gap[nodes].any() else 0.0
        around_zero = [np.nextafter(-zero, -1), zero]
        limits = np.concatenate([self.threshold[nodes], codes - 0.5, codes + 0.5, around_zero])
        return np.unique(limits[np.isfinite(limits)])

    def splits_on(self, columns: Indices) -> Indices:
        none = np.empty(0, dtype=np.intp)
        return np.concatenate([none, *(self._splits.get(each, none) for each in columns.tolist())])

    @cached_property
    def largest_sum(self) -> Floats:
        """For each output, a size that no sum of leaves passes."""
        sizes = np.where(self.left[:, None] < 0, np.abs(self.values), 0)
        return np.asarray(np.maximum.reduceat(sizes, self.roots).sum(axis=0))

    @cached_property
    def _splits(self) -> dict[int, Indices]:
        splits = np.flatnonzero(self.left >= 0)
        splits = splits[np.argsort(self.column[splits], kind="stable")]
        columns, starts = np.unique(self.column[splits], return_index=True)
        return dict(zip(columns.tolist(), np.split(splits, starts)[1:], strict=True))

    @cached_property
    def _members(self) -> Floats:
        """A number for each pair of a node and a code in its set."""
        pairs = [(node, code) for node, codes in self.sets.items() for code in codes]
        return np.array([node * _CODES_A_NODE + code for node, code in pairs])


class Doubt(NamedTuple):
    """Steps that may not keep a number on a straight line. Only sending them values can tell.

    Attributes:
        name: what a refusal calls them.
        are_listed: whether their classes are known to work on each column alone.
        hints: numbers that they hold, such as a marker for gaps or the edges of bins.
    """

    name: str
    are_listed: bool
    hints: Floats


@dataclass(frozen=True)
class Inside:
    """A model as its last part, the `scorer`, and the matrix that the steps before it make.

    Attributes:
        matrix: gives that matrix for points. Each of its columns depends on one feature, and on a
            number in a straight line but for the `jumps`.
        scores: gives the model's own for points. They have a column for each class, or one for a
            regressor, and are the scorer's plus a constant.
        scale: what those scores are.
        precision: the float in which the scorer adds them up.
        jumps: by column of a point, (n, 2) neighbouring values between which the matrix jumps.
        doubt: why the jumps have yet to be found.
    """

    scorer: Weights | Trees
    matrix: Callable[[Any], Any]
    scores: Callable[[Any], Any]
    scale: Scale
    precision: Any = np.float64
    jumps: Mapping[int, Floats] = field(default_factory=dict)
    doubt: Doubt | None = None

    def behind(self, convert: Callable[[Any], Any]) -> Self:
        """The same model, for input that has to be converted first."""
        return replace(
            self,
            matrix=lambda rows: self.matrix(convert(rows)),
            scores=lambda rows: self.scores(convert(rows)),
        )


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
