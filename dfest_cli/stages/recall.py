"""Tries a baseline's flips on the new model, so that a weaker search cannot pass for sturdiness."""

from collections.abc import Sequence

import numpy as np

from dfest_cli.cells import plain
from dfest_cli.core.calls import Dialogue
from dfest_cli.core.goal import RangeGoal
from dfest_cli.core.labels import is_same_class
from dfest_cli.stages.case import Case, side_by_side


def recall(cases: Sequence[Case]) -> None:
    side_by_side(_recall, [case for case in cases if case.is_open])


def _recall(case: Case) -> Dialogue[None]:
    earlier, space, goal = case.earlier, case.space, case.oracle.goal
    if earlier is None:
        return
    # They come on top of the budget, so that the search has just what the baseline's had.
    oracle = case.oracle.lend("recall", outside_budget=True)
    output = yield from oracle.ask_decisions(earlier.points)
    reached = goal.reached(output)
    if isinstance(goal, RangeGoal):
        case.facts.advice_holds = bool(reached[0])
    else:
        case.facts.advice_holds = is_same_class(plain(goal.labels(output)[0]), earlier.label)

    offsets = space.encode(earlier.points)
    allowed = space.project(offsets)
    is_allowed = np.isclose(allowed, offsets).all(axis=1)
    still_flips = reached & is_allowed & offsets.any(axis=1)
    case.explanation = case.explanation.joined_by(allowed[still_flips], space.cost)
