"""Finite differences."""

from typing import Annotated

import numpy as np
from pydantic import Field

from dfest_cli.config.values import Positive
from dfest_cli.core import Explanation, Problem
from dfest_cli.explainers.peers import sample_count
from dfest_cli.explainers.tuned import tuned


def explain(
    problem: Problem,
    rng: np.random.Generator,
    *,
    step: Annotated[Positive | None, Field(description="by default tuned to the score")] = None,
) -> Explanation:
    """The slope of the log-odds along each feature: one step forward, and if wide, one back."""
    space, oracle, d = problem.space, problem.oracle, problem.n_features
    step = step or tuned("gradient", problem, rng)
    steps = np.diag(np.maximum(step * space.spans, space.least_moves))
    rises, falls = space.project(steps), space.project(-steps)
    can_rise = rises.any(axis=1, keepdims=True)
    if step < 0.01 or oracle.remaining < d + 1 + np.count_nonzero(falls):
        rises, falls = rises * can_rise, falls * ~can_rise
    moves = np.concatenate([rises, falls])
    tried = np.flatnonzero(moves.any(axis=1))
    sample_count(problem, len(tried) + 1, least=len(tried) + 1)
    margins = oracle.margins(np.concatenate([np.zeros((1, d)), moves[tried]]))
    gains = np.zeros(2 * d)
    gains[tried] = margins[1:] - margins[0]
    spans = np.diag(rises - falls)
    weights = np.divide(gains[:d] - gains[d:], spans, out=np.zeros(d), where=spans > 0)
    return Explanation.from_weights(weights).noting(step=step)
