"""The share of small nudges that the nearest flip survives."""

import numpy as np

from dfest_cli.core import Explanation, Metric, Truth
from dfest_cli.core.calls import ModelFailed
from dfest_cli.core.nudges import nudged, random_nudges

NUDGES = 100


def durability(answer: Explanation, truth: Truth) -> float:
    """Every explainer's flip gets the same nudges."""
    if not len(answer.offsets) or truth.oracle is None:
        return np.nan
    space = truth.oracle.space
    if not space.n_numbers:
        return 1.0
    nudges = random_nudges(space, NUDGES, truth.nudge, np.random.default_rng(0))
    try:
        return float(truth.oracle.flips(nudged(space, answer.offsets[0], nudges)).mean())
    except ModelFailed:
        return np.nan  # The explainer did not choose these points, so its answer stands.


METRICS = [Metric("durability", durability, tolerance=None, brief=False, of_nearest=True)]
