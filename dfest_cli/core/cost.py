"""How far a flip is from its row."""

from abc import ABC, abstractmethod

import numpy as np

from dfest_cli.core.arrays import Floats, lengths
from dfest_cli.core.budget import CannotRun


class Cost(ABC):
    """A distance that follows from a sum with one term for each coordinate of an offset.

    The sum is what lets the exact solver choose each feature's move on its own.
    """

    @abstractmethod
    def terms(self, moves: Floats) -> Floats:
        """What each move adds to the sum. A distance, given as a move, gives its whole sum."""

    @abstractmethod
    def distance_of_sum(self, total: Floats) -> Floats:
        """The reverse of `terms`."""

    def distance(self, offsets: Floats) -> Floats:
        """The distance of each of (..., d) offsets."""
        return self.distance_of_sum(self.terms(offsets).sum(axis=-1))


class Euclidean(Cost):
    def terms(self, moves: Floats) -> Floats:
        return np.square(moves)

    def distance_of_sum(self, total: Floats) -> Floats:
        return np.sqrt(total)

    def distance(self, offsets: Floats) -> Floats:
        return lengths(offsets)


EUCLIDEAN = Euclidean()


def require_euclidean(cost: Cost, step: str) -> None:
    """Called by each step that leans on angles, spheres or squares."""
    if not isinstance(cost, Euclidean):
        raise CannotRun(f"{step} needs Euclidean distance")
