"""How much the nearest flip looks like a real row."""

import numpy as np

from dfest_cli.core import Explanation, Metric, Truth


def plausibility(answer: Explanation, truth: Truth) -> float:
    """The share of unseen real rows that are at least as strange. A typical row scores 0.5."""
    if not len(answer.offsets) or truth.real_rows is None or truth.oracle is None:
        return np.nan
    return truth.real_rows.share_as_strange(answer.pool.points[0], truth.oracle.space.row)


METRICS = [Metric("plausibility", plausibility, tolerance=None, brief=False, of_nearest=True)]
