"""Finds a model's thresholds once for a whole batch, by moving a few rows of the data.

Those teachers move only as their own constraints allow, and one feature at a time.
"""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from dfest_cli.core import Oracle, Space
from dfest_cli.core.arrays import Floats, Mask
from dfest_cli.core.calls import Dialogue, ModelFailed, answer_alone, answer_together
from dfest_cli.core.moves import Axis, Swaps
from dfest_cli.core.stepped import power_of_ten, tidied
from dfest_cli.search.guides.chart import Chart, Effects, Thresholds
from dfest_cli.search.nearest.tuning import NUDGE

TEACHERS = 48
SMOOTHNESS_TEACHERS = 8
GRID, WINDOW = 96, 48  # A column has so many values, of which a teacher tries those near its own.
NARROWING_SHARE, HALVINGS = 0.4, 6
CATEGORY_SHARE = 0.5  # A category gets this share of the queries that a number gets.
OWN_SHARE = 0.7  # So much of a mean jump is not counted as variance, as few teachers gave it.
DIGITS = 1e-9  # A smaller jump than this share of the largest is noise.


def survey(oracle: Oracle, teachers: Sequence[Space], sample: Floats) -> Chart:
    """It spends at most the oracle's budget. `sample` has points of the data."""
    with suppress(ModelFailed):
        if not answer_alone(_is_smooth(oracle, teachers[:SMOOTHNESS_TEACHERS])):
            return _chart(oracle, teachers, sample)
    return Chart(oracle.queries)


def _is_smooth(oracle: Oracle, teachers: Sequence[Space]) -> Dialogue[bool]:
    """A smooth score has no thresholds to share, and a row's own slopes cost little."""
    nudged = []
    for space in teachers:
        ways = np.where(space.upper >= -space.lower, 1, -1)
        nudged.append(space.decode(space.project((ways * space.spans * NUDGE)[None])))
    rows = np.array([space.row for space in teachers])
    levels = yield from _levels(oracle, np.concatenate([rows, *nudged]))
    before, after = np.split(levels, 2)
    return bool((before != after).any(axis=1).mean() > 0.5)


def _chart(oracle: Oracle, teachers: Sequence[Space], sample: Floats) -> Chart:
    axes: dict[int, list[tuple[Space, Axis]]] = {}
    categories: dict[int, list[tuple[Space, Swaps]]] = {}
    for space in teachers:
        for axis in space.axes:
            axes.setdefault(axis.column, []).append((space, axis))
        for swaps in space.swaps:
            categories.setdefault(swaps.column, []).append((space, swaps))

    each = oracle.budget.left / max(1, len(axes) + CATEGORY_SHARE * len(categories))
    dialogues: list[Dialogue[Thresholds | Effects | None]] = []
    for column, movers in axes.items():
        dialogues.append(_Column(oracle, movers, sample[:, column]).thresholds(each))
    for swappers in categories.values():
        dialogues.append(_effects(oracle, swappers, CATEGORY_SHARE * each))
    found = answer_together(dialogues)
    return Chart(
        oracle.queries,
        [part for part in found if isinstance(part, Thresholds)],
        [part for part in found if isinstance(part, Effects)],
    )


def _levels(oracle: Oracle, points: Floats) -> Dialogue[Floats]:
    """Those of several classes are centred, as only their differences count."""
    levels = oracle.goal.levels((yield from oracle.ask_scores(points)))
    return levels - levels.mean(axis=1, keepdims=True) if levels.shape[1] > 1 else levels


def _levels_at(
    oracle: Oracle, spaces: Sequence[Space], column: int, values: Floats, wanted: Mask
) -> Dialogue[Floats]:
    """For (teachers, values) of one column. They are NaN where not wanted or against a rule."""
    points = np.repeat(np.array([space.row for space in spaces])[:, None], values.shape[1], axis=1)
    points[..., column] = values
    permitted = [space.permits(own) for space, own in zip(spaces, points, strict=True)]
    is_asked = wanted & np.array(permitted)
    if not is_asked.any():
        return np.full((*values.shape, 1), np.nan)
    answers = yield from _levels(oracle, points[is_asked])
    levels = np.full((*values.shape, answers.shape[1]), np.nan)
    levels[is_asked] = answers
    return levels


def _summary(changes: Floats) -> tuple[Floats, Floats]:
    """The means and variances of (teachers, places, outputs) changes, which are NaN if unseen."""
    counts = np.isfinite(changes).sum(axis=0)
    changes = np.nan_to_num(changes)
    means = changes.sum(axis=0) / (counts + 0.5)
    squares = (changes**2).sum(axis=0) / np.maximum(counts, 1)
    return means, (squares - OWN_SHARE * means**2).mean(axis=1)


def _effects(
    oracle: Oracle, swappers: Sequence[tuple[Space, Swaps]], queries: float
) -> Dialogue[Effects | None]:
    column = swappers[0][1].column
    own_codes = [np.append(swaps.codes, space.row[column]) for space, swaps in swappers]
    codes = np.unique(np.concatenate(own_codes))
    count = min(len(swappers), int(queries / len(codes)))
    if not count:
        return None
    spaces = [space for space, _ in swappers[:count]]
    wanted = np.array([np.isin(codes, own) for own in own_codes[:count]])
    levels = yield from _levels_at(oracle, spaces, column, np.tile(codes, (count, 1)), wanted)
    # A teacher's own value is always asked about, so each has a median.
    means, variances = _summary(levels - np.nanmedian(levels, axis=1, keepdims=True))
    return Effects(column, codes.tolist(), means.tolist(), variances.tolist())


class _Column:
    """A number or an ordered category, with the teachers that may move it."""

    def __init__(self, oracle: Oracle, movers: Sequence[tuple[Space, Axis]], cells: Floats) -> None:
        self._oracle = oracle
        self._spaces = [space for space, _ in movers]
        self._axes = [axis for _, axis in movers]
        self._axis = self._axes[0]
        cells = cells[np.isfinite(cells)]
        values = np.unique(cells)
        # Between a fraction's few values a threshold may lie anywhere, and must still be narrowed.
        is_whole_range = bool(self._axis.step) and len(values) <= GRID
        self._has_all_values = self._axis.levels is not None or is_whole_range
        if len(values) > GRID:
            # Most are spread as the rows are, and the others as the distinct values are.
            common = np.quantile(cells, np.linspace(0, 1, 3 * GRID // 4), method="nearest")
            rare = np.quantile(values, np.linspace(0, 1, GRID // 4), method="nearest")
            values = np.append(common, rare)
        self._grid = np.unique(self._on_steps(values))

    def thresholds(self, queries: float) -> Dialogue[Thresholds | None]:
        grid = self._grid
        for_narrowing = 0 if self._has_all_values else NARROWING_SHARE * queries
        width = int(min(len(grid), WINDOW, queries - for_narrowing))
        if width < 2:
            return None
        levels = yield from self._profiles(width, int((queries - for_narrowing) / width))
        rises = np.diff(levels, axis=1)
        means, variances = _summary(rises)
        largest_first = np.argsort(-variances, kind="stable")
        real = largest_first[variances[largest_first] > DIGITS**2 * variances.max()]
        if not len(real):
            return None

        below, above = grid[:-1].copy(), grid[1:].copy()
        places = real[: int(for_narrowing / HALVINGS)]
        if len(places):
            teachers = np.nan_to_num(np.abs(rises[:, places])).sum(axis=2).argmax(axis=0)
            ends = levels[teachers, places], levels[teachers, places + 1]
            narrowing = self._narrowed(teachers.tolist(), below[places], above[places], *ends)
            below[places], above[places] = yield from narrowing
        kept = np.sort(real)
        lists = (each[kept].tolist() for each in (below, above, means, variances))
        return Thresholds(self._axis.column, *lists)

    def _profiles(self, width: int, count: int) -> Dialogue[Floats]:
        """As (teachers, grid, outputs). Each teacher tries the values nearest to its own."""
        grid, column = self._grid, self._axis.column
        spaces = self._spaces[:count]
        own = grid.searchsorted([space.row[column] for space in spaces])
        starts = np.clip(own - width // 2, 0, len(grid) - width)[:, None]
        places = np.arange(len(grid))
        wanted = (places >= starts) & (places < starts + width)
        for own_wanted, axis in zip(wanted, self._axes, strict=False):
            own_wanted &= (grid >= axis.lowest) & (grid <= axis.highest)
            if axis.levels is not None:
                own_wanted &= np.isin(grid, axis.levels)
        return _levels_at(self._oracle, spaces, column, np.tile(grid, (len(spaces), 1)), wanted)

    def _narrowed(
        self, teachers: list[int], below: Floats, above: Floats, low: Floats, high: Floats
    ) -> Dialogue[tuple[Floats, Floats]]:
        """Halves each bracket, and keeps the half in which its teacher's levels jump more."""
        spaces = [self._spaces[teacher] for teacher in teachers]
        for _ in range(HALVINGS):
            middle = self._on_steps((below + above) / 2)
            is_open = ((below < middle) & (middle < above))[:, None]
            asking = _levels_at(self._oracle, spaces, self._axis.column, middle[:, None], is_open)
            levels = (yield from asking)[:, 0]
            first_half = np.abs(levels - low).sum(axis=1)
            second_half = np.abs(high - levels).sum(axis=1)
            is_first, is_second = first_half > second_half, first_half <= second_half
            above = np.where(is_first, middle, above)
            high = np.where(is_first[:, None], levels, high)
            below = np.where(is_second, middle, below)
            low = np.where(is_second[:, None], levels, low)
        return below, above

    def _on_steps(self, values: Floats) -> Floats:
        axis = self._axis
        if not axis.step:
            return values
        steps = np.rint((values - axis.anchor) / axis.step)
        return tidied(axis.anchor + steps * axis.step, power_of_ten(axis))
