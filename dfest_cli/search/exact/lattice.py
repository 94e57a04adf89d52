"""The values that a number can take, in its column's own precision."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dfest_cli.core.arrays import Floats
from dfest_cli.core.moves import SLACK, Axis
from dfest_cli.core.stepped import EXACT_INTEGERS, power_of_ten, tidied

Places = NDArray[np.int64]
# No value but 0 is smaller than the first of these, and none is larger than the second.
TINIEST = 1e-38
LARGEST = 1e30
_BITS_OF_LAST_WHOLE = int(np.float64(EXACT_INTEGERS).view(np.int64))


@dataclass(frozen=True)
class Lattice:
    """It numbers an axis's values in rising order, so that neighbours' places differ by 1."""

    axis: Axis

    @property
    def is_uneven(self) -> bool:
        """Whether a narrow float rounds its steps, so that they are not all of one size."""
        axis = self.axis
        return bool(axis.step and axis.narrow and (axis.step != 1 or axis.anchor % 1))

    def values(self, places: Places) -> Floats:
        """Exactly as the model is sent them."""
        values = self._exact(places).clip(self.axis.lowest, self.axis.highest)
        return values.astype(self._dtype).astype(float)

    def at_or_above(self, values: ArrayLike) -> Places:
        wanted = np.clip(values, -self._largest, self._largest)
        places = self._nearest(wanted)
        return np.asarray(places + (self._exact(places) < wanted - SLACK * self.axis.step))

    def at_or_below(self, values: ArrayLike) -> Places:
        wanted = np.clip(values, -self._largest, self._largest)
        places = self._nearest(wanted)
        return np.asarray(places - (self._exact(places) > wanted + SLACK * self.axis.step))

    def around(self, values: ArrayLike) -> Places:
        """The places on both sides of each value."""
        return np.append(self.at_or_below(values), self.at_or_above(values))

    def ends(self, lowest: float = -np.inf, highest: float = np.inf) -> tuple[int, int]:
        """The first and the last place that is within these bounds, and within the axis's."""
        first = self.at_or_above([max(lowest, self.axis.lowest)])[0]
        last = self.at_or_below([min(highest, self.axis.highest)])[0]
        return int(first), int(last)

    def _nearest(self, values: Floats) -> Places:
        if self.axis.step:
            steps = np.abs(np.rint((values - self.axis.anchor) / self.axis.step))
            # So many steps cannot all be told apart, and from there on each float is one place.
            beyond = np.maximum(_bits(steps) - _BITS_OF_LAST_WHOLE, 0)
            sizes = np.minimum(steps, EXACT_INTEGERS).astype(np.int64) + beyond
        else:
            sizes = _bits(np.abs(values).astype(self._dtype)) - self._bits_below_tiniest
        return np.asarray(np.where(values < self._centre, -1, 1) * np.maximum(sizes, 0))

    def _exact(self, places: Places) -> Floats:
        sizes = np.abs(places)
        if self.axis.step:
            beyond = _floats(sizes - EXACT_INTEGERS + _BITS_OF_LAST_WHOLE, np.dtype(float))
            steps = np.sign(places) * np.where(sizes > EXACT_INTEGERS, beyond, sizes)
            return tidied(self.axis.anchor + steps * self.axis.step, self._power_of_ten)
        return np.asarray(np.sign(places) * _floats(sizes + self._bits_below_tiniest, self._dtype))

    @property
    def _centre(self) -> float:
        """The value in place 0."""
        return self.axis.anchor if self.axis.step else 0.0

    @cached_property
    def _dtype(self) -> np.dtype[Any]:
        return np.dtype(self.axis.narrow or float)

    @cached_property
    def _bits_below_tiniest(self) -> int:
        return max(int(_bits(np.array([TINIEST], self._dtype))[0]) - 1, 0)

    @cached_property
    def _largest(self) -> float:
        return min(LARGEST, float(np.finfo(self._dtype).max))

    @cached_property
    def _power_of_ten(self) -> float:
        return power_of_ten(self.axis)


def _bits(sizes: Floats) -> Places:
    """The bits of a positive float, read as a whole number, rise with it."""
    return sizes.view(f"i{sizes.dtype.itemsize}").astype(np.int64)


def _floats(bits: Places, dtype: np.dtype[Any]) -> Floats:
    return bits.astype(f"i{dtype.itemsize}").view(dtype).astype(float)
