"""The first step toward options: each feature alone, over all the room that it has."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dfest_cli.core import Space
from dfest_cli.core.arrays import Floats, Indices, Mask
from dfest_cli.core.steps import Asking
from dfest_cli.search import sweeps
from dfest_cli.search.advice.lines import Line, Lines
from dfest_cli.search.asking import UNSEEN

FINEST, COARSE = 96, 12  # A sweep has so many moves; only the latter are asked where it is read.
READ_FLIPS = 2  # On each side, the model is asked about so many moves that are read to flip.
CLOSER = 12  # So many more moves are tried around the highest score of a number with no flip.
ROUNDS, PROBES = 3, 7
NEAR_ENOUGH = 1e-3  # of a move


class Swept(NamedTuple):
    """Moves of single coordinates, as (n,) arrays. A move that was not asked about is `UNSEEN`."""

    coordinates: Indices
    moves: Floats
    margins: Floats

    def where(self, which: Mask | Indices) -> "Swept":
        return Swept._make(each[which] for each in self)

    def joined(self, other: "Swept") -> "Swept":
        """By coordinate, and then by move."""
        both = Swept._make(map(np.concatenate, zip(self, other, strict=True)))
        return both.where(np.lexsort((both.moves, both.coordinates)))


def sweep_singles(
    space: Space, lines: Lines, real_rows: Floats, queries: float, n_options: int
) -> Asking[Swept]:
    """Tries every value of each category, and narrows the first flips of the nearest numbers."""
    n_axes = len(space.axes)
    count = int(np.clip(queries / max(1, n_axes), 2, FINEST))
    planned = [_planned(space, at, lines.get(at), real_rows, count) for at in range(n_axes)]
    swaps = np.arange(n_axes, len(space.free))[: max(2, int(queries))]
    planned.append((swaps, space.upper[swaps], np.ones(len(swaps), dtype=bool)))
    coordinates, moves, is_wanted = map(np.concatenate, zip(*planned, strict=True))
    swept = yield from _asked(space, coordinates, moves, is_wanted)

    hidden = [at for at in range(n_axes) if at not in lines]
    closer = [_around_the_top(space, swept, at) for at in hidden]
    swept = swept.joined((yield from _asked_of_axes(space, hidden, closer)))
    for _ in range(ROUNDS):
        brackets = _brackets(space, swept, n_options)
        inner = [np.linspace(*ends, PROBES + 2)[1:-1] for _, ends in brackets]
        swept = swept.joined((yield from _asked_of_axes(space, [at for at, _ in brackets], inner)))
    return swept


def _planned(
    space: Space, coordinate: int, line: Line | None, real_rows: Floats, count: int
) -> tuple[Indices, Floats, Mask]:
    """Moves of one axis, and which of them are worth a query."""
    # Trees have their thresholds where the data is, so some of the moves are to real values.
    real = np.sort(real_rows[:, coordinate])
    n_real = min(len(real), count // 2)
    real = real[np.linspace(0, len(real) - 1, n_real).astype(int)]
    moves = sweeps.sweep(space, coordinate, count - n_real)
    moves = np.union1d(moves, sweeps.allowed_moves(space, coordinate, real))
    if line is None:
        return np.full(len(moves), coordinate), moves, np.ones(len(moves), dtype=bool)

    coarse = sweeps.sweep(space, coordinate, min(count, COARSE))
    peaks = line._replace(edges=line.edges[:0]).telling_moves(space, coordinate)
    moves = np.unique(np.concatenate([moves, coarse, line.telling_moves(space, coordinate)]))
    coordinates = np.full(len(moves), coordinate)
    is_wanted = np.isin(moves, np.append(coarse, peaks))
    flipping = np.flatnonzero(line.flips_at(moves))
    flipping = flipping[_is_permitted(space, coordinates[flipping], moves[flipping])]
    is_wanted[flipping[moves[flipping] > 0][:READ_FLIPS]] = True
    is_wanted[flipping[moves[flipping] < 0][-READ_FLIPS:]] = True
    return coordinates, moves, is_wanted


def _is_permitted(space: Space, coordinates: Indices, moves: Floats) -> Mask:
    if not space.rules or not len(moves):
        return np.ones(len(moves), dtype=bool)
    return space.permits(space.decode(sweeps.alone(space, coordinates, moves)))


def _asked(space: Space, coordinates: Indices, moves: Floats, is_wanted: Mask) -> Asking[Swept]:
    places = np.flatnonzero(is_wanted)
    places = places[_is_permitted(space, coordinates[places], moves[places])]
    margins = np.full(len(moves), UNSEEN)
    margins[places] = yield sweeps.alone(space, coordinates[places], moves[places])
    return Swept(coordinates, moves, margins)


def _asked_of_axes(space: Space, axes: list[int], wanted: Sequence[Floats]) -> Asking[Swept]:
    moves = [sweeps.allowed_moves(space, *each) for each in zip(axes, wanted, strict=True)]
    coordinates = np.repeat(np.array(axes, dtype=np.intp), [len(each) for each in moves])
    return _asked(space, coordinates, np.concatenate([[], *moves]), coordinates >= 0)


def _around_the_top(space: Space, swept: Swept, coordinate: int) -> Floats:
    """A narrow stretch that flips is likeliest beside the highest score."""
    own = swept.where((swept.coordinates == coordinate) & np.isfinite(swept.margins))
    if not len(own.moves) or own.margins.max() > 0 or not np.ptp(own.margins):
        return np.empty(0)
    top = int(own.margins.argmax())
    return np.linspace(own.moves[max(0, top - 1)], own.moves[top : top + 2][-1], CLOSER)


def _brackets(space: Space, swept: Swept, count: int) -> list[tuple[int, tuple[float, float]]]:
    """By axis, each first flip that could be among the nearest, and the move just short of it."""
    found = []
    for at in np.unique(swept.coordinates[swept.margins > 0]).tolist():
        for side in (-1, 1):
            own = swept.where((swept.coordinates == at) & (swept.moves * side > 0))
            sizes = np.abs(own.moves)
            if at < len(space.axes) and (own.margins > 0).any():
                first = sizes[own.margins > 0].min()
                found.append((first, sizes[sizes < first].max(initial=0), at, side))
    nearest: dict[int, float] = {}
    for first, _, at, _ in sorted(found):
        nearest.setdefault(at, first)
    to_beat = max(list(nearest.values())[:count], default=0)
    return [
        (at, (side * short, side * first))
        for first, short, at, side in found
        if short <= min(to_beat, nearest[at]) and first - short > NEAR_ENOUGH * first
    ]
