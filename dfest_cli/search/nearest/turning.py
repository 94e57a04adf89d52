"""From labels: fit a plane to the boundary, and keep to its nearest point as the fit turns."""

import numpy as np

from dfest_cli.core.arrays import Floats
from dfest_cli.core.steps import Asking
from dfest_cli.search.nearest.frontier import Frontier
from dfest_cli.search.nearest.knapsack import Profile
from dfest_cli.search.nearest.slopes import Plans, fine, linear_profile
from dfest_cli.search.nearest.tuning import (
    CONVERGED,
    FORGETTING,
    LEAST_ROUND,
    PLANE_PATIENCE,
    ROUGHNESS,
    ROUND_PER_FEATURE,
    SMOOTHING,
    SURE,
)
from dfest_cli.search.plane import Plane

_RADII = np.geomspace(0.1, 1.3, 24)  # shares of the distance to beat, among which the plane is met


def plans_along(
    frontier: Frontier, weights: Floats, radius: float, most_changes: int | None
) -> Plans:
    space, is_fine = frontier.space, fine(frontier.space)
    coarse = [
        at
        for at in range(len(space.axes))
        if not is_fine[at] and space.least_moves[at] < 9 * radius
    ]
    profiles = [linear_profile(space, at, weights[at], radius) for at in coarse]
    for swaps in (each for each in space.swaps if each.cost < radius):
        own = np.flatnonzero(space.free == swaps.column)
        profiles.append(Profile(own, space.upper[own], weights[own] * swaps.cost).useful())
    return Plans(space, weights * is_fine, profiles, radius, most_changes)


def turn(
    frontier: Frontier, plane: Plane, queries: float, calls: float, rng: np.random.Generator
) -> Asking[None]:
    """Until it stops gaining, in rounds that suit this many queries and calls."""
    d = min(frontier.n_features, 2 * len(frontier.space.axes) + len(frontier.space.swaps))
    count = int(
        max(4, min(max(LEAST_ROUND, d * ROUND_PER_FEATURE, min(d, queries / calls)), queries / 10))
    )
    history = [float(frontier.space.distance(frontier.nearest()))]
    patience = int(PLANE_PATIENCE * d / count) + 1
    while len(history) <= patience or history[-1] < history[-1 - patience] * (1 - 3 * CONVERGED):
        radius = history[-1]
        plans = plans_along(frontier, plane.weights, radius * _RADII[-1], None)
        points = plans.at(radius * _RADII)
        heights = np.maximum.accumulate(points @ plane.weights)
        centre = points[min(int(heights.searchsorted(1)), len(points) - 1)]
        centre = centre if centre.any() else frontier.nearest()
        # A point likely enough to flip, so that there is always an answer; and two that must or
        # must not, which show how far the boundary strays from the fit.
        doubt = float(plane.doubt_at(centre))
        wanted = 1 + np.array([doubt, *np.array([SURE, -SURE]) * np.hypot(doubt, plane.roughness)])
        own = plans.at(np.interp(wanted, heights, radius * _RADII))
        asked = np.concatenate([own, plane.questions(centre, count, rng)])
        margins = yield from frontier.margins(asked)
        strays = ((own[1:] @ plane.weights > 1) != (margins[1:3] > 0)).any()
        plane.roughness = (
            min(ROUGHNESS, max(plane.roughness, doubt / 3) * 2)
            if strays
            else plane.roughness * SMOOTHING
        )
        plane.learn(asked[np.isfinite(margins)], margins[np.isfinite(margins)] > 0)
        if (margins > 0).any():  # else the fit overshot, and needs time to come back
            plane.forget(FORGETTING * count / d)
            history.append(float(frontier.space.distance(frontier.nearest())))
