"""Chance."""

import numpy as np

from dfest_cli.core import Explanation, Problem
from dfest_cli.core.clusters import uniform_clusters


def explain(problem: Problem, rng: np.random.Generator) -> Explanation:
    """Distinct clusters drawn uniformly, with no look at the model."""
    return Explanation(uniform_clusters(problem.top_k, problem.n_features, rng))
