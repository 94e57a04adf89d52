"""Offsets that move one feature alone, over all the room that it has."""

import numpy as np

from dfest_cli.core import Space
from dfest_cli.core.arrays import Floats, Indices, with_one_value

REACH = 3  # A number with no bound is swept over so many spans.
NEAR_SHARE, NEAREST = 0.25, 1e-3  # So many of the moves crowd toward the row, down to this share.


def ends_of(space: Space, coordinate: int) -> tuple[float, float]:
    """The farthest fall and the farthest rise that a sweep makes."""
    reach = REACH * space.spans[coordinate]
    lower, upper = space.lower[coordinate], space.upper[coordinate]
    if coordinate < len(space.axes):
        reach += space.gap[coordinate]
    return float(-reach if lower == -np.inf else lower), float(reach if upper == np.inf else upper)


def allowed_moves(space: Space, coordinate: int, wanted: Floats) -> Floats:
    """The distinct moves of an axis that these come to, in rising order and without 0."""
    moves = np.unique(space.along(coordinate, wanted))
    return np.asarray(moves[moves != 0])


def sweep(space: Space, coordinate: int, count: int) -> Floats:
    """About so many moves of an axis, with both of its ends. The rules are not looked at."""
    lower, upper = ends_of(space, coordinate)
    n_near = int(NEAR_SHARE * count / 2)
    near = np.geomspace(NEAREST, 1, n_near + 2)[1:-1]
    even = np.linspace(lower, upper, max(2, count - 2 * n_near))
    return allowed_moves(space, coordinate, np.concatenate([even, lower * near, upper * near]))


def single_moves(space: Space, count: int) -> tuple[Indices, Floats]:
    """The coordinates and moves of a sweep of each axis, and of each change of category."""
    moves = [sweep(space, at, count) for at in range(len(space.axes))]
    moves += [space.upper[[at]] for at in range(len(space.axes), len(space.free))]
    coordinates = np.repeat(np.arange(len(moves)), [len(each) for each in moves])
    return coordinates, np.concatenate([[], *moves])


def alone(space: Space, coordinates: Indices, moves: Floats) -> Floats:
    """The (n, d) offsets that each make one of these moves."""
    return with_one_value(np.zeros(len(space.free)), coordinates, moves)
