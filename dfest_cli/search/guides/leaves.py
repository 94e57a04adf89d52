"""One walk down the trees gives the exact gain of every single move from a point."""

from typing import NamedTuple

import numpy as np

from dfest_cli.core.arrays import Floats, Indices
from dfest_cli.core.inside import Trees

NO_AXIS = -1
LEAST_CUT = 1e-100
# Gains and places are added up and sorted as whole numbers, so that no row's digits depend on the
# rows before it. A margin of 1 is the first of these, and each list has the room of the second.
GAIN_UNIT, LIST_ROOM = 2**28, 2**46


class Columns(NamedTuple):
    """Of the matrix, as (n, columns): each row's value, the axis that moves it, and how fast."""

    own: Floats
    axes: Indices
    slopes: Floats


class _Paths(NamedTuple):
    """Each is the base point's own, or is taken where its `axis` is from `low` to `high`."""

    line: Indices
    tree: Indices
    node: Indices
    axis: Indices
    low: Floats
    high: Floats

    def where(self, places: Indices) -> "_Paths":
        return _Paths._make(each.take(places) for each in self)

    @staticmethod
    def joined(parts: "list[_Paths]") -> "_Paths":
        return _Paths(*map(np.concatenate, zip(*parts, strict=True)))


class Leaves:
    """Those that n base points reach, and that they reach if one number moves within the radius."""

    def __init__(self, trees: Trees, columns: Columns, matrix: Floats, radii: Floats) -> None:
        self._trees = trees
        self._columns = columns
        self._matrix = matrix
        self._radii = radii
        lines, numbers = np.divmod(np.arange(len(radii) * len(trees.roots)), len(trees.roots))
        no_axis = np.full(len(lines), NO_AXIS)
        paths = _Paths(lines, numbers, trees.roots[numbers], no_axis, -radii[lines], radii[lines])
        # By tree and axis, the moves for which the base's own path has held so far.
        n_axes = columns.axes.max(initial=0) + 1
        self._own_highs = np.tile(radii[:, None, None], (1, len(trees.roots), n_axes))
        self._own_lows = -self._own_highs
        ended = []
        while len(paths.node):
            is_leaf = trees.left[paths.node] < 0
            if is_leaf.any():
                ended.append(paths.where(np.flatnonzero(is_leaf)))
                paths = paths.where(np.flatnonzero(~is_leaf))
            paths = self._one_level_down(paths)

        paths = _Paths.joined(ended)
        own = paths.where(np.flatnonzero(paths.axis == NO_AXIS))
        self._own_leaves = np.empty((len(radii), len(trees.roots)), dtype=np.intp)
        self._own_leaves[own.line, own.tree] = own.node
        self._others = paths.where(np.flatnonzero(paths.axis != NO_AXIS))

    def sums(self) -> Floats:
        """The trees' (n, outputs) at the base points."""
        return np.asarray(self._trees.values[self._own_leaves].sum(axis=1))

    def steps(self, line: int, axis: int) -> tuple[Floats, Floats]:
        """For one base and axis: the rising moves at which the trees' sums change, and those sums.

        The (cuts + 1, outputs) sums start with that below the first cut.
        """
        others, values = self._others, self._trees.values
        paths = others.where(np.flatnonzero((others.line == line) & (others.axis == axis)))
        own_leaves = self._own_leaves[line]
        jumps = values[paths.node] - values[own_leaves[paths.tree]]
        cuts, places = np.unique(np.append(paths.low, paths.high), return_inverse=True)
        changes = np.zeros((len(cuts) + 1, values.shape[1]))
        np.add.at(changes, places + 1, np.concatenate([jumps, -jumps]))
        return cuts, values[own_leaves].sum(axis=0) + np.cumsum(changes, axis=0)

    def best_cuts(self, weights: Floats, own: Floats, count: int) -> tuple[Floats, Floats, Floats]:
        """For each of `count` stretches on either side of the row, the threshold that gains most.

        It gives those as (n, axes, 2 count + 1) moves, with 0 where none gains more than a nearer
        one. Then come their gains over no move, and those of the base's `own` (n, axes) moves.
        """
        n_axes = own.shape[1]
        lists, cuts, jumps = self._jumps(weights, n_axes)
        is_passed = cuts * own.ravel()[lists // 2] > cuts**2
        own_gains = np.bincount(lists // 2, jumps * is_passed, own.size).reshape(own.shape)

        shares = np.abs(cuts) / self._radii[lists // (2 * n_axes)]
        records, gains = _records(lists, shares, jumps)
        lists, stretches = lists[records], (shares[records] * count).astype(np.intp)
        rungs = np.where(lists % 2, count + 1 + stretches, count - 1 - stretches)
        best = np.zeros((2, own.size, 2 * count + 1))
        # Of a stretch's records the last is the highest.
        is_last = np.diff(lists * count + stretches, append=-1) != 0
        best[:, lists[is_last] // 2, rungs[is_last]] = cuts[records][is_last], gains[is_last]
        moves, gains = best.reshape(2, *own.shape, 2 * count + 1)
        return moves, gains / GAIN_UNIT, own_gains / GAIN_UNIT

    def _one_level_down(self, paths: _Paths) -> _Paths:
        trees, columns = self._trees, self._columns
        node = paths.node
        cells = paths.line * self._matrix.shape[1] + trees.column[node]
        axis, slope = columns.axes.take(cells), columns.slopes.take(cells)
        # A value on its threshold goes left, so the least rise is a cut too.
        ways = trees.threshold[node] - columns.own.take(cells)
        cut = np.where(ways == 0, LEAST_CUT, ways) / slope
        is_cut = (axis != NO_AXIS) & ~np.isnan(cut)
        is_moving = is_cut & (axis == paths.axis)
        low, high = paths.low.copy(), paths.high.copy()
        is_own = is_cut & (paths.axis == NO_AXIS)
        own = np.flatnonzero(is_own)
        place = paths.line[own], paths.tree[own], axis[own]
        low[own], high[own] = self._own_lows[place], self._own_highs[place]
        is_inside = (is_moving | is_own) & (low < cut) & (cut < high)
        forks = np.flatnonzero(is_inside)

        rises = slope > 0
        goes_left = trees.goes_left(node, self._matrix.take(cells)[:, None])[:, 0]
        goes_left = np.where(is_moving, (low < cut) == rises, goes_left)
        left, right = trees.left[node], trees.right[node]

        # At a fork a moving path keeps what is below the cut, and the base's path the base's side.
        keeps_lower = goes_left == rises
        others = _Paths(
            paths.line[forks],
            paths.tree[forks],
            np.where(goes_left[forks], right[forks], left[forks]),
            axis[forks],
            np.where(keeps_lower[forks], cut[forks], low[forks]),
            np.where(keeps_lower[forks], high[forks], cut[forks]),
        )
        high = np.where(is_inside & keeps_lower, cut, high)
        low = np.where(is_inside & ~keeps_lower, cut, low)
        self._own_lows[place], self._own_highs[place] = low[own], high[own]
        kept = paths._replace(node=np.where(goes_left, left, right), low=low, high=high)
        return _Paths.joined([kept, others])

    def _jumps(self, weights: Floats, n_axes: int) -> tuple[Indices, Floats, Indices]:
        """Each change of the margin on the way out from a row: its list, its move and its size.

        A row has two lists for each axis, that of its falls and then that of its rises.
        """
        paths, values = self._others, self._trees.values
        own_leaves = self._own_leaves.take(paths.line * len(self._trees.roots) + paths.tree)
        steps = values.take(paths.node, axis=0) - values.take(own_leaves, axis=0)
        gains = np.einsum("ij,ij->i", steps, weights.take(paths.line, axis=0))
        sizes = np.rint(gains * GAIN_UNIT).astype(np.int64)

        # Going up, a path's leaf comes in at its low end and goes out at its high one.
        radii = self._radii.take(paths.line)
        starts, ends = np.flatnonzero(paths.low > -radii), np.flatnonzero(paths.high < radii)
        cuts = np.append(paths.low.take(starts), paths.high.take(ends))
        jumps = np.append(sizes.take(starts), -sizes.take(ends))
        is_rise = cuts >= 0
        lists = 2 * (paths.line * n_axes + paths.axis).take(np.append(starts, ends)) + is_rise
        return lists, cuts, np.where(is_rise, jumps, -jumps)


def _records(lists: Indices, shares: Floats, jumps: Indices) -> tuple[Indices, Floats]:
    """In order, the jumps after which a list's sum is higher than ever before, and those sums."""
    keys = lists * LIST_ROOM + (shares * (LIST_ROOM - 1)).astype(np.int64)
    order = np.argsort(keys)
    keys, lists, jumps = keys[order], lists[order], jumps[order]
    running = np.cumsum(jumps)
    is_first = np.diff(lists, prepend=-1) != 0
    sums = running - (running - jumps)[is_first][np.cumsum(is_first) - 1]

    settled = np.flatnonzero((np.diff(keys, append=-1) != 0) & (sums > 0))
    heights = lists[settled] * LIST_ROOM + np.minimum(sums[settled], LIST_ROOM - 1)
    records = settled[np.diff(np.maximum.accumulate(heights), prepend=-1) > 0]
    return order[records], sums[records].astype(float)
