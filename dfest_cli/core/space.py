"""Where one row may move. Searches work in offsets from it, and the model is sent points."""

from collections.abc import Callable, Sequence
from copy import copy
from functools import cache, cached_property
from statistics import median
from typing import Self

import numpy as np

from dfest_cli.core.arrays import Floats, Indices, Mask
from dfest_cli.core.cost import EUCLIDEAN, Cost
from dfest_cli.core.keeping import keep_rules
from dfest_cli.core.moves import SLACK, Axis, Rule, Swaps, differing_cells
from dfest_cli.core.stepped import Grid, Levels

ON_THE_EDGE = 1e-4  # A move within this share of a range's edge is put on the edge itself.


class Space:
    """The moves that a row's constraints allow, and what they cost.

    A point has a value or a code for each column. An offset has a coordinate for each of the
    `axes`, numbers first, and then one for each value that a category may change to.

    Attributes:
        row: the row itself, as a point.
        free: (d,), the column that each coordinate moves.
        lower, upper: (d,), the bounds of each coordinate.
        discrete: (d,), whether a coordinate moves only in steps.
        origin, scale: for each axis, the row's own value, and the move that counts as 1.
        swap_codes: for each coordinate after those of the axes, the code that it changes to.
        gap: for each axis, the move into its range. It is 0 unless the row is outside that.
        spans: (d,), the move of each coordinate that crosses most of the data.
        unit: that of a typical number. Lengths that have a default are multiples of it.
        is_open: whether nothing at all is constrained.
        follow: works out the derived columns of points. In a point as such they stay the row's.
        unconstrained: makes the space in which the same row's numbers are nudged.
    """

    def __init__(
        self,
        row: Floats,
        moves: Sequence[Axis | Swaps],
        rules: Sequence[Rule] = (),
        cost: Cost = EUCLIDEAN,
        follow: Callable[[Floats], Floats] | None = None,
        unconstrained: "Callable[[], Space] | None" = None,
    ) -> None:
        self.row = row
        self.rules = rules
        self.cost = cost
        self.follow = follow
        self.unconstrained = unconstrained
        axes = [move for move in moves if isinstance(move, Axis)]
        self.axes = sorted(axes, key=lambda axis: not axis.is_number)
        self.swaps = [move for move in moves if isinstance(move, Swaps)]
        self.n_numbers = sum(axis.is_number for axis in axes)

        n_codes = [len(swaps.codes) for swaps in self.swaps]
        self._axis_columns = np.array([axis.column for axis in self.axes], dtype=np.intp)
        self._swap_columns = np.repeat([each.column for each in self.swaps], n_codes).astype(int)
        self._swap_costs = np.repeat([swaps.cost for swaps in self.swaps], n_codes)
        self.swap_codes = np.concatenate([[], *(swaps.codes for swaps in self.swaps)])
        self.free: Indices = np.concatenate([self._axis_columns, self._swap_columns])

        self.origin = row[self._axis_columns]
        self.scale = np.array([axis.scale for axis in self.axes], dtype=float)
        self._lowest = np.array([axis.lowest for axis in self.axes], dtype=float)
        self._highest = np.array([axis.highest for axis in self.axes], dtype=float)
        to_lowest = (self._lowest - self.origin) / self.scale
        to_highest = (self._highest - self.origin) / self.scale
        no_swap = np.zeros(len(self._swap_costs))
        self.lower: Floats = np.concatenate([np.minimum(to_lowest, 0), no_swap])
        self.upper: Floats = np.concatenate([np.maximum(to_highest, 0), self._swap_costs])
        self.gap: Floats = np.maximum(np.maximum(to_lowest, -to_highest), 0)

        spans = [axis.span for axis in self.axes[: self.n_numbers]]
        self.unit = median(spans or [1.0])
        self.spans: Floats = np.array(spans + [self.unit] * (len(self.free) - len(spans)))

        self.grid = Grid(self.axes, self.origin)
        self.levels = Levels(self.axes, self.origin)
        self._stepped = [each for each in (self.grid, self.levels) if len(each.at)]
        self.discrete: Mask = np.arange(len(self.free)) >= len(axes)
        for stepped in self._stepped:
            self.discrete[stepped.at] = True

        is_bounded = np.isfinite(self._lowest).any() or np.isfinite(self._highest).any()
        self.is_open = not (is_bounded or self.discrete.any() or rules)
        self._spaces_of_one_axis: dict[int, Space] = {}

    @staticmethod
    def around(row: Floats, scale: Floats | float) -> "Space":
        """Real numbers with no bounds."""
        scales = np.full(len(row), scale).tolist()
        return Space(row, [Axis(column, each) for column, each in enumerate(scales)])

    def under(self, rules: Sequence[Rule]) -> Self:
        """The same moves, under further rules."""
        space = copy(self)
        space.rules = [*self.rules, *rules]
        space.is_open = self.is_open and not rules
        return space

    @property
    def n_moving(self) -> int:
        """The features that may change. A category counts once, whatever its coordinates."""
        return len(self.axes) + len(self.swaps)

    # Measuring offsets

    def distance(self, offsets: Floats) -> Floats:
        """How far each allowed offset is from the row."""
        return self.cost.distance(offsets)

    @staticmethod
    def changes(offsets: Floats) -> Indices:
        """How many features each allowed offset moves."""
        counts: Indices = np.add.reduce(offsets != 0, axis=-1, dtype=np.intp)
        return counts

    # Making allowed offsets

    def project(self, offsets: Floats) -> Floats:
        """The allowed offsets nearest to these (..., d) on the way to the row.

        Of a category's coordinates the largest stays. An offset grows only to keep a rule, as
        `keeping.py` describes.
        """
        if self.is_open:
            return offsets
        allowed = self.within_moves(offsets)
        if self.rules:
            keep_rules(self, allowed.reshape(-1, len(self.free)))
        return allowed

    def within_moves(self, offsets: Floats) -> Floats:
        """As `project`, without the rules, and always as a new array."""
        allowed: Floats = np.minimum(np.maximum(offsets, self.lower, order="C"), self.upper)
        for stepped in self._stepped:
            allowed[..., stepped.at] = stepped.project(allowed[..., stepped.at])
        if self.gap.any():
            self._keep_out_of_gaps(allowed[..., : len(self.axes)])
        if self.swaps:
            flat_shape = (-1, len(self.free))
            self._keep_one_swap(offsets.reshape(flat_shape), allowed.reshape(flat_shape))
        return allowed

    def along(self, coordinate: int, moves: Floats) -> Floats:
        """As `project`, for (n,) moves of one axis alone, and without the rules."""
        if not self.discrete[coordinate] and not self.gap[coordinate]:
            at_least = np.maximum(moves, self.lower[coordinate])
            return np.asarray(np.minimum(at_least, self.upper[coordinate]))
        if coordinate not in self._spaces_of_one_axis:
            self._spaces_of_one_axis[coordinate] = Space(self.row, [self.axes[coordinate]])
        return self._spaces_of_one_axis[coordinate].project(moves[:, None])[:, 0]

    def with_moves(self, base: Floats, coordinates: Indices, moves: Floats) -> Floats:
        """For each of n moves, the (d,) base with that move in place of what its feature had."""
        is_same_feature = self.free == self.free[coordinates, None]
        offsets = np.where(is_same_feature, 0, base)
        offsets[np.arange(len(moves)), coordinates] = moves
        return offsets

    def uphill(self, slopes: Floats, sums: Floats) -> Floats:
        """For (n, d) slopes, the moves within bounds that gain the most for these sums of costs."""
        room = np.abs(np.where(slopes > 0, self.upper, self.lower))
        return np.asarray(self.cost.steepest(np.abs(slopes), room, sums) * np.sign(slopes))

    def listed_moves(self) -> list[list[tuple[int, float]]]:
        """For each feature that has few values, all of its moves as (coordinate, offset)."""
        listed = []
        for at, moves in zip(self.levels.at.tolist(), self.levels.choices, strict=True):
            listed.append([(at, move) for move in moves.tolist() if move])
        for swaps in self.swaps:
            coordinates = np.flatnonzero(self.free == swaps.column).tolist()
            listed.append([(at, swaps.cost) for at in coordinates])
        return listed

    @cached_property
    def least_moves(self) -> Floats:
        """For each coordinate, a move that is large enough to count, whichever way it may go."""
        least = np.concatenate([self.gap, self._swap_costs])
        least[self.grid.at] = np.maximum(least[self.grid.at], self.grid.spacing)
        for at, moves in zip(self.levels.at.tolist(), self.levels.choices, strict=True):
            own = int(moves.searchsorted(0))
            neighbours = moves[max(0, own - 1) : own + 2]
            least[at] = np.abs(neighbours).max()
        return least

    # Between offsets and points

    def decode(self, offsets: Floats) -> Floats:
        """For allowed (n, d) offsets, exactly their points."""
        moves = offsets[:, : len(self.axes)]
        values = moves * self.scale
        values += self.origin
        for stepped in self._stepped:
            values[:, stepped.at] = stepped.values(moves[:, stepped.at])
        return self.points_with(values, offsets)

    def points_with(self, values: Floats, offsets: Floats) -> Floats:
        """The points of these offsets, with the given (n, axes) values, which it may overwrite."""
        n_axes = len(self.axes)
        if not self.is_open:
            # Floating point may have taken a value past its bound, or off the row's own.
            np.maximum(values, self._lowest, out=values)
            np.minimum(values, self._highest, out=values)
            np.copyto(values, self.origin, where=offsets[:, :n_axes] == 0)
        for dtype, at in self._narrow_axes.items():
            values[:, at] = values[:, at].astype(dtype)
        if self.n_numbers == len(self.row):
            return values
        points = np.tile(self.row, (len(values), 1))
        points[:, self._axis_columns] = values
        point, swap = offsets[:, n_axes:].nonzero()
        points[point, self._swap_columns[swap]] = self.swap_codes[swap]
        return points

    def encode(self, points: Floats) -> Floats:
        """The offsets of any points. A gap is no move."""
        moves = (points[..., self._axis_columns] - self.origin) / self.scale
        moves = np.where(np.isfinite(moves), moves, 0)
        has_code = points[..., self._swap_columns] == self.swap_codes
        return np.concatenate([moves, np.where(has_code, self._swap_costs, 0)], axis=-1)

    def moved(self, points: Floats) -> Mask:
        """For each point, the columns in which it differs from the row."""
        return differing_cells(self.row, points)

    def completed(self, points: Floats) -> Floats:
        """As the model is sent them, with each derived column following its inputs."""
        return self.follow(points) if self.follow else points

    def permits(self, points: Floats) -> Mask:
        """Whether each point keeps the rules."""
        permitted = np.ones(len(points), dtype=bool)
        points = self.completed(points)
        for rule in self.rules:
            permitted &= ~rule.is_broken(self.row, points)
        return permitted

    @cached_property
    def _narrow_axes(self) -> dict[type, Indices]:
        dtypes = {axis.narrow for axis in self.axes if axis.narrow is not None}
        return {each: np.flatnonzero([a.narrow is each for a in self.axes]) for each in dtypes}

    # The steps of `project`. Each changes its last argument in place.

    def _keep_out_of_gaps(self, moves: Floats) -> None:
        """A row that is outside its range either stays put or moves all the way into it."""
        sizes = np.abs(moves)
        moves[sizes < self.gap * (1 - SLACK)] = 0
        # A bisection would only ever come close to the edge of the range.
        is_on_edge = (sizes < self.gap * (1 + ON_THE_EDGE)) & ~self.discrete[: len(self.axes)]
        np.copyto(moves, np.sign(moves) * self.gap, where=is_on_edge)

    def _keep_one_swap(self, wanted: Floats, allowed: Floats) -> None:
        n_axes = len(self.axes)
        point, swap = (wanted[:, n_axes:] >= self._swap_costs * (1 - SLACK)).nonzero()
        # Each category of each point gets a number, and its most wanted swap sorts first.
        category = point * len(self.row) + self._swap_columns[swap]
        order = np.lexsort((-wanted[point, n_axes + swap], category))
        winners = order[np.diff(category[order], prepend=-1) != 0]
        allowed[:, n_axes:] = 0
        allowed[point[winners], n_axes + swap[winners]] = self._swap_costs[swap[winners]]


class _Offsets(Space):
    def decode(self, offsets: Floats) -> Floats:
        return offsets


@cache
def offsets_only(n_features: int) -> Space:
    """The space of a model that takes offsets themselves as its points."""
    return _Offsets(np.zeros(n_features), [Axis(column, 1.0) for column in range(n_features)])
