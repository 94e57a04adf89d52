"""Flips that last: each is pushed away from the nudges that undo it, until few do."""

import numpy as np

from dfest_cli.core import Problem, Space
from dfest_cli.core.arrays import Floats, lengths
from dfest_cli.core.nudges import nudged, random_nudges
from dfest_cli.core.steps import Asking

NUDGES = 300
MOST_LOST = 0.027  # of those; a flip that holds on only 95% of all passes that one time in 30
AIM = 0.02  # the share of them still lost at which fresh ones are drawn
MOST_PUSHES = 20
FIRST_PUSH = 0.22  # in deviations of a nudge along one feature
GROWTH, OVERSHOT = 1.15, 0.4  # of the push, as it keeps its way or turns back
PROGRESS, SLIVER = 0.8, 0.15  # pushes that leave this much of such a loss are in vain
SHARES_OF_ROW = (0.5, 1.0)
SIGNIFICANT = 3.5  # standard errors, for a feature that the flip does not change to join it


def lasting(
    problem: Problem, best: Floats, length: float, rng: np.random.Generator, kept: list[Floats]
) -> Asking[None]:
    """Adds the best flips, hardened, to `kept`, which thus outlives the budget."""
    space = problem.space
    for flip in {each.tobytes(): each for each in best}.values():
        kept.extend((yield from _hardened(space, flip, length, rng)))
    if kept:
        return
    # They lie in slivers. Real rows with the other label mostly lie in open ground.
    rows = problem.background
    rows = rows[(yield rows)]
    ranks = 4 ** np.arange(8) - 1  # neighbours would share a sliver
    for row in rows[np.argsort(space.distance(rows))[ranks[ranks < len(rows)]]]:
        for share in SHARES_OF_ROW:
            flip = space.project(row[None] * share)
            if (yield flip)[0] and len(flip := (yield from _hardened(space, flip[0], length, rng))):
                kept.extend(flip)
                return


def _hardened(
    space: Space, flip: Floats, length: float, rng: np.random.Generator
) -> Asking[Floats]:
    """As one line, or none if it cannot be made to last. It is sent which points flip."""
    n = space.n_numbers
    if not n:
        return flip[None]
    deviation = length / space.cost.of_equal_moves(n)
    wanted, push, before = flip.copy(), FIRST_PUSH * deviation, np.zeros(n)
    nudges: Floats = np.empty((0, n))
    least_lost = np.inf
    for _ in range(MOST_PUSHES):
        if is_fresh := len(nudges) <= AIM * NUDGES:
            nudges = random_nudges(space, NUDGES, length, rng)
        flip = np.asarray(space.project(wanted[None])[0])
        flipped = yield np.vstack([flip, nudged(space, flip, nudges)])
        nudges = nudges[~flipped[1:]]
        if is_fresh and flipped[0] and len(nudges) <= MOST_LOST * NUDGES:
            return flip[None]
        if is_fresh:
            if len(nudges) > max(PROGRESS * least_lost, SLIVER * NUDGES):
                break
            least_lost = len(nudges)
        if len(nudges) > AIM * NUDGES:
            away = -nudges.mean(axis=0)
            joins = np.abs(away) > SIGNIFICANT * deviation / len(nudges) ** 0.5
            away *= (wanted[:n] != 0) | joins
            push *= OVERSHOT if away @ before < 0 else GROWTH
            wanted[:n] += away * push / (lengths(away) + 1e-300)
            before = away
    return np.empty((0, len(flip)))
