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

    @abstractmethod
    def derivatives(self, moves: Floats) -> Floats:
        """Those of `terms`. A term never lies below its tangents."""

    @abstractmethod
    def steepest(self, slopes: Floats, room: Floats, sums: Floats) -> Floats:
        """The (n, d) moves that gain the most on a plane, for each of n `sums` of terms.

        Neither the (n, d) `slopes` nor the `room` of each coordinate is below 0.
        """

    def distance(self, offsets: Floats) -> Floats:
        """The distance of each of (..., d) offsets."""
        return self.distance_of_sum(self.terms(offsets).sum(axis=-1))

    @property
    def is_euclidean(self) -> bool:
        return isinstance(self, Euclidean)

    def of_equal_moves(self, count: float) -> float:
        """The distance of moving so many features by 1."""
        return float(self.distance_of_sum(np.array(count, dtype=float)))

    def left_of(self, radii: Floats, distances: Floats) -> Floats:
        """How far other features may move within each radius, once these distances are spent."""
        return self.distance_of_sum(np.maximum(self.terms(radii) - self.terms(distances), 0))


class Euclidean(Cost):
    def terms(self, moves: Floats) -> Floats:
        return np.square(moves)

    def distance_of_sum(self, total: Floats) -> Floats:
        return np.sqrt(total)

    def distance(self, offsets: Floats) -> Floats:
        return lengths(offsets)

    def derivatives(self, moves: Floats) -> Floats:
        return 2 * moves

    def steepest(self, slopes: Floats, room: Floats, sums: Floats) -> Floats:
        """Moves are in proportion to the slopes, each until it meets its bound."""
        is_free = (slopes != 0) & (room > 0)
        moves: Floats = np.zeros(slopes.shape)
        while True:
            left = np.maximum(sums - (np.where(is_free, 0, moves) ** 2).sum(axis=1), 0)
            weights = (slopes**2 * is_free).sum(axis=1)
            pull = np.sqrt(left * (weights > 0) / (weights + 1e-300))
            moves = np.where(is_free, np.minimum(pull[:, None] * slopes, room), moves)
            is_full = is_free & (moves >= room)
            if not is_full.any():
                return moves
            is_free &= ~is_full


class Manhattan(Cost):
    def terms(self, moves: Floats) -> Floats:
        return np.abs(moves)

    def distance_of_sum(self, total: Floats) -> Floats:
        return total

    def derivatives(self, moves: Floats) -> Floats:
        return np.sign(moves)

    def steepest(self, slopes: Floats, room: Floats, sums: Floats) -> Floats:
        """The steepest feature moves to its bound, and only then does the next one start."""
        order = np.arange(len(slopes))[:, None], np.argsort(-slopes, axis=1, kind="stable")
        budget = np.maximum(sums, 0)[:, None]
        wanted = np.minimum(np.where(slopes > 0, room, 0), budget)[order]
        spent_before = np.cumsum(wanted, axis=1) - wanted
        moves = np.zeros(slopes.shape)
        moves[order] = np.maximum(np.minimum(budget - spent_before, wanted), 0)
        return moves


EUCLIDEAN = Euclidean()
COSTS: dict[str, Cost] = {"euclidean": EUCLIDEAN, "manhattan": Manhattan()}


def require_euclidean(cost: Cost, step: str) -> None:
    """Called by each step that leans on angles, spheres or squares."""
    if not cost.is_euclidean:
        raise CannotRun(f"{step} needs Euclidean distance")
