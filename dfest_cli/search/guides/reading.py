"""Guides a search by a model's weights or trees. Nothing that is read counts until it is asked."""

from collections.abc import Iterator, Sequence

import numpy as np

from dfest_cli.core import Goal
from dfest_cli.core.arrays import Floats, Indices, Mask, batches
from dfest_cli.core.calls import ModelFailed
from dfest_cli.core.inside import Inside, Trees, Weights
from dfest_cli.search.guides.leaves import NO_AXIS, Columns, Leaves
from dfest_cli.search.nearest.options import Options
from dfest_cli.search.nearest.profiles import Guide, Outlook
from dfest_cli.search.nearest.spaces import Spaces

# Near the boundary, the margin changes by so much with each unit of a scale.
MARGIN_A_UNIT = {"log-odds": 1.0, "votes": 2.0, "value": 1.0}
JUST_PAST = 1e-6  # A move passes a threshold by this share of its sizes, to outlast float32.


def can_guide(inside: Inside) -> bool:
    """Whether each number reaches the scorer in a straight line, and the margin follows that."""
    return inside.scale in MARGIN_A_UNIT and not any(map(len, inside.jumps.values()))


def reading(inside: Inside, goals: Sequence[Goal], spaces: Spaces) -> Guide:
    if isinstance(inside.scorer, Weights):
        return _WeightsReading(inside, inside.scorer, goals, spaces)
    return TreesReading(inside, inside.scorer, goals, spaces)


class _Reading(Guide):
    follows_base = True

    def __init__(self, inside: Inside, goals: Sequence[Goal], spaces: Spaces) -> None:
        self._inside = inside
        self._goals = goals
        self._spaces = spaces
        rows = np.array([space.row for space in spaces.each])
        self._own = inside.matrix(rows)
        self._own_sums = inside.scorer.scores(self._own)
        # Of many classes it follows the one that is strongest at the base, and may miss another.
        self.sees_every_way = self._own_sums.shape[1] <= 2
        self._own_scores = self._own_sums if self.sees_every_way else inside.scores(rows)

    def _weights(self, scores: Floats) -> Floats:
        """Those of the margin in (n, points, outputs) scores. With many classes they vary."""
        weights = [goal.weights(own) for goal, own in zip(self._goals, scores, strict=True)]
        return np.array(weights) * MARGIN_A_UNIT[self._inside.scale]

    def _rates(self, count: int) -> Iterator[tuple[Indices, Indices, Floats]]:
        """In batches of pairs of a row and one of its first coordinates: how the matrix moves."""
        spaces = self._spaces
        reach = np.maximum(spaces.spans, spaces.least_moves)
        rises, falls = np.minimum(spaces.upper, reach), np.maximum(spaces.lower, -reach)
        moves = np.where(rises >= -falls, rises, falls)
        moves[:, : spaces.n_axes] = spaces.snapped(moves[:, None, : spaces.n_axes])[:, 0]
        lines, coordinates = moves[:, :count].nonzero()
        for part in batches(len(lines), max(spaces.n_coordinates, self._own.shape[1])):
            line, coordinate = lines[part], coordinates[part]
            offsets = np.zeros((len(line), spaces.n_coordinates))
            offsets[np.arange(len(line)), coordinate] = moves[line, coordinate]
            changes = np.nan_to_num(self._matrix(line, offsets) - self._own[line])
            yield line, coordinate, changes / moves[line, coordinate, None]

    def _matrix(self, lines: Indices, offsets: Floats) -> Floats:
        """The `lines` rise. A row on whose points the model's steps fail gets its own cells."""
        each, distinct = self._spaces.each, np.unique(lines).tolist()
        points = [each[line].decode(offsets[lines == line]) for line in distinct]
        try:
            return np.asarray(self._inside.matrix(np.concatenate(points)))
        except ModelFailed:
            if len(distinct) == 1:
                return np.asarray(self._own[lines])
        apart = [self._matrix(lines[lines == line], offsets[lines == line]) for line in distinct]
        return np.concatenate(apart)


class _WeightsReading(_Reading):
    is_smooth = True

    def __init__(
        self, inside: Inside, weights: Weights, goals: Sequence[Goal], spaces: Spaces
    ) -> None:
        super().__init__(inside, goals, spaces)
        self._slopes = np.zeros((*spaces.upper.shape, self._own_scores.shape[1]))
        for lines, coordinates, rates in self._rates(spaces.n_coordinates):
            self._slopes[lines, coordinates] = np.einsum("ij,jk->ik", rates, weights.weights)
        # An ordered category need not be a straight line to the model.
        self._is_exact = np.ones(spaces.n_coordinates, dtype=bool)
        self._is_exact[spaces.n_numbers : spaces.n_axes] = False

    def slopes(self, bases: Floats) -> Floats:
        return self._slopes_at(bases)[..., : self._spaces.n_axes]

    def outlook(self, options: Options, ladders: Floats, base: Floats, radii: Floats) -> Outlook:
        moves = options.moves(ladders)
        slopes = self._slopes_at(base[:, None])[:, 0] * self._is_exact
        is_exact = np.broadcast_to(self._is_exact[options.coordinate], moves.shape)
        return Outlook(moves, moves * slopes[:, options.coordinate], None, is_exact)

    def _slopes_at(self, bases: Floats) -> Floats:
        weights = self._weights(self._own_scores[:, None] + bases @ self._slopes)
        return np.asarray(weights @ self._slopes.transpose(0, 2, 1))


class TreesReading(_Reading):
    """It reads the numbers. A change of category costs a query, which is as quick as reading it."""

    def __init__(self, inside: Inside, trees: Trees, goals: Sequence[Goal], spaces: Spaces) -> None:
        super().__init__(inside, goals, spaces)
        self._trees = trees
        self._constant = self._own_scores - self._own_sums
        axes = np.full(self._own.shape, -1)
        slopes = np.ones(self._own.shape)
        for lines, coordinates, rates in self._rates(spaces.n_numbers):
            pairs, columns = rates.nonzero()
            axes[lines[pairs], columns] = coordinates[pairs]
            slopes[lines[pairs], columns] = rates[pairs, columns]
        self._columns = Columns(self._own, axes, slopes)
        has_few_digits = [[axis.narrow is not None for axis in each.axes] for each in spaces.each]
        sizes = np.abs(spaces.origin / spaces.scale) * np.array(has_few_digits)
        self._just_past = JUST_PAST * (spaces.spans[:, : spaces.n_axes] + sizes)[..., None]

    def outlook(self, options: Options, ladders: Floats, base: Floats, radii: Floats) -> Outlook:
        spaces = self._spaces
        leaves = self.leaves(base, radii)
        weights = self._weights((self._constant + leaves.sums())[:, None])[:, 0]
        own = base[:, : spaces.n_axes]
        # The outermost rung on each side is kept for the base's own move.
        cuts, gains, own_gains = leaves.best_cuts(weights, own, options.middle - 1)
        past = (cuts + np.sign(cuts) * self._just_past).transpose(0, 2, 1)
        past = spaces.snapped_outward(past).transpose(0, 2, 1)
        read = np.dstack([np.minimum(own, 0), past, np.maximum(own, 0)])
        gains = np.dstack([own_gains, gains, own_gains]) * (read != 0)

        is_number = np.arange(spaces.n_axes)[:, None] < spaces.n_numbers
        moves = options.moves(np.where(is_number, read, ladders))
        no_swaps = np.zeros((spaces.n_rows, spaces.n_coordinates - spaces.n_axes))
        is_exact = np.broadcast_to(options.feature < spaces.n_numbers, moves.shape)
        return Outlook(moves, options.joined(gains, no_swaps), None, is_exact)

    def leaves(self, bases: Floats, radii: Floats, may_move: Mask | None = None) -> Leaves:
        """`may_move` is (n, d). The walk is quicker if only those numbers are of interest."""
        columns = self._columns
        if may_move is not None:
            is_wanted = np.take_along_axis(may_move, columns.axes, axis=1)
            columns = columns._replace(axes=np.where(is_wanted, columns.axes, NO_AXIS))
        return Leaves(self._trees, columns, self._matrix_at(bases), radii)

    def _matrix_at(self, base: Floats) -> Floats:
        columns = self._columns
        moves = np.take_along_axis(base, columns.axes, axis=1)
        matrix: Floats = np.where(columns.axes < 0, self._own, self._own + moves * columns.slopes)
        with_categories = np.flatnonzero(base[:, self._spaces.n_numbers :].any(axis=1))
        if len(with_categories):
            matrix[with_categories] = self._matrix(with_categories, base[with_categories])
        return matrix
