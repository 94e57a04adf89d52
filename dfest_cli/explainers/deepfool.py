"""DeepFool (Moosavi-Dezfooli and others, 2016), with finite differences in place of a gradient."""

from contextlib import suppress
from typing import Annotated

import numpy as np
from pydantic import Field

from dfest_cli.config.values import Positive
from dfest_cli.core import BudgetExceeded, CannotRun, Explanation, Problem
from dfest_cli.core.arrays import Floats
from dfest_cli.core.steepest import steepest_points
from dfest_cli.explainers.history import History, find_first_flip
from dfest_cli.explainers.peers import MostQueries, sample_count
from dfest_cli.explainers.tuned import tuned

MEMORY = 0.35  # the share of the earlier slopes in the next aim, which damps a zigzag
FIRST_RADIUS = 0.3  # in units
PROBES = 9  # on each line
PATIENCE = 6  # turns without a gain
LEAST_GAIN = 1e-3


def explain(
    problem: Problem,
    rng: np.random.Generator,
    *,
    samples: MostQueries = 8000,
    step: Annotated[Positive | None, Field(description="by default tuned to the score")] = None,
) -> Explanation:
    """Measures the slopes, goes to the nearest point of their plane, and measures again there."""
    if not problem.oracle.has_scores:
        raise CannotRun("it needs scores")
    space = problem.space
    step = step or tuned("deepfool", problem, rng)
    history = History(problem, sample_count(problem, samples, least=space.n_numbers + 2))
    weights = np.zeros(problem.n_features)
    here: Floats = np.zeros(problem.n_features)
    idle = 0
    with suppress(BudgetExceeded):
        while idle < PATIENCE:
            before = history.to_beat
            slopes = _slopes(history, problem, here, step)
            weights = MEMORY * weights + (1 - MEMORY) * slopes
            if weights.any():
                here = _line_search(history, problem, weights)
            if history.to_beat == np.inf and (idle or not weights.any()):
                find_first_flip(history, problem, rng)
                here = history.nearest
            idle = 0 if history.to_beat < before * (1 - LEAST_GAIN) else idle + 1
    return history.answer().noting(step=step)


def _slopes(history: History, problem: Problem, here: Floats, step: float) -> Floats:
    """Those of the numbers, and of each category that costs less than the distance to beat."""
    space, n = problem.space, problem.space.n_numbers
    sizes = np.maximum(step * space.spans, space.least_moves)
    sizes[n:] = space.least_moves[n:]
    # Categories are measured from the row's own values, so that their gains add up.
    base = np.where(np.arange(len(here)) < n, here, 0)
    moves = base + np.where(base + sizes <= space.upper, sizes, -sizes)

    categories = n + np.flatnonzero(sizes[n:] < history.to_beat)
    if n and history.to_beat == np.inf:
        categories = categories[:0]
    n_values = np.bincount(space.free)[space.free[categories]]
    affordable = max(0, history.left - n - 1 - 2 * PROBES)
    measured = np.append(np.arange(n), categories[np.argsort(n_values, kind="stable")][:affordable])

    points, margins = history.ask(
        np.vstack([base, space.with_moves(base, measured, moves[measured])])
    )
    moved = points[1 + np.arange(len(measured)), measured] - points[0, measured]
    slopes = np.zeros(len(here))
    slopes[measured] = (margins[1:] - margins[0]) / np.where(moved, moved, np.inf)
    return slopes


def _line_search(history: History, problem: Problem, weights: Floats) -> Floats:
    """The nearest flip up the plane, by doubling and bisection; or else the last point tried."""
    space = problem.space
    low, high = 0.0, np.inf
    radius = FIRST_RADIUS * space.unit if history.to_beat == np.inf else history.to_beat
    flip = None
    for _ in range(PROBES):
        (point,), (margin,) = history.ask(steepest_points(space, weights, np.array([radius])))
        if margin > 0:
            flip, high = point, radius
        else:
            low = radius
        radius = (low + high) / 2 if high < np.inf else min(2 * radius, problem.max_radius)
    return np.asarray(point if flip is None else flip)
