"""The moves among which a plan chooses, one for each feature."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dfest_cli.core.arrays import Floats, Indices
from dfest_cli.search.nearest.spaces import Spaces


class Options:
    """The layout of (n, options) arrays, such as the moves, costs and gains of n rows.

    Each axis has a ladder of moves, which rise, with no move in the middle. Each category has no
    move, and then each of its other values.

    Attributes:
        coordinate, feature: (options,), what each option moves.
        starts, stay: (features,), each feature's first option, and that which leaves it alone.
        inner: (options,), the next option toward no move.
    """

    def __init__(self, spaces: Spaces, rungs_a_side: int) -> None:
        n_axes = spaces.n_axes
        self.spaces = spaces
        self.middle = rungs_a_side
        self.n_rungs = 2 * rungs_a_side + 1
        self.of_axes = slice(n_axes * self.n_rungs)
        self.of_categories = slice(n_axes * self.n_rungs, None)

        swaps = np.arange(n_axes, spaces.n_coordinates)
        firsts = np.flatnonzero(np.diff(spaces.feature_of[swaps], prepend=-1))
        ladders = np.repeat(np.arange(n_axes), self.n_rungs)
        self.coordinate: Indices = np.append(ladders, np.insert(swaps, firsts, swaps[firsts]))
        self.feature: Indices = spaces.feature_of[self.coordinate]
        self.starts = np.flatnonzero(np.diff(self.feature, prepend=-1))
        self.stay: Indices = self.starts + rungs_a_side * (np.arange(len(self.starts)) < n_axes)

        self.numbers = np.arange(len(self.coordinate))
        own_stay = self.stay[self.feature]
        self.is_stay = self.numbers == own_stay
        toward_stay = self.numbers - np.sign(self.numbers - own_stay)
        self.inner: Indices = np.where(self.feature < n_axes, toward_stay, own_stay)

    def ladders(self, values: NDArray[Any]) -> NDArray[Any]:
        """The part of (n, options) values that is the axes', as a view of (n, axes, rungs)."""
        return values[:, self.of_axes].reshape(len(values), self.spaces.n_axes, self.n_rungs)

    def joined(self, on_ladders: Floats, of_swaps: Floats) -> Floats:
        """From (n, axes, rungs) values, and (n, swaps) for the other values of categories."""
        swaps = self.coordinate[self.of_categories] - self.spaces.n_axes
        of_categories = of_swaps[:, swaps] * ~self.is_stay[self.of_categories]
        return np.hstack([on_ladders.reshape(len(of_swaps), -1), of_categories])

    def moves(self, ladders: Floats) -> Floats:
        """From (n, axes, rungs) allowed moves."""
        return self.joined(ladders, self.spaces.upper[:, self.spaces.n_axes :])

    def costs(self, moves: Floats) -> Floats:
        """A rung that repeats the one before it is no option, and costs infinity."""
        is_repeat = (moves == moves[:, self.inner]) | (moves == 0)
        return np.where(is_repeat & ~self.is_stay, np.inf, self.spaces.cost.terms(moves))

    def highest(self, values: Floats) -> Floats:
        """For each feature, the highest of its (n, options) values."""
        return np.asarray(np.maximum.reduceat(values, self.starts, axis=1))

    def best(self, values: Floats) -> Indices:
        """For each feature, the first option with its highest value."""
        is_highest = values == self.highest(values)[:, self.feature]
        candidates = np.where(is_highest, self.numbers, len(self.numbers) - 1)
        return np.asarray(np.minimum.reduceat(candidates, self.starts, axis=1))

    def offsets(self, moves: Floats, chosen: Indices) -> Floats:
        """For (n, points, features) options, the (n, points, d) offsets that they make."""
        n_rows, n_points, _ = chosen.shape
        offsets = np.zeros((n_rows, n_points, self.spaces.n_coordinates))
        lines = np.arange(n_rows)[:, None, None]
        offsets[lines, np.arange(n_points)[:, None], self.coordinate[chosen]] = moves[lines, chosen]
        return offsets

    def nearest_to(self, offsets: Floats, moves: Floats) -> Indices:
        """For (n, d) offsets, each feature's option that is most like its move."""
        wanted = offsets[:, self.coordinate]
        # A category with no change is like none of its values, and one with a change is like that.
        likeness = np.where(self.is_stay, 0, wanted - moves / 2)
        likeness[:, self.of_axes] = -np.abs(wanted - moves)[:, self.of_axes]
        return self.best(np.where(np.isfinite(self.costs(moves)), likeness, -np.inf))
