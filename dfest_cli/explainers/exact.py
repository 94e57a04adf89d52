"""The truth itself, as a line in the tables."""

from dataclasses import replace

import numpy as np

from dfest_cli.core import CannotRun, Explanation, Problem, directions
from dfest_cli.explainers.insight import OpenProblem


def explain(problem: Problem, rng: np.random.Generator) -> Explanation:
    """The closed form or the exact solver. It sees inside the model, so it is no rival."""
    if not isinstance(problem, OpenProblem) or not problem.nearest:
        raise CannotRun("the exact solver cannot read this model")
    truth = problem.truth
    on_rays = directions(truth.clusters[: truth.k]) * truth.distances[: truth.k, None] * (1 + 1e-12)
    answer = Explanation.from_search(on_rays, problem.nearest.offsets, problem.space.cost)
    return replace(answer, lower_bound=problem.nearest.lower_bound, stopped=problem.nearest.stopped)
