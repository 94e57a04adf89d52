"""Tries each change of one category on its own, so that audits count these and need not guess."""

from collections.abc import Sequence

import numpy as np

from dfest_cli.core import Space
from dfest_cli.core.arrays import Floats, with_one_value
from dfest_cli.core.calls import Dialogue
from dfest_cli.stages.case import Case, side_by_side

MOST_VALUES = 500  # Of a category with more values than this, only so many are tried.
# One flip settles a category, so most of a wide one's values wait for a second call.
ROUNDS = (slice(0, 20), slice(20, MOST_VALUES))


def swap(cases: Sequence[Case]) -> None:
    side_by_side(_swap, [case for case in cases if case.is_open and case.entrant is None])


def _swap(case: Case) -> Dialogue[None]:
    space = case.space
    # They come on top of the budget, since a count must not depend on it.
    oracle = case.oracle.lend("swap", outside_budget=True)
    values = _other_values(case)
    flips: dict[int, Floats] = {}
    for part in ROUNDS:
        unsettled = {column: each[part] for column, each in values.items() if column not in flips}
        points = _allowed_points(space, unsettled)
        if not len(points):
            continue
        output = yield from oracle.ask_decisions(points)
        flipping = points[oracle.goal.reached(output)]
        for column, point in zip(space.moved(flipping).argmax(axis=1), flipping, strict=True):
            flips.setdefault(int(column), point)

    case.facts.lone_categories = [case.categories[column] for column in sorted(flips)]
    if flips:
        offsets = space.encode(np.array(list(flips.values())))
        within = offsets[case.problem.is_within_radius(offsets)]
        case.explanation = case.explanation.joined_by(within, space.cost)


def _other_values(case: Case) -> dict[int, Floats]:
    """By column, the values that a category may change to, in the order in which to try them."""
    space = case.space
    values = {each.column: each.codes for each in space.swaps if each.column in case.categories}
    for column, codes in values.items():
        if len(codes) > MOST_VALUES:
            values[column] = np.random.default_rng(case.settings.seed).permutation(codes)
    for axis in space.axes:
        if axis.column in case.categories and axis.levels is not None:
            own = space.row[axis.column]
            others = axis.levels[axis.levels != own]
            values[axis.column] = others[np.argsort(np.abs(others - own), kind="stable")]
    return values


def _allowed_points(space: Space, values: dict[int, Floats]) -> Floats:
    """The row with each of these values in turn, wherever that keeps the rules."""
    counts = [len(each) for each in values.values()]
    columns = np.repeat(list(values), counts).astype(np.intp)
    points = with_one_value(space.row, columns, np.concatenate([[], *values.values()]))
    return points[space.permits(points)]
