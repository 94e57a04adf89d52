"""Growing Spheres (Laugel and others, 2018), written from the paper: it has no package."""

from typing import Annotated

import numpy as np
from pydantic import Field

from dfest_cli.config.values import Queries
from dfest_cli.core import Explanation, Problem
from dfest_cli.core.arrays import Floats

FIRST_RADIUS = 0.1
GROWTH = 1.25  # layers widen in ratio, so that a far flip is reached within any budget
LAYERS = 25  # that a budget is to cover


def explain(
    problem: Problem,
    rng: np.random.Generator,
    *,
    samples: Annotated[Queries, Field(description="in each layer, at most")] = 1000,
) -> Explanation:
    """Samples ever wider shells until one flips, then undoes the smallest changes."""
    problem.oracle.forgo_margins()
    space, oracle, d = problem.space, problem.oracle, problem.n_features
    samples = int(max(1, min(samples, (oracle.remaining - min(d, oracle.remaining / 3)) / LAYERS)))

    def flips_between(inner: float, outer: float) -> Floats:
        # Either draw is uniform over the shell of its own norm.
        draw = rng.normal if space.cost.is_euclidean else rng.laplace
        drawn = draw(size=(oracle.affordable(samples), d))
        radii = outer * rng.uniform((inner / outer) ** d, 1, len(drawn)) ** (1 / d)
        offsets = space.project(drawn * (radii / space.distance(drawn))[:, None])
        return offsets[oracle.flips(offsets)]

    radius = FIRST_RADIUS * space.unit
    found: Floats = np.empty((0, d))
    while radius > 1e-9 and len(nearer := flips_between(0, radius)):
        found, radius = nearer, radius / 2
    while oracle.remaining and radius < problem.max_radius:
        if len(layer := flips_between(radius, radius * GROWTH)):
            found = np.concatenate([found, layer])
            break
        radius *= GROWTH
    if not len(found):
        return Explanation.from_flips(found)
    flip = found[space.distance(found).argmin()]
    ranks = np.argsort(np.argsort(np.abs(flip)))
    sparser = np.where(ranks > np.arange(d - np.count_nonzero(flip), d - 1)[:, None], flip, 0)
    sparser = space.project(sparser[: oracle.affordable(len(sparser))])
    kept = np.logical_and.accumulate(oracle.flips(sparser))
    return Explanation.from_flips(np.concatenate([found, sparser[kept]]))
