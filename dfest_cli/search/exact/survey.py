"""Finds where a model's steps make a number jump, as at the edge of a bin, by sending it values.

It is done once for a model. Every feature moves at once, so that a few calls serve them all.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from dfest_cli.core.arrays import Floats, Indices, Mask, batches
from dfest_cli.core.inside import ZERO, Doubt, Unreadable
from dfest_cli.core.moves import Axis
from dfest_cli.search.exact.lattice import Lattice, Places
from dfest_cli.search.exact.lines import Line, differ, narrow

# A number is tried at so many even values, and as many of its known ones, as fit in the cells.
FEWEST_PROBES = 256
MOST_PROBES = 4096
MOST_CELLS = 2**23
FAR = 4.0 ** np.arange(12)  # Past the known values, in scales.
MIXED_POINTS = 1024
FEW_POINTS = 8  # These are sent again alone, as a step may look at the other rows of a call.
MOST_JUMPS = 1024  # A number with more is taken to follow a curve.
NARROWEST_BIN = 1e-4  # Of the known values' range. Some bin must be as wide, to count as one.
ROUNDINGS = 16  # A straight line may be off by so many of its last digit.
NO_OWNER = -1


class Surveyed(NamedTuple):
    """A column of a point that varies.

    Attributes:
        known: values that it takes in the rows or the data; or all of them, if it has no `axis`.
        axis: all that any row may move to, for a number that is not limited to a list.
    """

    column: int
    known: Floats
    is_number: bool = False
    axis: Axis | None = None


def jumps_of(
    matrix: Callable[[Floats], Floats], width: int, features: Sequence[Surveyed], doubt: Doubt
) -> dict[int, Floats]:
    """For `Inside.jumps`. `width` is that of a point, whose other columns are left as gaps."""
    survey = _Survey(matrix, width, features, doubt)
    survey.refuse_unless_binning()
    lines = survey.lines()
    is_straight = {line: _fit_straight(line, doubt.hints) for line in lines}

    def changes(line: Line) -> Mask:
        cells = line.cells[:, ~is_straight[line]]
        changing: Mask = np.any(differ(cells[1:], cells[:-1]), axis=1)
        if np.count_nonzero(changing & (np.diff(line.places) > 1)) > MOST_JUMPS:
            raise Unreadable(f"{doubt.name}, which bends a number, or gives it too many bins")
        return changing

    narrow(lines, changes, survey.read)
    jumps = {}
    for line in lines:
        changing = changes(line)
        _refuse_unexplained_spikes(line, changing, doubt)
        is_off = np.asarray(_off_the_line(line, doubt.hints)[:, is_straight[line]].any(axis=1))
        starts = np.flatnonzero(changing | is_off[:-1] | is_off[1:])
        jumps[line.column] = np.column_stack([line.values[starts], line.values[starts + 1]])
    return jumps


class _Survey:
    """It reads every feature's probes, and which feature each column of the matrix depends on."""

    def __init__(
        self,
        matrix: Callable[[Floats], Floats],
        width: int,
        features: Sequence[Surveyed],
        doubt: Doubt,
    ) -> None:
        self._matrix = matrix
        self._features = features
        self._doubt = doubt
        self._base = np.full(width, np.nan)
        for feature in features:
            self._base[feature.column] = feature.known[len(feature.known) // 2]
        self._at_base = matrix(self._base[None])[0]

        count = int(np.clip(MOST_CELLS // len(self._at_base), FEWEST_PROBES, MOST_PROBES))
        self._places = {
            each.column: _probes(each.axis, each.known, doubt.hints, count)
            for each in features
            if each.axis
        }
        self._values = [
            Lattice(each.axis).values(self._places[each.column]) if each.axis else each.known
            for each in features
        ]
        self._cells = self.read(
            [(f.column, v) for f, v in zip(features, self._values, strict=True)]
        )
        self._owners = self._find_owners()

    def read(self, requests: Sequence[tuple[int, Floats]]) -> list[Floats]:
        """All in the same points, so only a feature's own columns of its lines are its doing."""
        points = np.tile(self._base, (max((len(values) for _, values in requests), default=0), 1))
        for column, values in requests:
            points[: len(values), column] = values
        matrix = self._matrix_of(points)
        return [matrix[: len(values)] for _, values in requests]

    def lines(self) -> list[Line]:
        lines = []
        for number, feature in enumerate(self._features):
            outputs = np.flatnonzero(self._owners == number)
            if feature.axis and len(outputs):
                cells = self._cells[number][:, outputs]
                lines.append(
                    Line(Lattice(feature.axis), self._places[feature.column], outputs, cells)
                )
        return lines

    def refuse_unless_binning(self) -> None:
        """Trials cannot show all that unknown code does, so they are trusted only for bins."""
        if self._doubt.are_listed:
            return
        for number, feature in enumerate(self._features):
            cells = self._cells[number][:, self._owners == number]
            # Rounding too gives close values one and the same cell.
            is_apart = np.diff(self._values[number]) > NARROWEST_BIN * np.ptp(feature.known)
            if feature.is_number and not differ(cells[1:], cells[:-1])[is_apart].all():
                return
        raise Unreadable(self._doubt.name)

    def _matrix_of(self, points: Floats) -> Floats:
        parts = [self._matrix(points[part]) for part in batches(len(points), len(self._at_base))]
        return np.concatenate([np.empty((0, len(self._at_base))), *parts])

    def _find_owners(self) -> Indices:
        """Halves the features by each bit of their numbers. A column follows one half alone."""
        points = self._telling_points()
        together = self._matrix_of(points)
        if differ(self._matrix_of(points[-FEW_POINTS:]), together[-FEW_POINTS:]).any():
            raise self._mixes_columns()
        varies = np.asarray(differ(together, self._at_base).any(axis=0))
        owners = np.zeros(len(varies), dtype=np.intp)
        columns = np.array([feature.column for feature in self._features])
        for bit in range((len(columns) - 1).bit_length()):
            follows = []
            for is_set in (0, 1):
                half = points.copy()
                held = columns[(np.arange(len(columns)) >> bit) & 1 != is_set]
                half[:, held] = self._base[held]
                matrix = self._matrix_of(half)
                follows.append(~differ(matrix, together).any(axis=0))
                if not (follows[-1] | ~differ(matrix, self._at_base).any(axis=0)).all():
                    raise self._mixes_columns()
            if (varies & (follows[0] == follows[1])).any():
                raise self._mixes_columns()
            owners |= follows[1].astype(np.intp) << bit
        return np.asarray(np.where(varies, owners, NO_OWNER))

    def _telling_points(self) -> Floats:
        """Random mixes of values, and for each column of the matrix a probe that changed it."""
        longest = max(self._cells, key=len)
        telling = np.unique(differ(longest, self._at_base).argmax(axis=0))
        points = np.tile(self._base, (len(telling) + 2 * MIXED_POINTS, 1))
        rng = np.random.default_rng(0)
        for feature, values in zip(self._features, self._values, strict=True):
            probed = np.append(values, self._base[feature.column])[np.minimum(telling, len(values))]
            mixed = [rng.choice(each, MIXED_POINTS) for each in (values, feature.known)]
            points[:, feature.column] = np.concatenate([probed, *mixed])
        return points

    def _mixes_columns(self) -> Unreadable:
        return Unreadable(f"{self._doubt.name}, which makes a column from several features or rows")


def _probes(axis: Axis, known: Floats, hints: Floats, count: int) -> Places:
    lattice = Lattice(axis)
    first, last = lattice.ends()
    if last - first < 2 * count:
        return np.arange(first, last + 1)
    lowest = max(axis.lowest, known.min() - axis.scale)
    highest = min(axis.highest, known.max() + axis.scale)
    far = [known.min() - FAR * axis.scale, known.max() + FAR * axis.scale]
    some_known = known[:: 1 + len(known) // count]
    values = np.concatenate([np.linspace(lowest, highest, count), some_known, *far])
    hinted = lattice.around(np.append(hints, 0))
    ends = np.array([first, last])
    places = np.concatenate([lattice.at_or_above(values), hinted - 1, hinted, hinted + 1, ends])
    return np.unique(places.clip(first, last))


def _is_hinted(line: Line, hints: Floats) -> Mask:
    return np.isin(line.places, line.lattice.around(np.append(hints, 0)))


def _fit_straight(line: Line, hints: Floats) -> Mask:
    """For each output, whether it leaves a rising or falling line only at hinted values."""
    is_usual = ~_is_hinted(line, hints)
    usual = line.cells[is_usual]
    if len(usual) < 2:
        return np.zeros(len(line.outputs), dtype=bool)
    is_on_it = ~_off_the_line(line, hints)[is_usual].any(axis=0)
    return np.asarray(is_on_it & differ(usual[0], usual[-1]))


def _off_the_line(line: Line, hints: Floats) -> Mask:
    """(n, outputs), for the line through the first and the last value that is no hint."""
    overflows = np.isinf(line.cells)  # A narrow float may, far from the data.
    usual = np.flatnonzero(~_is_hinted(line, hints) & ~overflows.any(axis=1))
    if len(usual) < 2:
        return np.ones(line.cells.shape, dtype=bool)
    values, cells = line.values[:, None], np.nan_to_num(line.cells)
    first, middle, last = usual[[0, len(usual) // 2, -1]]
    with np.errstate(all="ignore"):
        slope = (cells[last] - cells[first]) / (values[last] - values[first])
        expected = cells[middle] + slope * (values - values[middle])
        sizes = np.abs(cells) + np.abs(slope * values)
        digits = np.finfo(line.lattice.axis.narrow or np.float32)
        least = max(ZERO, float(digits.smallest_subnormal)) * (1 + np.abs(slope))
        rounding = float(digits.eps) * (sizes + sizes[middle]) + least
        return np.asarray(~(np.abs(cells - expected) <= ROUNDINGS * rounding) & ~overflows)


def _refuse_unexplained_spikes(line: Line, changes: Mask, doubt: Doubt) -> None:
    """A lone value that stands out was met by luck, and so there may be more of them."""
    if (np.diff(line.places) == 1).all():
        return
    is_alone = changes[:-1] & changes[1:] & ~differ(line.cells[:-2], line.cells[2:]).any(axis=1)
    if (is_alone & ~_is_hinted(line, doubt.hints)[1:-1]).any():
        raise Unreadable(f"{doubt.name}, which treats single values of a number apart")
