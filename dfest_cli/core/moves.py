"""What the features of one row may do. Values are in a feature's own units, or are codes."""

from collections.abc import Callable
from dataclasses import dataclass
from math import log10
from typing import Any

import numpy as np

from dfest_cli.core.arrays import Floats, Mask

SLACK = 1e-9  # Floating point may take this share of a step from a value that should reach it.


@dataclass(frozen=True, eq=False)
class Axis:
    """A number or an ordered category, which is one coordinate of an offset.

    It keeps the row's own value, or takes one from `lowest` to `highest`.

    Attributes:
        scale: the move that counts as a distance of 1.
        span: six standard deviations, as an offset. It is taken to be 1 unless the scale is
            another measure of the data's spread.
        step: if not 0, a value is a whole number of steps from the `anchor`.
        levels: if given, a value is one of these.
        narrow: float32 or float16, if the model is sent that.
    """

    column: int
    scale: float
    lowest: float = -np.inf
    highest: float = np.inf
    step: float = 0.0
    anchor: float = 0.0
    levels: Floats | None = None
    narrow: Any = None
    span: float = 1.0
    is_number: bool = True

    @property
    def places(self) -> float:
        """The decimal places that it keeps: infinite with no steps, and NaN with any others."""
        if self.levels is not None or self.anchor:
            return np.nan
        if not self.step:
            return np.inf
        places = round(-log10(self.step))
        return places if places >= 0 and self.step == 1 / 10**places else np.nan


@dataclass(frozen=True, eq=False)
class Swaps:
    """A category. Each of its other `codes` is a coordinate, which is 0 or the `cost`."""

    column: int
    codes: Floats
    cost: float


@dataclass(frozen=True, eq=False)
class Rule:
    """A condition that must hold for every point that changes one of its `columns`.

    Its functions are given points whose derived columns have followed.

    Attributes:
        gap, band: if there is a gap, the rule holds about where that is within the band. A point
            that breaks it can then be mended, and need not be given up.
        blames: for points that break it, the (n, columns) at fault, if those are not all its own.
    """

    columns: list[int]
    holds: Callable[[Floats], Mask]
    gap: Callable[[Floats], Floats] | None = None
    band: tuple[float, float] = (0.0, 0.0)
    blames: Callable[[Floats], Mask] | None = None

    def is_broken(self, row: Floats, points: Floats) -> Mask:
        is_involved = differing_cells(row[self.columns], points[:, self.columns]).any(axis=1)
        return np.asarray(is_involved & ~self.holds(points))


def differing_cells(row: Floats, points: Floats) -> Mask:
    """For each point, the columns in which it differs from the row. A gap stays a gap."""
    return np.asarray((points != row) & ~np.isnan(row))
