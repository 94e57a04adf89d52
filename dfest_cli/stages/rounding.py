"""Gives a flip values that people can read."""

import numpy as np

from dfest_cli.core import Space
from dfest_cli.core.arrays import Floats, Mask
from dfest_cli.core.goal import TINY
from dfest_cli.core.stepped import rounded_toward, tidied

HAIR = 1e-8  # A value on a round bound may come back from its offset this much past it.


def exact_points(space: Space, offsets: Floats, solved: Floats | None) -> tuple[Floats, Mask]:
    """The points of offsets, and which of them are among the `solved` and so known to the digit."""
    points = space.decode(offsets)
    is_solved = np.zeros(len(offsets), dtype=bool)
    for point in () if solved is None else solved:
        is_it = np.asarray((offsets == space.encode(point)).all(axis=1))
        points[is_it] = point
        is_solved |= is_it
    return points, is_solved


def rounded(
    space: Space, offsets: Floats, precision: Floats, solved: Floats | None = None
) -> Floats:
    """The points of (n, d) offsets, with few digits.

    Each number is rounded away from the row, so that the flip is likely to hold, and by at most
    that flip's `precision` as an offset. A point that would then break a rule stays as it is.
    """
    exact, is_solved = exact_points(space, offsets, solved)
    hair = np.where(is_solved, 0, HAIR)[:, None]
    n_axes = len(space.axes)
    values = exact[:, space.free[:n_axes]]
    signs = np.sign(offsets[:, :n_axes])

    decimals = -np.floor(np.log10(precision[:, None] * space.scale + TINY))
    places = np.array([axis.places for axis in space.axes])
    decimals = np.fmin(decimals, places)
    # A narrow float holds 0.62 a little short, which would else be rounded on to the next step.
    has_places = np.isfinite(places)
    values[:, has_places] = tidied(values[:, has_places], 10.0 ** places[has_places])
    round_values = rounded_toward(signs, values, decimals, hair)

    stays = np.isnan(places) | (signs == 0)
    points = space.points_with(np.where(stays, values, round_values), offsets)
    return np.where(space.permits(points)[:, None], points, exact)
