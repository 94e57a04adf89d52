"""The default search, as `dfest explain` runs it on one row of a large batch."""

from typing import Annotated

import numpy as np
from pydantic import Field

from dfest_cli.config.values import Whole
from dfest_cli.core import CannotRun, Explanation, Problem
from dfest_cli.explainers.insight import SharedProblem
from dfest_cli.stages.teams import Seeker, seek_alone


def explain(
    problem: Problem,
    rng: np.random.Generator,
    *,
    rows: Annotated[Whole, Field(ge=1, description="that share the survey's cost")] = 1000,
) -> Explanation:
    """`dfest`, after a survey of the model that many rows share. So it is no rival."""
    if not isinstance(problem, SharedProblem) or problem.task != "nearest":
        raise CannotRun("it seeks the nearest flip of a table's row")
    if not problem.oracle.has_scores:
        raise CannotRun("it needs scores")
    problem.oracle.pay(problem.chart.share_of_one(rows))
    return seek_alone(Seeker(problem, chart=problem.chart), rng)
