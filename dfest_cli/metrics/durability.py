"""The share of small nudges that the nearest flip survives."""

import numpy as np

from dfest_cli.core import Explanation, Metric, Truth
from dfest_cli.core.calls import ModelFailed, answer_alone
from dfest_cli.core.nudges import Nudger

NUDGES = 100


def durability(answer: Explanation, truth: Truth) -> float:
    """Every explainer's flip gets the same nudges."""
    if not len(answer.offsets) or truth.oracle is None:
        return np.nan
    oracle = truth.oracle
    if not oracle.space.n_numbers:
        return 1.0
    nudger = Nudger(oracle.space, truth.nudge, np.random.default_rng(0))
    points = nudger.points(answer.offsets[:1], nudger.nudges(NUDGES))
    try:
        return float(oracle.goal.reached(answer_alone(oracle.ask_decisions(points))).mean())
    except ModelFailed:
        return np.nan  # The explainer did not choose these points, so its answer stands.


METRICS = [Metric("durability", durability, tolerance=None, brief=False, of_nearest=True)]
