"""A whole explainer: shoot random rays, and bisect those that flip."""

import numpy as np

from dfest_cli.core import Explanation, Problem, directions

BISECTIONS = 12


def explain(problem: Problem, rng: np.random.Generator, *, rays: int = 200) -> Explanation:
    problem.oracle.forgo_margins()
    count = problem.oracle.affordable(rays * (1 + BISECTIONS)) // (1 + BISECTIONS)
    clusters = rng.integers(-1, 2, (count, problem.n_features), dtype=np.int8)
    far = directions(clusters) * problem.max_radius
    far = far[problem.oracle.flips(far)]
    near = np.zeros_like(far)
    for _ in range(BISECTIONS):
        middle = (near + far) / 2
        flipped = problem.oracle.flips(middle)[:, None]
        near, far = np.where(flipped, near, middle), np.where(flipped, middle, far)
    return Explanation.from_flips(far)
