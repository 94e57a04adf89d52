"""Axes that cannot take every value. Each class serves all of a row's such axes as one array."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from dfest_cli.core.arrays import Floats, Indices, Mask
from dfest_cli.core.moves import SLACK, Axis

EXACT_DECIMALS = 22  # Powers of ten up to this one are exact as floats.
EXACT_INTEGERS = 2**53
# A count of millions of steps, as of cents, is off by this share of itself, up to this much.
RELATIVE_SLACK, MOST_SLACK = 4e-15, 0.25


class Grid:
    """The axes that move in equal steps.

    Attributes:
        at: their coordinates.
        spacing: a step of each, as an offset.
        fraction: how far the row's own value is past a grid line, in steps.
    """

    def __init__(self, axes: list[Axis], origin: Floats) -> None:
        self.at = np.flatnonzero([axis.step for axis in axes])
        stepped = [axes[at] for at in self.at]
        self._step = np.array([axis.step for axis in stepped])
        self._anchor = np.array([axis.anchor for axis in stepped])
        self._own_steps = (origin[self.at] - self._anchor) / self._step
        self._power_of_ten = np.array([power_of_ten(axis) for axis in stepped])

        self.spacing = self._step / np.array([axis.scale for axis in stepped])
        self._slack = np.array([_slack(axes[at], origin[at]) for at in self.at])
        is_on_a_line = np.abs(self._own_steps - np.rint(self._own_steps)) < self._slack
        self.fraction = np.where(is_on_a_line, 0, self._own_steps % 1)

    def project(self, wanted: Floats) -> Floats:
        """The last grid line on the way to each wanted move, or 0 if the move reaches none."""
        sign = np.sign(wanted)
        steps = wanted / self.spacing + self.fraction
        slack = np.minimum(self._slack + RELATIVE_SLACK * np.abs(steps), MOST_SLACK)
        steps = sign * np.floor(sign * steps + slack)
        reached = (steps - self.fraction) * self.spacing
        return np.where(reached * sign > 0, reached, 0)

    def values(self, moves: Floats) -> Floats:
        steps = np.rint(self._own_steps + moves / self.spacing)
        return tidied(self._anchor + steps * self._step, self._power_of_ten)


class Levels:
    """The axes that move among listed values.

    Attributes:
        at: their coordinates.
        choices: for each, its moves in rising order, with 0 among them.
    """

    def __init__(self, axes: list[Axis], origin: Floats) -> None:
        coordinates = []
        values: list[Floats] = []
        self.choices: list[Floats] = []
        for at, axis in enumerate(axes):
            if axis.levels is not None:
                coordinates.append(at)
                values.append(np.union1d(axis.levels, origin[at]))
                self.choices.append((values[-1] - origin[at]) / axis.scale)
        self.at = np.array(coordinates, dtype=np.intp)
        self._values: Floats = np.concatenate([[], *values])
        self._moves: Floats = np.concatenate([[], *self.choices])

        # Each axis's moves are scaled into [-1, 1] and shifted clear of the others. One search of
        # one sorted array then serves every axis.
        self._reach = np.array([np.abs(moves).max() for moves in self.choices])
        self._shift = 3.0 * np.arange(len(values))
        axis_of = np.repeat(np.arange(len(values)), [len(each) for each in values])
        self._keys = self._moves / self._reach[axis_of] + self._shift[axis_of]

    def project(self, wanted: Floats) -> Floats:
        """The last level on the way to each wanted move."""
        return self._moves[self._last_reached(wanted)]

    def beyond(self, wanted: Floats) -> Floats:
        """The level after that of `project`. Past the last one, it is not beyond the move."""
        after = self._last_reached(wanted) + np.sign(wanted).astype(np.intp)
        beyond = self._moves[after.clip(0, len(self._moves) - 1)]
        return np.where(beyond * wanted > 0, beyond, 0)

    def values(self, moves: Floats) -> Floats:
        return self._values[self._last_reached(moves)]

    def _last_reached(self, moves: Floats) -> Indices:
        keys = moves / self._reach + self._shift
        slack = SLACK / 100
        for_rises = self._keys.searchsorted(keys + slack, side="right") - 1
        for_falls = self._keys.searchsorted(keys - slack)
        return np.asarray(np.where(moves > 0, for_rises, for_falls))


def outermost_steps(axis: Axis) -> Axis:
    """With its bounds moved in to the first and the last value on its grid."""
    ends = []
    for bound, inward in ((axis.lowest, 1), (axis.highest, -1)):
        steps = (bound - axis.anchor) / axis.step
        ends.append(inward * np.ceil(inward * steps - _slack(axis, bound)))
    lowest, highest = tidied(axis.anchor + np.array(ends) * axis.step, power_of_ten(axis)).tolist()
    if axis.anchor or axis.narrow:
        # Such a value is not exact, and so may lie a last digit past its bound.
        lowest, highest = max(lowest, axis.lowest), min(highest, axis.highest)
    return replace(axis, lowest=lowest, highest=highest)


def is_on_grid(values: Floats, step: float, anchor: float) -> Mask:
    steps = (values - anchor) / step
    slack = SLACK + RELATIVE_SLACK * np.abs(values / step)
    return np.asarray(np.abs(steps - np.rint(steps)) <= slack)


def _slack(axis: Axis, value: float) -> float:
    """In steps, how far a value of this size may be from the grid line that it stands for."""
    share = RELATIVE_SLACK
    if axis.narrow and axis.step % 1:
        share = float(np.finfo(axis.narrow).eps)
    return max(SLACK, min(share * abs(value / axis.step), MOST_SLACK))


def power_of_ten(axis: Axis) -> float:
    """The least that makes each value on the axis's grid whole."""
    return 10.0 ** max(_decimals(axis.step), _decimals(axis.anchor))


def tidied(values: Floats, power: Floats | float) -> Floats:
    """With no more decimals than the step has, so that 0.1 + 0.2 is 0.3."""
    is_exact = np.abs(values) * power < EXACT_INTEGERS
    return np.asarray(np.where(is_exact, np.rint(values * power) / power, values))


def rounded_toward(signs: Floats, values: Floats, decimals: Floats, hair: Floats | float) -> Floats:
    """Up where the sign is 1, and down where it is -1, but for a `hair` of the last digit."""
    decimals = np.clip(decimals, -EXACT_DECIMALS, EXACT_DECIMALS)
    # One of the two powers is 1 and both are exact, so the result is the float nearest the decimal.
    times = 10.0 ** np.maximum(decimals, 0)
    over = 10.0 ** np.maximum(-decimals, 0)
    units = signs * np.ceil(signs * values * times / over - hair)
    return np.asarray(units * over / times + 0.0)  # Adding 0 turns -0 into 0.


@lru_cache(maxsize=4096)
def _decimals(value: float) -> int:
    after_the_point = np.format_float_positional(value).partition(".")[2]
    return min(EXACT_DECIMALS, len(after_the_point))
