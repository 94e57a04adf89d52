"""The range of one number over which a flip holds, while its other changes stay."""

from typing import NamedTuple

import numpy as np

from dfest_cli.core import Space
from dfest_cli.core.arrays import Floats, Mask, with_one_value
from dfest_cli.core.stepped import rounded_toward
from dfest_cli.core.steps import Steps
from dfest_cli.search import sweeps
from dfest_cli.search.advice.lines import Line

FEWEST_QUERIES, USUAL_QUERIES = 12, 240
# These shares of the queries look for the range's ends, and then for holes in it.
FIRST_SHARE, SECOND_SHARE, EDGE_SHARE = 0.25, 0.4, 0.03
EDGE_ROUNDS = 3
NEAREST = 1e-3  # Samples crowd toward both ends of a stretch, down to this share of it.
HAIR = 5e-7  # An end this share of a digit past a round number counts as on it.
ROUNDING = 0.02  # An end is rounded inward by at most this share of the range.


class Range(NamedTuple):
    low: float
    high: float
    is_read: bool


def range_of(
    space: Space, point: Floats, coordinate: int, line: Line | None, queries: float
) -> Steps[Range | None]:
    """It yields points, and is sent which flip. The model confirms both ends of what is read.

    It gives None if the queries are too few to measure it.
    """
    if line:
        read = _Stretch(space, point, coordinate)
        read.read(line)
        ends = read.rounded_ends()
        points = read.points(ends)
        if space.permits(points).all() and (yield points).all():
            return Range(float(ends[0]), float(ends[1]), is_read=True)

    if queries < FEWEST_QUERIES:
        return None
    stretch = _Stretch(space, point, coordinate)
    queries = min(queries, USUAL_QUERIES)
    yield from stretch.ask(stretch.over_its_room(int(FIRST_SHARE * queries)))
    for_an_edge = max(1, int(EDGE_SHARE * queries))
    yield from stretch.ask(stretch.past_its_ends(for_an_edge))
    yield from stretch.ask(_spread(*stretch.ends(), int(SECOND_SHARE * queries)))
    for _ in range(EDGE_ROUNDS - 1):
        yield from stretch.ask(stretch.past_its_ends(for_an_edge))
    ends = stretch.rounded_ends()
    yield from stretch.note(ends)
    low, high = stretch.ends()
    return Range(max(low, float(ends[0])), min(high, float(ends[1])), is_read=False)


class _Stretch:
    """Values of the number on the flip's side of the row, and whether each holds."""

    def __init__(self, space: Space, point: Floats, coordinate: int) -> None:
        self._space = space
        self._point = point
        self._coordinate = coordinate
        self._axis = space.axes[coordinate]
        self._origin = float(space.origin[coordinate])
        self._own = float(point[self._axis.column])
        self._holds = {self._own: True, self._origin: False}

        move = self._moves(np.array([self._own]))[0]
        fall, rise = sweeps.ends_of(space, coordinate)
        farthest = max(rise, move) if move > 0 else min(fall, move)
        self._far = self._origin + farthest * self._axis.scale

    def read(self, line: Line) -> None:
        """The rules are known only where they are tried, so their edges are narrowed."""

        def note(values: Floats) -> None:
            holds = line.flips_at(self._moves(values)) & self._space.permits(self.points(values))
            self._holds = dict(zip(values.tolist(), holds.tolist(), strict=True)) | self._holds

        telling = self._allowed(line.telling_moves(self._space, self._coordinate))
        note(np.append(telling, self._snapped(self.over_its_room(USUAL_QUERIES))))
        for _ in range(EDGE_ROUNDS if self._space.rules else 0):
            note(self._snapped(self.past_its_ends(int(EDGE_SHARE * USUAL_QUERIES))))

    def ask(self, wanted: Floats) -> Steps[None]:
        return self.note(self._snapped(wanted))

    def note(self, values: Floats) -> Steps[None]:
        """Asks about those that are new. One that breaks a rule does not hold."""
        values = values[~np.isin(values, list(self._holds))]
        holds: Mask = self._space.permits(self.points(values))
        holds[holds] = yield self.points(values[holds])
        self._holds.update(zip(values.tolist(), holds.tolist(), strict=True))

    def points(self, values: Floats) -> Floats:
        return with_one_value(self._point, self._axis.column, values)

    def over_its_room(self, count: int) -> Floats:
        outward = _spread(self._own, self._far, count - count // 4)
        return np.concatenate([outward, _spread(self._own, self._origin, count // 4)])

    def past_its_ends(self, count: int) -> Floats:
        """So many values between each end and the first one beyond it that fails."""
        below, low, high, above = self._brackets()
        pairs = (low, below), (high, above)
        return np.concatenate([np.linspace(*pair, count + 2)[1:-1] for pair in pairs])

    def ends(self) -> tuple[float, float]:
        return self._brackets()[1:3]

    def rounded_ends(self) -> Floats:
        """With few digits, but never past the flip's own value. The end of its room stays."""
        ends = np.array(self.ends())
        if np.isnan(self._axis.places) or ends[0] == ends[1]:
            return ends
        places = np.minimum(-np.floor(np.log10(ROUNDING * np.ptp(ends))), self._axis.places)
        rounded = rounded_toward(np.array([1.0, -1.0]), ends, places, HAIR)
        rounded = rounded.astype(self._axis.narrow or float).astype(float)
        is_bound = ends == [self._axis.lowest, self._axis.highest]
        low, high = np.where(is_bound, ends, rounded)
        return np.array([min(low, self._own), max(high, self._own)])

    def _brackets(self) -> tuple[float, float, float, float]:
        """The ends of the run that holds around the flip, each with the failure just outside."""
        values = np.array(list(self._holds))
        holds = np.array(list(self._holds.values()))
        below = values[~holds & (values < self._own)].max(initial=-np.inf)
        above = values[~holds & (values > self._own)].min(initial=np.inf)
        run = values[(below < values) & (values < above)]
        low, high = float(run.min()), float(run.max())
        return (low if below == -np.inf else below), low, high, (high if above == np.inf else above)

    def _moves(self, values: Floats) -> Floats:
        return (values - self._origin) / self._axis.scale

    def _snapped(self, values: Floats) -> Floats:
        return self._allowed(self._moves(values))

    def _allowed(self, moves: Floats) -> Floats:
        """The values that these moves come to."""
        space = self._space
        allowed = sweeps.allowed_moves(space, self._coordinate, moves)
        offsets = sweeps.alone(space, np.full(len(allowed), self._coordinate), allowed)
        return space.decode(offsets)[:, self._axis.column]


def _spread(start: float, end: float, count: int) -> Floats:
    """From start to end. Half are even, and the rest crowd toward both, where holes are likely."""
    near = np.geomspace(NEAREST, 0.25, count // 4)
    shares = np.concatenate([np.linspace(0, 1, count - 2 * len(near) + 1)[1:], near, 1 - near])
    return start + shares * (end - start)
