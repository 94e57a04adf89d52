"""The spaces of several rows as arrays, so that one NumPy call serves all of them."""

from collections.abc import Hashable, Sequence
from copy import copy
from dataclasses import replace
from typing import Self

import numpy as np

from dfest_cli.core import Space
from dfest_cli.core.arrays import Floats

FINE_GRID = 1e-3  # Steps below this share of a span count as a continuum.


def layout_of(space: Space) -> Hashable:
    """Spaces can be stacked if this is the same for all."""
    return space.free.tobytes(), len(space.axes), space.n_numbers


class Spaces:
    """Those of n rows that have one layout. Offsets have the shape (n, points, d).

    Attributes:
        n_axes: the first coordinates are axes, and the others are values of categories.
        feature_of: (d,), the feature that each coordinate moves, numbered from 0.
        columns: (d,), the column of a point that each coordinate moves.
        lower, upper, spans, least_moves: (n, d), as in `Space`.
        origin, scale: (n, axes), as in `Space`.
        is_fine: (n, d), whether a coordinate moves by as little as is wished, or nearly.
    """

    def __init__(self, spaces: Sequence[Space]) -> None:
        first = spaces[0]
        self.each = spaces
        self.cost = first.cost
        self.n_rows = len(spaces)
        self.n_coordinates = len(first.free)
        self.n_features = first.n_moving
        self.n_axes = len(first.axes)
        self.n_numbers = first.n_numbers
        self.columns = first.free
        self.feature_of = np.cumsum(np.diff(first.free, prepend=-1) != 0) - 1

        self.lower = np.array([space.lower for space in spaces])
        self.upper = np.array([space.upper for space in spaces])
        self.spans = np.array([space.spans for space in spaces])
        self.least_moves = np.array([space.least_moves for space in spaces])
        self.origin = np.array([space.origin for space in spaces])
        self.scale = np.array([space.scale for space in spaces])
        self.unit = np.array([space.unit for space in spaces])
        self.is_fine = self.least_moves <= FINE_GRID * self.spans
        for is_fine, space in zip(self.is_fine, spaces, strict=True):
            is_fine[space.levels.at] = False

        # One space has the axes of all the rows, so that one projection serves them all.
        axes = [axis for space in spaces for axis in space.axes]
        axes = [replace(axis, column=at, is_number=True) for at, axis in enumerate(axes)]
        self._all_axes = Space(self.origin.ravel(), axes)
        self.ruled = [row for row, space in enumerate(spaces) if space.rules]

    def short_of(self, limits: Floats) -> Self:
        """The same, where no axis goes past its (n, axes) limit. A limit of 0 is none."""
        spaces, axes = copy(self), slice(self.n_axes)
        spaces.lower, spaces.upper = self.lower.copy(), self.upper.copy()
        np.copyto(spaces.lower[:, axes], limits, where=limits < 0)
        np.copyto(spaces.upper[:, axes], limits, where=limits > 0)
        spaces._all_axes = copy(self._all_axes)
        spaces._all_axes.lower = spaces.lower[:, axes].ravel()
        spaces._all_axes.upper = spaces.upper[:, axes].ravel()
        spaces._all_axes.is_open = False
        return spaces

    def snapped(self, moves: Floats) -> Floats:
        """As `Space.project`, for (n, points, axes) moves, and without the rules."""
        return self._by_row(self._all_axes.project(self._side_by_side(moves)))

    def snapped_outward(self, moves: Floats) -> Floats:
        """As `snapped`, but to the next allowed move away from the row, or 0 if there is none."""
        space = self._all_axes
        wanted = self._side_by_side(moves)
        short = space.project(wanted)
        beyond = wanted + np.sign(wanted) * space.least_moves
        levels = space.levels.at
        if len(levels):
            within_bounds = np.clip(wanted, space.lower, space.upper)
            beyond[:, levels] = space.levels.beyond(within_bounds[:, levels])
        allowed = np.where(np.abs(short) < np.abs(wanted), space.project(beyond), short)
        return self._by_row(np.where(np.abs(allowed) >= np.abs(wanted), allowed, 0))

    def project(self, offsets: Floats) -> Floats:
        """As `Space.project`, for offsets that change each category to at most one value."""
        n_axes = self.n_axes
        allowed = np.empty(offsets.shape)
        allowed[..., :n_axes] = self.snapped(offsets[..., :n_axes])
        costs = self.upper[:, None, n_axes:]
        allowed[..., n_axes:] = np.where(offsets[..., n_axes:] >= costs, costs, 0)
        for row in self.ruled:
            allowed[row] = self.each[row].project(allowed[row])
        return allowed

    def uphill(self, slopes: Floats, sums: Floats) -> Floats:
        """As `Space.uphill`, for (n, points, axes) slopes and (n, points) sums of costs."""
        axes = slice(self.n_axes)
        room = np.where(slopes > 0, self.upper[:, None, axes], -self.lower[:, None, axes])
        flat = (sums.size, self.n_axes)
        moves = self.cost.steepest(np.abs(slopes).reshape(flat), room.reshape(flat), sums.ravel())
        return np.asarray(moves.reshape(slopes.shape) * np.sign(slopes))

    def _side_by_side(self, moves: Floats) -> Floats:
        return moves.transpose(1, 0, 2).reshape(moves.shape[1], self.n_rows * self.n_axes)

    def _by_row(self, moves: Floats) -> Floats:
        return moves.reshape(len(moves), self.n_rows, self.n_axes).transpose(1, 0, 2)
