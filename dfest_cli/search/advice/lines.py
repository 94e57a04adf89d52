"""Reads from a model's trees where one number flips a point while the rest of it stays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dfest_cli.core import Goal, Space
from dfest_cli.core.arrays import Floats, Mask
from dfest_cli.core.calls import ModelFailed
from dfest_cli.core.inside import Inside, Trees, Unreadable
from dfest_cli.search import sweeps
from dfest_cli.search.exact.demands import Way, ways_to
from dfest_cli.search.guides.reading import JUST_PAST, TreesReading
from dfest_cli.search.nearest.spaces import Spaces, layout_of

BASES_A_WALK = 16
TIE = 1e-9  # Votes that are this close may be added up either way, so they count as no flip.
ON_A_CUT = 1e-12  # A value on its threshold counts as below it.


class Base(NamedTuple):
    goal: Goal
    space: Space
    offset: Floats


class Line(NamedTuple):
    """Along one number.

    Attributes:
        edges: the rising moves at which the flip begins or ends.
        flips: (edges + 1,), whether it holds below the first, between each two, and past the last.
        peaks: the nearest moves on either side of the row at which the score is highest.
    """

    edges: Floats
    flips: Mask
    peaks: Floats

    def flips_at(self, moves: Floats) -> Mask:
        return self.flips[self.edges.searchsorted(moves - ON_A_CUT)]

    def telling_moves(self, space: Space, coordinate: int) -> Floats:
        """The allowed ones on either side of each edge and peak."""
        if space.axes[coordinate].levels is not None:
            place = space.levels.at.searchsorted(coordinate)
            return sweeps.allowed_moves(space, coordinate, space.levels.choices[place])
        marks = np.append(self.edges, self.peaks)
        hair = JUST_PAST * space.spans[coordinate]
        step = space.least_moves[coordinate] if space.discrete[coordinate] else 0
        shifts = np.array([-hair, hair, -hair - step, hair + step])
        return sweeps.allowed_moves(space, coordinate, (marks[:, None] + shifts).ravel())


Lines = dict[int, Line]  # They go by coordinate.


def read_lines(inside: Inside | None, bases: Sequence[Base]) -> list[Lines]:
    """For each base, the numbers that it changes, or all if it is the row. Only trees have any."""
    lines: list[Lines] = [{} for _ in bases]
    if inside is None or not isinstance(inside.scorer, Trees) or not bases:
        return lines
    try:
        row = bases[0].space.row[None]
        constant = inside.scores(row)[0] - inside.scorer.scores(inside.matrix(row))[0]
    except ModelFailed:
        return lines
    alike: dict[object, list[int]] = {}
    for place, base in enumerate(bases):
        if base.space.n_numbers:
            alike.setdefault(layout_of(base.space), []).append(place)
    for places in alike.values():
        for start in range(0, len(places), BASES_A_WALK):
            part = places[start : start + BASES_A_WALK]
            read = _read(inside, inside.scorer, constant, [bases[place] for place in part])
            for place, own in zip(part, read, strict=True):
                lines[place] = own
    return lines


def _read(inside: Inside, trees: Trees, constant: Floats, bases: Sequence[Base]) -> list[Lines]:
    """The model's scores are its trees' sums plus the `constant`."""
    spaces = [base.space for base in bases]
    try:
        reading = TreesReading(inside, trees, [base.goal for base in bases], Spaces(spaces))
        ways = [ways_to(base.goal, inside, constant) for base in bases]
    except (Unreadable, ModelFailed):
        return [{} for _ in bases]
    ends = [[sweeps.ends_of(space, at) for at in range(space.n_numbers)] for space in spaces]
    offsets = np.array([base.offset for base in bases])
    radii = 2 * np.maximum(np.abs(ends).max(axis=(1, 2)), np.abs(offsets).max(axis=1))
    is_wanted = (offsets != 0) | ~offsets.any(axis=1, keepdims=True)
    leaves = reading.leaves(offsets, radii, is_wanted)

    read = []
    for place, base in enumerate(bases):
        numbers = np.flatnonzero(is_wanted[place, : base.space.n_numbers])
        lines = {}
        for at in numbers.tolist():
            cuts, sums = leaves.steps(place, at)
            lines[at] = _line(cuts, _leads(ways[place], constant + sums), ends[place][at])
        read.append(lines)
    return read


def _leads(ways: list[Way], scores: Floats) -> Floats:
    """By how much each of (n, outputs) scores reaches the goal."""
    by_way = [np.min([scores @ each.weights - each.least for each in way], axis=0) for way in ways]
    return np.asarray(np.max(by_way, axis=0))


def _line(cuts: Floats, leads: Floats, ends: tuple[float, float]) -> Line:
    flips = leads > TIE
    turns = np.flatnonzero(flips[1:] != flips[:-1])
    falls = np.flatnonzero((ends[0] <= cuts) & (cuts < 0))[::-1]
    rises = np.flatnonzero((cuts >= 0) & (cuts <= ends[1]))
    sides = (falls, leads[falls]), (rises, leads[rises + 1])
    peaks = [cuts[side[beyond.argmax()]] for side, beyond in sides if len(side)]
    return Line(cuts[turns], flips[np.append(0, turns + 1)], np.array(peaks))
