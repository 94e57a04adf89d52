"""Between probabilities and margins, which are log-odds."""

import numpy as np

from dfest_cli.core.arrays import Floats, Mask

EASING = 0.002  # It keeps the log-odds of 0 and 1 finite, as votes and rounded scores reach those.


def margins_of(flipped: Mask, scores: Floats) -> Floats:
    """The log-odds of (n,) probabilities of a flip, above 0 exactly where a point has flipped.

    Where a label disagrees with its score, the margin keeps its order but takes the label's sign.
    """
    margins = np.log((scores + EASING) / (1 - scores + EASING))
    disagrees = flipped != (margins > 0)
    if disagrees.any():
        sign = np.where(flipped, 1, -1)
        near_zero = sign * EASING * np.exp(sign * margins)
        margins = np.where(disagrees, near_zero, margins)
    return np.asarray(margins)


def is_tie(margins: Floats, tolerance: float) -> Mask:
    """Whether each score is at a tie. There a margin is 0, or `EASING` if its label disagrees."""
    sizes = np.abs(margins)
    return np.asarray((sizes <= tolerance) | (np.abs(sizes - EASING) <= tolerance))


def softmax(margins: Floats) -> Floats:
    """Probabilities whose log-odds are these (n, classes) margins, or (n,) of the second class."""
    if margins.ndim == 1:
        margins = np.column_stack([np.zeros(len(margins)), margins])
    shares = np.exp(margins - margins.max(axis=1, keepdims=True), dtype=float)
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))


def without_easing(margins: Floats) -> Floats:
    """The plain log-odds. They are infinite where a probability is 0 or 1."""
    scores = np.clip((1 + 2 * EASING) / (1 + np.exp(-margins)) - EASING, 0, 1)
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(scores) - np.log1p(-scores))
