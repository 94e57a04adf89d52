"""The flip that an explainer returns: whether there is one, how near it is, and its changes."""

import numpy as np

from dfest_cli.core import Explanation, Metric, Space, Truth


def nearness(distance: float | None, reference: float | None) -> float:
    """The reference's distance over the answer's; 0 for no flip."""
    if distance is None:
        return 0.0
    return min(1.0, round((reference or distance) / distance, 9)) if distance else 1.0


def _against_optimum(answer: Explanation, truth: Truth) -> float:
    """Without one it depends on who else ran, so tables work it out from the distances."""
    return nearness(answer.distance, truth.optimum) if truth.optimum else np.nan


def _changes(answer: Explanation, truth: Truth) -> float:
    return float(Space.changes(answer.offsets[0])) if len(answer.offsets) else np.nan


def _valid(answer: Explanation, truth: Truth) -> float:
    """An answer has been checked by now, and one with a false flip has been emptied."""
    return float(len(answer.offsets) > 0)


METRICS = [
    Metric("nearness", _against_optimum),
    Metric("valid", _valid, brief=False, of_nearest=True),
    Metric("changes", _changes, "lower", tolerance=None, limits=(0, np.inf), brief=False),
]
