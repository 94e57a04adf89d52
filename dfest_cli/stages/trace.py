"""A short summary of each call that a search made, by which a resume can tell a changed model.

A seeded search asks an unchanged model the same questions again. The first call at which the
same points get other answers shows a change, wherever around the row it lies. The summary holds
no point, and so nothing of the other rows that a search tries.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from dfest_cli.core.arrays import Floats

DECIMALS = 11


class Call(NamedTuple):
    """Checksums of a call's offsets and margins. Noise in either moves its sum only a little."""

    points: float
    answers: float

    @classmethod
    def of(cls, offsets: Floats, margins: Floats) -> "Call":
        points = np.sin(offsets @ _weights(offsets.shape[1])).sum()
        return cls(round(float(points), DECIMALS), round(checksum(leanings(margins)), DECIMALS))


class Trace(NamedTuple):
    calls: list[Call]
    distance: float | None  # That of the nearest flip that the search itself found.


def leanings(margins: Floats) -> Floats:
    """Margins on the scale of probabilities, from -1 to 1, where noise is of one size."""
    return np.tanh(margins / 2)


def checksum(values: Floats) -> float:
    """A sum that rises with each value, and in which a rise and a fall do not cancel."""
    return float(values @ _weights(len(values)))


@lru_cache(maxsize=1024)
def _weights(count: int) -> Floats:
    """Unequal numbers from 1 to 2, no two of which have a simple ratio."""
    return np.asarray(1 + np.sin(np.arange(1, count + 1)) ** 2)
