"""How far an answer's flips are from each other."""

import numpy as np

from dfest_cli.core import Explanation, Metric, Truth


def diversity(answer: Explanation, truth: Truth) -> float:
    """The mean distance between two of them. A lone flip offers no choice, and scores 0."""
    if not len(answer.offsets) or truth.oracle is None:
        return np.nan
    space, points = truth.oracle.space, answer.pool.points
    moves = answer.offsets[:, : len(space.axes)]
    # Two values of a category are one change apart, though each has a coordinate of its own.
    codes = points[:, [swaps.column for swaps in space.swaps]]
    costs = np.array([swaps.cost for swaps in space.swaps])
    total = 0.0
    for at in range(1, len(moves)):
        gaps = np.hstack([moves[:at] - moves[at], (codes[:at] != codes[at]) * costs])
        total += float(space.distance(gaps).sum())
    return total / max(1, len(moves) * (len(moves) - 1) // 2)


METRICS = [
    Metric("diversity", diversity, tolerance=None, limits=(0, np.inf), brief=False, of_nearest=True)
]
