"""Tightening: leave a cluster's centre for the nearest flip around it.

Turning suits smooth boundaries and pulling back suits trees. Both are tried on every model.
"""

import numpy as np

from dfest_cli.core.arrays import Floats, Indices, lengths
from dfest_cli.search.frontier import Frontier, changes
from dfest_cli.search.steps import Steps

TURN_STEP = 0.05  # of the distance: how far one feature is moved to feel the slope
STEEPEST = 1.5  # the largest slope measured, as a multiple of that along the flip itself


def bisect(
    frontier: Frontier, starts: Floats, spans: Floats, rounds: int, probes: int = 3
) -> Steps[Floats]:
    """For segments that flip at their far end, the least share of each span seen to flip."""
    low, high = np.zeros(len(starts)), np.ones(len(starts))
    places = np.arange(1, probes + 2) / (probes + 1)
    for _ in range(rounds if len(starts) else 0):
        shares = low[:, None] + (high - low)[:, None] * places
        flipped = yield from frontier.ask(starts[:, None] + shares[:, :-1, None] * spans[:, None])
        first = np.where(flipped.any(axis=1), flipped.argmax(axis=1), probes)
        reached = np.where(first < probes, shares[np.arange(len(first)), first], high)
        low, high = reached - (high - low) / (probes + 1), reached
    return high


def shrink(frontier: Frontier, flips: Floats, rounds: int, probes: int = 3) -> Steps[Floats]:
    """Draw each flip straight in toward the point."""
    shares = yield from bisect(frontier, np.zeros_like(flips), flips, rounds, probes)
    return frontier.box.project(flips * shares[:, None])


def pull_back(frontier: Frontier, flips: Floats, passes: int, least: float) -> Steps[Floats]:
    """Return each feature toward the point as far as the flip survives.

    A pass finds how far each can go alone, if at least by the share `least`. It then applies
    the gains together, best first, and keeps the longest run of them that still flips.
    """
    flips = flips.copy()
    flip, feature = flips.nonzero()
    for _ in range(passes):
        spans = _only(flips[flip], feature)
        rest = flips[flip] - spans
        tried = np.stack([rest, rest + (1 - least) * spans], axis=1)
        dropped, gives = (yield from frontier.ask(tried)).T
        shares = np.where(dropped, 0.0, 1.0)
        partly = gives & ~dropped
        narrowed = yield from bisect(frontier, rest[partly], (1 - least) * spans[partly], rounds=2)
        shares[partly] = (1 - least) * narrowed

        values = flips[flip, feature]
        order = np.lexsort((-(values**2) * (1 - shares**2), flip))
        order = order[shares[order] < 1]
        if not len(order):
            break
        flip, feature, values = flip[order], feature[order], (values * shares)[order]
        runs = _runs(flips, flip, feature, values)
        holds = yield from frontier.ask(runs)
        flips[flip[holds]] = frontier.box.project(runs[holds])  # the last, so the longest, stays
        moving = flips[flip, feature] != 0
        flip, feature = flip[moving], feature[moving]
    return flips


def slopes(frontier: Frontier, flip: Floats) -> Steps[Floats]:
    """The boundary's normal at a flip, by one bisection a feature; zeros if it cannot be felt.

    Each feature is nudged, and the bisection finds how far the others must give way for it.
    """
    box = frontier.box
    flip = (yield from shrink(frontier, flip[None], rounds=4, probes=7))[0]
    size = TURN_STEP * float(lengths(flip))
    nudges = np.full(len(flip), size)
    nudges[box.stepped] = np.maximum(size, box.step)
    nudges = np.where(box.upper - flip >= flip - box.lower, nudges, -nudges)
    nudges = box.project(flip + nudges) - flip
    slack = np.where((box.lower < flip) & (flip < box.upper), flip, 0)
    slack[box.stepped] = 0
    normal = np.zeros(len(flip))
    if not slack.any():
        return normal
    felt = nudges.nonzero()[0]
    give = STEEPEST * np.abs(nudges[felt, None]) * slack / lengths(slack)
    nudged = flip + _only(np.tile(nudges, (len(felt), 1)), felt)
    shares = yield from bisect(frontier, nudged - give, 2 * give, rounds=5, probes=2)
    normal[felt] = (1 - 2 * (shares - 0.5 / 3**5)) * np.sign(nudges[felt])
    return normal


def turn(frontier: Frontier) -> Steps[None]:
    """Follow the normal at the nearest flip, with all features and with the best few."""
    normal = yield from slopes(frontier, frontier.nearest())
    if not normal.any():
        return
    box, bars = frontier.box, frontier.bars()
    sizes = np.array([*range(2, frontier.most_changes + 1), len(normal)])
    # A feature is worth its slope times the room that it has, at about the distance to beat.
    reach = bars[sizes, None] / np.sqrt(sizes[:, None]) * np.sign(normal)
    worth = np.abs(np.clip(reach, box.lower, box.upper) * normal)
    aims = np.where(np.argsort(np.argsort(-worth)) < sizes[:, None], normal, 0)
    aims = aims[aims.any(axis=1)]
    # On a curved boundary the full turn may overshoot, so half of it is tried as well.
    halfway = normal / lengths(normal) + frontier.nearest() / bars[-1]
    aims = np.concatenate([aims, halfway[None]])
    ends = stretched(frontier, aims, bars[changes(aims)])
    ends = ends[(yield from frontier.ask(ends))]
    yield from shrink(frontier, ends, rounds=5)


def stretched(frontier: Frontier, aims: Floats, radii: Floats) -> Floats:
    """Scale each aim so that, inside the box, it is about as long as its radius and no longer."""
    for _ in range(3):
        reached = lengths(np.clip(aims, frontier.box.lower, frontier.box.upper))
        aims = aims * (radii / np.where(reached > 0, reached, radii))[:, None]
    return aims


def _only(offsets: Floats, features: Indices) -> Floats:
    """Each offset with all but one feature set to zero."""
    return np.where(np.arange(offsets.shape[1]) == features[:, None], offsets, 0)


def _runs(flips: Floats, flip: Indices, feature: Indices, values: Floats) -> Floats:
    """Line n applies change n and all earlier changes to the same flip."""
    place = np.full(flips.shape, len(flip))
    place[flip, feature] = np.arange(len(flip))
    pulled = flips.copy()
    pulled[flip, feature] = values
    return np.where(place[flip] <= np.arange(len(flip))[:, None], pulled[flip], flips[flip])
