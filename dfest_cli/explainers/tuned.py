"""The peers' best scales, by what the model shows of itself. `make tuning` prints the evidence.

A tiny scale reads a smooth score's slope exactly, and sees nothing on trees or in labels. Each
peer therefore spends a few queries on finding out which it faces.
"""

import numpy as np

from dfest_cli.core import Problem
from dfest_cli.core.arrays import lengths

PROBES = 3
# By peer and signal: a length; or, if negative, a multiple of the scale at which a third flip.
BEST = {
    "gradient": {"smooth": 1e-6, "mixed": 0.15, "steps": 0.3, "labels": 1.0},
    "deepfool": {"smooth": 0.01, "mixed": 0.6, "steps": 0.3},
    "lime": {"smooth": 1e-4, "mixed": -0.5, "steps": -0.5, "labels": -1.0},
    "shap": {"smooth": 1e-4, "mixed": -1.5, "steps": -1.0, "labels": -1.5},
}


def signal(problem: Problem, rng: np.random.Generator) -> str:
    """`mixed` is a smooth score over features of which some move only in steps."""
    oracle, d = problem.oracle, problem.n_features
    if not oracle.has_scores:
        return "labels"
    if oracle.remaining < 4 * PROBES:
        return "steps"
    nudges = rng.normal(size=(PROBES, d)) * np.arange(PROBES)[:, None]
    nudges *= 1e-6 * problem.space.unit / lengths(nudges).max()
    if not problem.space.discrete.all() and np.ptp(oracle.scores(nudges)):
        return "mixed" if problem.space.discrete.any() else "smooth"
    return "steps"


def tuned(peer: str, problem: Problem, rng: np.random.Generator) -> float:
    return BEST[peer][signal(problem, rng)]
