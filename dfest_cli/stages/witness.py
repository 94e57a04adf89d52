"""Notes what the model says at a few points that do not flip, for a resume to ask again."""

from collections.abc import Sequence

import numpy as np

from dfest_cli import statuses
from dfest_cli.core import Problem
from dfest_cli.core.arrays import Floats
from dfest_cli.core.calls import Dialogue
from dfest_cli.stages.case import Case, side_by_side

SHORT_OF_FLIP = np.array([0.998, 0.99, 0.95, 0.8])  # These are shares of the way to it.
ROWS_WITHOUT_FLIP = 16
_SEARCHED = (statuses.OK, statuses.NONE_FOUND, statuses.NONE_EXISTS)


def witness(cases: Sequence[Case]) -> None:
    searched = [case for case in cases if case.facts.status in _SEARCHED]
    side_by_side(_witness, [case for case in searched if case.entrant is None])


def witness_points(problem: Problem, nearest: Floats) -> Floats:
    """Points just short of the (1, d) nearest flip, or if it is (0, d), toward some data rows."""
    if len(nearest):
        offsets = nearest * SHORT_OF_FLIP[:, None]
    else:
        offsets = problem.background[:ROWS_WITHOUT_FLIP]
    return problem.space.decode(problem.space.project(offsets))


def _witness(case: Case) -> Dialogue[None]:
    oracle = case.oracle
    points = witness_points(case.problem, case.explanation.pool.nearest().offsets)
    n_affordable = int(min(len(points), oracle.budget.left))
    output = yield from oracle.ask_decisions(points[:n_affordable])
    case.facts.witnesses = oracle.goal.labels(output).tolist()
