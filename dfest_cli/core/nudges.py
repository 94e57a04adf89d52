"""Small random changes to a flip's numbers. A durable flip survives them."""

import numpy as np

from dfest_cli.core.arrays import Floats
from dfest_cli.core.space import Space


class Nudger:
    """Noise knows nothing of what a person may do, so its moves are in the unconstrained space.

    Attributes:
        free: that space. A nudge has a coordinate for each of its numbers.
    """

    def __init__(self, space: Space, length: float, rng: np.random.Generator) -> None:
        self.space = space
        self.free = space.unconstrained() if space.unconstrained else space
        self.length = length
        self._rng = rng

    def nudges(self, count: int) -> Floats:
        """(count, numbers) moves in any direction, each of its length."""
        nudges = self._rng.normal(size=(count, self.free.n_numbers))
        return np.asarray(nudges * (self.length / self.free.distance(nudges))[:, None])

    def points(self, flips: Floats, nudges: Floats) -> Floats:
        """Each of (n, d) flips after each nudge in turn, at the nearest values that can be."""
        free, n = self.free, self.free.n_numbers
        half_steps = np.where(free.discrete[:n], free.least_moves[:n] / 2, 0)
        if free is not self.space:
            flips = free.encode(self.space.decode(flips))
        offsets = np.repeat(flips, len(nudges), axis=0)
        offsets[:, :n] += np.tile(nudges, (len(flips), 1))
        offsets[:, :n] += np.sign(offsets[:, :n]) * half_steps
        return free.decode(free.project(offsets))

    def as_moves(self, nudge: Floats) -> Floats:
        """Its part in each number of the row's own space."""
        by_column = np.zeros(len(self.space.row))
        by_column[self.free.free[: len(nudge)]] = nudge
        return by_column[self.space.free[: self.space.n_numbers]]
