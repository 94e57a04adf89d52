"""The search as published."""

from typing import Annotated

import numpy as np
from pydantic import Field

from dfest_cli import figure4
from dfest_cli.config.values import AstarBudget, Positive, Precursors
from dfest_cli.core import CannotRun, Explanation, Problem
from dfest_cli.search.clusters.as_published import informed_search, uniform_search

MOST_CELLS = 1_500_000_000  # bytes of precursors


def explain(
    problem: Problem,
    rng: np.random.Generator,
    *,
    precursors: Annotated[
        Precursors | None, Field(description="random rays; by default the paper's number at this d")
    ] = None,
    astar_budget: Annotated[
        AstarBudget | None, Field(description="solutions; by default the paper's number at this d")
    ] = None,
    step: Annotated[
        Positive | None, Field(description="of the uniform search; by default max_radius / 32")
    ] = None,
) -> Explanation:
    """The paper's uniform search and informed cluster search, as its notebook runs them."""
    problem.oracle.forgo_margins()
    d, oracle = problem.n_features, problem.oracle
    paper_precursors, paper_astar_budget = figure4.budgets(d)
    # A query budget is split between the phases, so that the second one gets to run.
    share = oracle.remaining / 2
    precursors = int(min(precursors or paper_precursors, max(1, share / 4)))
    astar_budget = astar_budget or paper_astar_budget
    if precursors * d > MOST_CELLS:
        raise CannotRun(f"{precursors:,} precursors of {d:,} features need over 1.5 GB")
    step = step or problem.max_radius / 32  # d / 4 on the paper's model

    oracle.enter_phase("uniform")
    starts = oracle.run(uniform_search(d, precursors, step, problem.max_radius, rng), share)
    oracle.enter_phase("cluster")
    solutions = oracle.run(informed_search(starts, astar_budget))
    nearest = solutions[np.argsort(solutions.high, kind="stable")[: problem.top_k]]
    explanation = Explanation.from_flips(nearest.offsets())
    return explanation.noting(precursors=precursors, astar_budget=astar_budget)
