"""The allowed points that gain the most on a plane, in the space's own cost."""

import numpy as np

from dfest_cli.core.arrays import Floats, Indices, batches
from dfest_cli.core.space import Space

MOST_CATEGORIES = 6  # Only so many changes of category are considered, the best for their cost.


def steepest_points(space: Space, weights: Floats, radii: Floats) -> Floats:
    """For each of n radii, an offset within it that makes `weights . offset` about the largest.

    It tries a few sets of changes of category, and lets the numbers spend what each set leaves.
    """
    starts = _changes_of_category(space, weights, float(radii.max()))
    parts = batches(len(radii), starts.size)
    return np.concatenate([_best_of(starts, space, weights, radii[part]) for part in parts])


def _best_of(starts: Floats, space: Space, weights: Floats, radii: Floats) -> Floats:
    cost, d = space.cost, len(weights)
    limits = np.repeat(cost.terms(radii), len(starts))
    points = np.tile(starts, (len(radii), 1))
    left = limits - cost.terms(points).sum(axis=1)

    is_number = np.arange(d) < space.n_numbers
    can_move = is_number & (cost.terms(space.least_moves) <= left[:, None])
    points += space.uphill(weights * can_move, left)
    if (is_number & space.discrete).any():
        # Whole numbers are rounded toward the row, and the other numbers take what that saves.
        points = space.project(points) * space.discrete
        saved = limits - cost.terms(points).sum(axis=1)
        points += space.uphill(weights * (can_move & ~space.discrete), saved)

    gains = np.where(left >= 0, points @ weights, -np.inf).reshape(len(radii), -1)
    best = len(starts) * np.arange(len(radii)) + gains.argmax(axis=1)
    return space.project(points[best])


def _changes_of_category(space: Space, weights: Floats, radius: float) -> Floats:
    """No change, each of the best changes alone, and the best two, three and so on together."""
    ends = np.where(weights > 0, space.upper, space.lower)
    helpful = space.n_numbers + np.flatnonzero(
        ((ends != 0) & (weights != 0) & (space.least_moves <= radius))[space.n_numbers :]
    )
    chosen = _one_a_feature(space, helpful[np.argsort(-np.abs(weights[helpful]), kind="stable")])
    alone = np.zeros((len(chosen), len(weights)))
    alone[np.arange(len(chosen)), chosen] = ends[chosen]
    return np.vstack([np.zeros(len(weights)), alone, np.cumsum(alone, axis=0)[1:]])


def _one_a_feature(space: Space, coordinates: Indices) -> Indices:
    _, firsts = np.unique(space.free[coordinates], return_index=True)
    return coordinates[np.sort(firsts)[:MOST_CATEGORIES]]
