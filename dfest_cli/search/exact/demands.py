"""A goal, as demands on the model's raw scores."""

from typing import NamedTuple

import numpy as np

from dfest_cli.core import Goal
from dfest_cli.core.arrays import Floats, Mask, Output
from dfest_cli.core.goal import RangeGoal
from dfest_cli.core.inside import Inside, Unreadable
from dfest_cli.core.margins import softmax

# The roundings between a raw score and a decision, such as those of a sigmoid.
ROUNDINGS = 4
PROBABILITY_NOISE = 1e-5


class Demand(NamedTuple):
    """`weights` times the scores is at least `least`.

    Attributes:
        strict: whether it is lost in a tie.
        rounding: how far the model's own cut-off may be from `least`.
    """

    weights: Floats
    least: float
    strict: bool = False
    rounding: float = 0.0

    def slack(self, noise: Floats) -> float:
        """How far short of it a flip may seem to fall, if each score is off by its noise."""
        return float(self.rounding + np.abs(self.weights) @ noise)


Way = list[Demand]  # It reaches the goal if all of its demands are met.


def ways_to(goal: Goal, inside: Inside, own: Floats) -> list[Way]:
    """The likeliest first. `own` has the row's scores."""
    unit = np.eye(len(own))
    rounding = ROUNDINGS * float(np.finfo(inside.precision).eps)
    if isinstance(goal, RangeGoal):
        if inside.scale != "value":
            raise Unreadable("a range on a classifier's scores")
        # A prediction in float32 is compared with an end that is rounded likewise.
        ends = (unit[0], goal.lowest), (-unit[0], -goal.highest)
        return [[Demand(w, end, rounding=rounding * abs(end)) for w, end in ends if end > -np.inf]]
    if goal.classes is None or len(goal.classes) != len(own):
        raise Unreadable("a threshold on a regressor. Give a range in its place", remedy="")
    flipping = goal.reached(goal.classes)
    if goal.threshold is not None:
        return [[_past_threshold(goal, goal.threshold, inside, flipping, rounding)]]
    ways = []
    for rival in sorted(np.flatnonzero(flipping).tolist(), key=lambda each: -own[each]):
        # The first of equal classes wins.
        others = np.flatnonzero(~flipping).tolist()
        ways.append([Demand(unit[rival] - unit[at], 0, rival > at, rounding) for at in others])
    return ways


def _past_threshold(
    goal: Goal, threshold: float, inside: Inside, flipping: Mask, rounding: float
) -> Demand:
    if len(flipping) != 2 or inside.scale not in ("votes", "log-odds"):
        raise Unreadable("a threshold on this model's probabilities")
    level = 2 * threshold - 1
    if inside.scale == "log-odds":
        level = np.log(threshold / (1 - threshold))
        rounding /= min(threshold, 1 - threshold)
    sign = 1 if flipping[goal.positive] else -1
    weights = np.where(np.arange(2) == goal.positive, sign, -sign).astype(float)
    return Demand(weights, sign * level, sign < 0, rounding)


def agrees(goal: Goal, inside: Inside, scores: Floats, noise: Floats, output: Output) -> bool:
    """Whether the goal's own quantity, the model's `output`, follows from its raw scores."""
    if isinstance(goal, RangeGoal):
        return bool((np.abs(output - scores[:, 0]) <= noise[0]).all())
    if goal.threshold is not None:
        expected = scores if inside.scale == "votes" else softmax(scores)
        return np.allclose(output, expected, rtol=0, atol=PROBABILITY_NOISE + noise.sum())
    ranked = np.sort(scores, axis=1)
    is_clear = ranked[:, -1] - ranked[:, -2] > PROBABILITY_NOISE + 2 * noise.max()
    return bool(goal.same(goal.labels(scores), goal.labels(output))[is_clear].all())
