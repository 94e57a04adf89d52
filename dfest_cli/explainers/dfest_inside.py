"""The default search, as `dfest explain` runs it on a model that it can read."""

import numpy as np

from dfest_cli.core import CannotRun, Explanation, Problem
from dfest_cli.core.inside import Unreadable
from dfest_cli.explainers.insight import InsideProblem
from dfest_cli.search.guides.reading import can_guide
from dfest_cli.stages.teams import Seeker, seek_alone


def explain(problem: Problem, rng: np.random.Generator) -> Explanation:
    """`dfest`, guided by the model's own trees or weights. It sees inside, so it is no rival."""
    if not isinstance(problem, InsideProblem) or problem.task != "nearest":
        raise CannotRun("it seeks the nearest flip under a real model")
    if not problem.oracle.has_scores:
        raise CannotRun("it needs scores")
    try:
        inside = problem.read_inside()
    except Unreadable:
        raise CannotRun("it cannot read this model") from None
    if not can_guide(inside):
        raise CannotRun("it cannot follow this model's steps or scores")
    return seek_alone(Seeker(problem, inside=inside), rng)
