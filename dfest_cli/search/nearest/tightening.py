"""Tightening a flip from labels alone: straight in, or one feature at a time into a corner."""

from collections.abc import Callable

import numpy as np

from dfest_cli.core.arrays import Floats, Indices, Mask, batches
from dfest_cli.core.steps import Steps
from dfest_cli.search.nearest.frontier import Frontier

# Numbered paths through the offsets: for n of them and (n, m) shares of the way, (n, m, d) points.
# There may be a path for each feature, so their points are built only a batch at a time.
Paths = Callable[[Indices, Floats], Floats]


def try_paths(frontier: Frontier, paths: Paths, which: Indices, shares: Floats) -> Steps[Mask]:
    shares = np.broadcast_to(shares, (len(which), shares.shape[-1]))
    flipped = np.zeros(shares.shape, dtype=bool)
    for batch in batches(len(which), shares.shape[1] * frontier.n_features):
        flipped[batch] = yield from frontier.ask(paths(which[batch], shares[batch]))
    return flipped


def bisect(
    frontier: Frontier, paths: Paths, which: Indices, rounds: int, probes: int = 3, end: float = 1
) -> Steps[Floats]:
    """For paths that flip at the share `end`, the least share of each that is seen to flip."""
    high, width = np.full(len(which), float(end)), float(end)
    for _ in range(rounds):
        width /= probes + 1
        shares = high[:, None] - width * np.arange(probes, 0, -1)
        flipped = yield from try_paths(frontier, paths, which, shares)
        high = np.where(flipped, shares, high[:, None]).min(axis=1)
    return high


def with_feature(offsets: Floats, features: Indices, values: Floats) -> Floats:
    """Sets one feature on each of n paths to its (n, m) values. `offsets` is changed in place."""
    offsets[np.arange(len(features)), :, features] = values
    return offsets


def shrink(frontier: Frontier, flips: Floats, rounds: int, probes: int = 3) -> Steps[Floats]:
    """Draw each flip straight in toward the point."""

    def inward(which: Indices, shares: Floats) -> Floats:
        return flips[which, None] * shares[:, :, None]

    shares = yield from bisect(frontier, inward, np.arange(len(flips)), rounds, probes)
    return frontier.space.project(flips * shares[:, None])


def pull_back(frontier: Frontier, flips: Floats, passes: int, least: float) -> Steps[Floats]:
    """Return each feature toward the point as far as the flip survives.

    A pass finds how far each can go alone, if at least by the share `least`. It then applies
    the gains together, best first, and keeps the longest run of them that still flips.
    """
    flip, feature = flips.nonzero()

    def alone(which: Indices, shares: Floats) -> Floats:
        points = np.repeat(flips[flip[which], None], shares.shape[1], axis=1)
        return with_feature(points, feature[which], values[which, None] * kept(shares))

    def kept(shares: Floats) -> Floats:
        """Of a feature's move. The steps are finest near the whole, as the last gains are small."""
        return (1 - least) * (1 - (1 - shares) ** 2)

    for _ in range(passes):
        values = flips[flip, feature]
        tried = yield from try_paths(frontier, alone, np.arange(len(flip)), np.array([0.0, 1.0]))
        shares = np.where(tried[:, 0], 0.0, 1.0)
        partly = np.flatnonzero(tried[:, 1] & ~tried[:, 0])
        shares[partly] = kept((yield from bisect(frontier, alone, partly, rounds=2)))

        terms = frontier.space.cost.terms
        order = np.lexsort((-terms(values) * (1 - terms(shares)), flip))
        order = order[shares[order] < 1]
        if not len(order):
            break
        flip, feature = flip[order], feature[order]
        flips = yield from _longest_runs(frontier, flips, flip, feature, (values * shares)[order])
        moving = flips[flip, feature] != 0
        flip, feature = flip[moving], feature[moving]
    return flips


def _longest_runs(
    frontier: Frontier, flips: Floats, flip: Indices, feature: Indices, values: Floats
) -> Steps[Floats]:
    """Run n makes change n and all earlier changes to the same flip."""
    numbers = np.arange(len(flip))
    place = np.full(flips.shape, len(flip))
    place[flip, feature] = numbers
    pulled = flips.copy()
    pulled[flip, feature] = values

    def run(which: Indices, _: Floats) -> Floats:
        own = flip[which]
        return np.where(place[own] <= which[:, None], pulled[own], flips[own])[:, None]

    holds = (yield from try_paths(frontier, run, numbers, np.ones(1)))[:, 0]
    last = np.full(len(flips), -1)
    np.maximum.at(last, flip[holds], numbers[holds])
    return frontier.space.project(np.where(place <= last[:, None], pulled, flips))


def stretched(frontier: Frontier, aims: Floats, radii: Floats) -> Floats:
    """Scale each aim so that, inside the space, it is about as long as its radius and no longer."""
    for _ in range(3):
        reached = frontier.space.distance(np.clip(aims, frontier.space.lower, frontier.space.upper))
        aims = aims * (radii / np.where(reached > 0, reached, radii))[:, None]
    return aims
