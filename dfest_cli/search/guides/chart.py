"""What a survey has found out about a model, and how that guides the search of a row."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dfest_cli.core.arrays import Floats
from dfest_cli.search.nearest.options import Options
from dfest_cli.search.nearest.profiles import Guide, Outlook, with_base
from dfest_cli.search.nearest.spaces import Spaces

NEARNESS = 0.5  # A threshold counts for its jump, over this plus its share of the radius.
UNSEEN_SHARE = 0.1  # So much of an axis's variance is expected at thresholds that were not seen.


class Thresholds(NamedTuple):
    """The places where the model's scores were seen to jump along one column, in rising order.

    Attributes:
        below, above: values on either side of each.
        jumps: for each, the mean rise of each of the goal's `levels`.
        variances: for each, that of a level's rise from one row to another.
    """

    column: int
    below: list[float]
    above: list[float]
    jumps: list[list[float]]
    variances: list[float]


class Effects(NamedTuple):
    """As `Thresholds`, for what each of a category's codes adds to the levels."""

    column: int
    codes: list[float]
    effects: list[list[float]]
    variances: list[float]


class Chart(NamedTuple):
    """It says nothing of any one row. `queries` is what it cost."""

    queries: int
    thresholds: Sequence[Thresholds] = ()
    effects: Sequence[Effects] = ()

    @property
    def is_blank(self) -> bool:
        return not self.thresholds and not self.effects

    def share_of_one(self, n_rows: int) -> int:
        """The queries that each of so many rows pays for it."""
        return -(-self.queries // n_rows)


class ChartGuide(Guide):
    """`weights` (n, outputs) turn the chart's levels into each row's margin."""

    def __init__(self, chart: Chart, spaces: Spaces, weights: Floats) -> None:
        self._spaces = spaces
        self._weights = weights
        self._spread = np.abs(weights).sum(axis=1, keepdims=True) ** 2
        axis_of = {column: at for at, column in enumerate(spaces.columns[: spaces.n_axes].tolist())}
        self._axes = {
            axis_of[each.column]: _Axis(each, spaces, axis_of[each.column], weights, self._spread)
            for each in chart.thresholds
            if each.column in axis_of
        }
        self._swap_gains, self._swap_variances = self._of_swaps(chart.effects)

    def outlook(self, options: Options, ladders: Floats, base: Floats, radii: Floats) -> Outlook:
        ladders = ladders.copy()
        for at, axis in self._axes.items():
            ladders[:, at] = axis.ladder(ladders[:, at], radii[:, None])
        allowed = self._spaces.snapped(ladders.transpose(0, 2, 1)).transpose(0, 2, 1)
        ladders = with_base(allowed, base)

        # A feature that the survey saw do nothing may still do a little.
        typical = [axis.whole_variance for axis in self._axes.values()]
        least = UNSEEN_SHARE * np.median(typical or [self._spread], axis=0)
        clock = ladders * (least / self._spaces.spans[:, : ladders.shape[1]])[..., None]
        gains: Floats = np.zeros(ladders.shape)
        for at, axis in self._axes.items():
            gains[:, at], variances = axis.sums(ladders[:, at])
            clock[:, at] += variances
        moves = options.moves(ladders)
        gains = options.joined(gains, self._swap_gains)
        clock = options.joined(clock, self._swap_variances + least)
        return Outlook(moves, gains, clock, np.zeros(moves.shape, dtype=bool))

    def _of_swaps(self, categories: Sequence[Effects]) -> tuple[Floats, Floats]:
        """The gains of the other values of each category, and their variances."""
        spaces = self._spaces
        columns = spaces.columns[spaces.n_axes :]
        rows = np.array([space.row for space in spaces.each])
        wanted = np.array([space.swap_codes for space in spaces.each])
        gains = np.zeros(wanted.shape)
        variances = np.ones(wanted.shape)
        for category in categories:
            own = columns == category.column
            codes = np.column_stack([rows[:, category.column], wanted[:, own]])
            places = np.searchsorted(category.codes, codes).clip(max=len(category.codes) - 1)
            is_charted = np.array(category.codes)[places] == codes
            effects = (np.array(category.effects)[places] * self._weights[:, None]).sum(axis=2)
            effects *= is_charted
            doubts = np.where(is_charted, np.array(category.variances)[places] * self._spread, 1)
            gains[:, own] = effects[:, 1:] - effects[:, :1]
            variances[:, own] = doubts[:, 1:] + doubts[:, :1]
        return gains, variances


class _Axis:
    """One column's thresholds, as (n, thresholds) moves from each of n rows."""

    def __init__(
        self, thresholds: Thresholds, spaces: Spaces, at: int, weights: Floats, spread: Floats
    ) -> None:
        origin, scale = spaces.origin[:, at, None], spaces.scale[:, at, None]
        self._below = (np.array(thresholds.below) - origin) / scale
        self._above = (np.array(thresholds.above) - origin) / scale
        self._jumps = (np.array(thresholds.jumps) * weights[:, None]).sum(axis=2)
        self._variances = np.array(thresholds.variances) * spread
        self.whole_variance: Floats = self._variances.sum(axis=1, keepdims=True)

    def ladder(self, even: Floats, radii: Floats) -> Floats:
        """Just past the thresholds that count most. Where those run out, the even rungs stay."""
        middle = even.shape[1] // 2
        falls = self._side(-1, self._below, even[:, :middle], radii)
        rises = self._side(1, self._above, even[:, middle + 1 :], radii)
        return np.hstack([falls, even[:, [middle]], rises])

    def sums(self, moves: Floats) -> tuple[Floats, Floats]:
        """The jumps and the variances from the row to each move. Both are signed by the way."""

        def passed(moves: Floats) -> Floats:
            widths = (self._above - self._below)[:, None]
            return np.asarray(np.clip((moves[..., None] - self._below[:, None]) / widths, 0, 1))

        shares = passed(moves) - passed(np.zeros((len(moves), 1)))
        sums = shares @ np.stack([self._jumps, self._variances], axis=2)
        return sums[..., 0], sums[..., 1]

    def _side(self, way: int, moves: Floats, even: Floats, radii: Floats) -> Floats:
        shares = way * moves / radii
        sizes = np.maximum(way * self._jumps, 0) + np.sqrt(self._variances)
        counts = np.where((shares > 0) & (shares < 1), sizes / (np.abs(shares) + NEARNESS), -1)
        # The even rungs tie, and are taken from all over the ladder.
        spread = np.broadcast_to(-np.modf(np.arange(even.shape[1]) * 0.618)[0] / 2, even.shape)
        best = np.argsort(-np.hstack([counts, spread]), axis=1, kind="stable")[:, : even.shape[1]]
        return np.sort(np.take_along_axis(np.hstack([moves, even]), best, axis=1), axis=1)
