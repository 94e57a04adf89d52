"""What each feature of one row can do to the matrix, within a radius of the row."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from dfest_cli.core import Space
from dfest_cli.core.arrays import BATCH_CELLS, Floats, Indices, Mask, batches, with_one_value
from dfest_cli.core.inside import Inside, Trees
from dfest_cli.core.moves import Axis, Rule, Swaps
from dfest_cli.search.exact.deadline import Deadline
from dfest_cli.search.exact.lattice import Lattice, Places
from dfest_cli.search.exact.lines import Line, differ, extend, narrow

MOST_COMBINATIONS = 4096  # A rule is kept if its features have no more within the radius.
GUESS_ERROR = 1e-13  # Where a number passes a threshold is first sought within this share.
GUESS_ERROR_IN_PLACES = 2
CLOSE_ENOUGH = 1e-8  # It need be known only to this share of the move.


@dataclass(frozen=True, eq=False)
class Profile:
    """Some values that a feature may move to, in rising order.

    Attributes:
        moves: (n,), each as an offset.
        outputs: the columns of the matrix that it changes.
        cells: (n, outputs), what those then hold.
        joined: (n - 1,), whether the cells keep to a straight line from one value to the next.
            Where they do not, no value lies between the two.
        lattice: that of a number whose values are not all listed.
    """

    column: int
    values: Floats
    moves: Floats
    outputs: Indices
    cells: Floats
    joined: Mask
    lattice: Lattice | None = None


@dataclass(frozen=True, eq=False)
class Reach:
    """
    Attributes:
        own: the row's line of the matrix.
        rules: those whose features have all their values in their profiles.
        ruled_columns: the columns that those rules read.
    """

    space: Space
    radius: float
    own: Floats
    profiles: list[Profile]
    rules: list[Rule]
    ruled_columns: set[int]


def reach_of(inside: Inside, space: Space, radius: float, deadline: Deadline) -> Reach:
    return _Profiler(inside, space, radius, deadline).reach()


class _Profiler:
    def __init__(self, inside: Inside, space: Space, radius: float, deadline: Deadline) -> None:
        self._inside = inside
        self._space = space
        self._row = space.row
        self._radius = radius
        self._deadline = deadline
        self._own = inside.matrix(space.row[None])[0]
        self._limits: dict[int, Floats] = {}

    def reach(self) -> Reach:
        space = self._space
        listed = {swaps.column: self._listed(swaps) for swaps in space.swaps}
        listed |= {a.column: self._listed(a) for a in space.axes if a.levels is not None}
        numbers = {axis.column: Lattice(axis) for axis in space.axes if axis.levels is None}
        ends = {column: self._ends(lattice) for column, lattice in numbers.items()}
        counts = {column: len(values) for column, (values, _) in listed.items()}
        counts |= {column: max(0, last - first + 1) for column, (first, last) in ends.items()}

        def are_few(columns: Iterable[int]) -> bool:
            return prod(1 + counts.get(column, 0) for column in set(columns)) <= MOST_COMBINATIONS

        rules = [rule for rule in space.rules if are_few(rule.columns)]
        ruled = {column for rule in rules for column in rule.columns}
        for column, lattice in list(numbers.items()):
            if column in ruled or (lattice.is_uneven and are_few([column])):
                first, last = ends[column]
                values = np.unique(numbers.pop(column).values(np.arange(first, last + 1)))
                listed[column] = self._within_radius(values, lattice.axis)

        profiles = self._of_lists({c: each for c, each in listed.items() if len(each[0])})
        profiles += self._of_numbers([each for c, each in numbers.items() if counts[c]])
        return Reach(space, self._radius, self._own, profiles, rules, ruled)

    def _listed(self, feature: Axis | Swaps) -> tuple[Floats, Floats]:
        """Its other values within the radius, and their moves."""
        if isinstance(feature, Axis):
            return self._within_radius(np.unique(np.asarray(feature.levels)), feature)
        codes = np.sort(feature.codes) if feature.cost <= self._radius else np.empty(0)
        return codes, np.full(len(codes), feature.cost)

    def _within_radius(self, values: Floats, axis: Axis) -> tuple[Floats, Floats]:
        moves = self._moves(values, axis)
        is_near = (moves != 0) & (np.abs(moves) <= self._radius)
        return values[is_near], moves[is_near]

    def _moves(self, values: Floats, axis: Axis) -> Floats:
        return np.asarray((values - self._row[axis.column]) / axis.scale)

    def _ends(self, lattice: Lattice) -> tuple[int, int]:
        own = self._row[lattice.axis.column]
        reach = self._radius * lattice.axis.scale
        if lattice.is_uneven:  # A step just past the radius may be rounded to within it.
            reach += float(np.finfo(lattice.axis.narrow).eps) * (abs(own) + reach)
        return lattice.ends(own - reach, own + reach)

    def _of_lists(self, listed: dict[int, tuple[Floats, Floats]]) -> list[Profile]:
        matrices = self._read([(column, values) for column, (values, _) in listed.items()])
        profiles = []
        for (column, (values, moves)), matrix in zip(listed.items(), matrices, strict=True):
            outputs = self._changed(matrix)
            joined = np.zeros(len(values) - 1, dtype=bool)
            profiles.append(Profile(column, values, moves, outputs, matrix[:, outputs], joined))
        return profiles

    def _of_numbers(self, lattices: list[Lattice]) -> list[Profile]:
        starts = [(lattice, self._landmarks(lattice)) for lattice in lattices]
        matrices = self._read([(each.axis.column, each.values(places)) for each, places in starts])
        lines = []
        for (lattice, places), matrix in zip(starts, matrices, strict=True):
            outputs = self._changed(matrix)
            lines.append(Line(lattice, places, outputs, matrix[:, outputs]))
        narrow(lines, lambda line: ~self._joined(line), self._read)

        if isinstance(trees := self._inside.scorer, Trees):
            for line in lines:
                self._deadline.check()
                self._limits |= {output: trees.limits(output) for output in line.outputs.tolist()}
            extend(lines, [self._guessed_crossings(line) for line in lines], self._read)
            narrow(lines, self._hides_a_crossing, self._read)
        return [self._profile_of(line) for line in lines]

    def _profile_of(self, line: Line) -> Profile:
        values = line.values
        moves = self._moves(values, line.lattice.axis)
        joined = self._joined(line)
        return Profile(line.column, values, moves, line.outputs, line.cells, joined, line.lattice)

    def _landmarks(self, lattice: Lattice) -> Places:
        """The ends of its reach, the row's own value, 0, and both sides of each jump."""
        column = lattice.axis.column
        first, last = self._ends(lattice)
        marks = np.append(self._jumps(column), [self._row[column], 0])
        return np.unique(np.append(lattice.around(marks), [first, last]).clip(first, last))

    def _jumps(self, column: int) -> Floats:
        return self._inside.jumps.get(column, np.empty((0, 2)))

    def _joined(self, line: Line) -> Mask:
        pieces = self._jumps(line.column)[:, 1].searchsorted(line.values, side="right")
        return np.asarray(np.diff(pieces) == 0)

    def _guessed_crossings(self, line: Line) -> Places:
        """Both sides of where a straight line passes each threshold. `narrow` mends a bad guess."""
        values, joined = line.values, self._joined(line)
        guesses, errors = [np.empty(0)], [np.empty(0)]
        for output, cells in zip(line.outputs.tolist(), np.nan_to_num(line.cells).T, strict=True):
            limits = self._limits[output]
            passed = limits.searchsorted(cells)
            for start in np.flatnonzero(joined & (np.diff(passed) != 0)).tolist():
                # The end that is nearer to 0 has the more exact digits.
                near, far = sorted((start, start + 1), key=lambda end: abs(values[end]))
                run = (values[far] - values[near]) / (cells[far] - cells[near])
                crossed = limits[min(passed[near], passed[far]) : max(passed[near], passed[far])]
                guesses.append(values[near] + (crossed - cells[near]) * run)
                sizes = np.abs(guesses[-1]) + abs(values[near]) + abs(cells[near] * run)
                errors.append(GUESS_ERROR * sizes)
        guess, error = np.concatenate(guesses), np.concatenate(errors)
        below = line.lattice.at_or_below(guess - error)
        above = line.lattice.at_or_above(guess + error)
        spare = GUESS_ERROR_IN_PLACES if line.lattice.axis.narrow or line.lattice.axis.step else 0
        return np.concatenate([below - spare, below, above, above + spare])

    def _hides_a_crossing(self, line: Line) -> Mask:
        """A stretch that passes two thresholds may hide a value between them."""
        n_passed = np.zeros(len(line.places) - 1, dtype=np.intp)
        for output, cells in zip(line.outputs.tolist(), np.nan_to_num(line.cells).T, strict=True):
            n_passed += np.abs(np.diff(self._limits[output].searchsorted(cells)))
        values = line.values
        moved = np.abs(values - self._row[line.column])
        is_wide = np.diff(values) > CLOSE_ENOUGH * np.minimum(moved[:-1], moved[1:])
        return np.asarray((n_passed > 1) | ((n_passed == 1) & is_wide))

    def _changed(self, matrix: Floats) -> Indices:
        return np.flatnonzero(differ(matrix, self._own).any(axis=0))

    def _read(self, requests: Sequence[tuple[int, Floats]]) -> Iterator[Floats]:
        """Each value alone in the row. Features share calls, as far as a batch holds them."""
        width = max(len(self._own), len(self._row))
        start = 0
        while start < len(requests):
            end, n_points = start + 1, len(requests[start][1])
            while end < len(requests) and (n_points + len(requests[end][1])) * width < BATCH_CELLS:
                n_points += len(requests[end][1])
                end += 1
            yield from self._read_together(requests[start:end], width)
            start = end

    def _read_together(self, requests: Sequence[tuple[int, Floats]], width: int) -> list[Floats]:
        counts = [len(values) for _, values in requests]
        columns = np.repeat([column for column, _ in requests], counts)
        values = np.concatenate([values for _, values in requests])
        parts = []
        for part in batches(len(values), width):
            self._deadline.check()
            parts.append(
                self._inside.matrix(with_one_value(self._row, columns[part], values[part]))
            )
        return np.split(np.concatenate(parts), np.cumsum(counts[:-1], dtype=np.intp))
