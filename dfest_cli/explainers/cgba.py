"""CGBA (Reza and others, 2023), written from the paper: its code is for images, and no package."""

from contextlib import suppress
from typing import Annotated

import numpy as np
from pydantic import Field

from dfest_cli.config.values import Queries, Whole
from dfest_cli.core import BudgetExceeded, Explanation, Problem
from dfest_cli.core.arrays import Floats, lengths
from dfest_cli.explainers.peers import (
    along,
    answer_from,
    cheapened,
    flipping_points,
    queries_for_cheapening,
)

BISECTIONS = 10
NOISE = 0.1  # the length of the noise that feels for the normal, as a share of the distance


def explain(
    problem: Problem,
    rng: np.random.Generator,
    *,
    iterations: Annotated[Whole, Field(ge=1, le=10_000, description="of the attack")] = 50,
    samples: Annotated[Queries, Field(description="for the first normal; then more")] = 30,
) -> Explanation:
    """Estimates the boundary's normal from labels, and searches a semicircle toward it."""
    problem.oracle.forgo_margins()
    oracle, d = problem.oracle, problem.n_features
    starts = flipping_points(problem, 1, rng)
    if not len(starts):
        return Explanation.from_flips(starts)
    flip = along(problem, starts, oracle.affordable(BISECTIONS), flips=True)[0]
    passed = [flip]
    kept_back = BISECTIONS + queries_for_cheapening(problem)
    with suppress(BudgetExceeded):
        for turn in range(1, iterations + 1):
            count = min(int(samples * turn**0.5), oracle.remaining - kept_back)
            if count < 2:
                break
            noise = rng.normal(scale=NOISE * lengths(flip) / d**0.5, size=(int(count), d))
            signs = np.where(oracle.flips(flip + noise), 1.0, -1.0)
            normal = (signs - signs.mean() * (np.ptp(signs) > 0)) @ noise
            flip = _on_semicircle(problem, flip, normal)
            passed.append(flip)
    return answer_from(problem, np.concatenate([passed, cheapened(problem, flip)]))


def _on_semicircle(problem: Problem, flip: Floats, normal: Floats) -> Floats:
    """The flip is its diameter, so that every point on it is nearer."""
    space = problem.space
    radius = lengths(flip)
    across = normal - (normal @ flip) * flip / radius**2
    if not across.any():
        return flip
    across *= radius / lengths(across)
    low, high, best = 0.0, np.pi / 2, flip
    for _ in range(BISECTIONS):
        angle = (low + high) / 2
        point = space.project(np.cos(angle) * (np.cos(angle) * flip + np.sin(angle) * across)[None])
        if problem.oracle.flips(point)[0]:
            low, best = angle, point[0]
        else:
            high = angle
    return best
