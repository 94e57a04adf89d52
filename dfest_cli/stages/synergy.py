"""Measures each flip's synergy: the share of its effect that its changes have only together."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from dfest_cli.core import Goal, Space
from dfest_cli.core.arrays import Floats, Output, with_one_value
from dfest_cli.core.calls import Dialogue, ModelFailed
from dfest_cli.core.flips import FlipPool
from dfest_cli.stages.case import Case, side_by_side
from dfest_cli.statuses import OK

DECIMALS = 3  # Scores in float32 leave noise below that.


class _Weighing(NamedTuple):
    """A flip's label, and the places of its points among those asked. The row is in place 0."""

    label: Any
    whole: int
    single_changes: list[int]


def synergy(cases: Sequence[Case]) -> None:
    flipped = [case for case in cases if case.facts.status == OK and case.entrant is None]
    side_by_side(_measure, [case for case in flipped if case.oracle.has_scores])


def _measure(case: Case) -> Dialogue[None]:
    """A flip whose synergy cannot be had stands without it."""
    points, weighings = _plan(case)
    by_point: dict[bytes, float] = {}
    if weighings:
        with suppress(ModelFailed):
            scores = yield from case.oracle.ask_scores(points)
            for key, weighing in weighings.items():
                by_point[key] = _synergy(case.oracle.goal, scores, weighing)

    def weighed(pool: FlipPool) -> FlipPool:
        synergies = np.array([by_point.get(point.tobytes(), np.nan) for point in pool.points])
        synergies[Space.changes(pool.offsets) == 1] = 0
        return replace(pool, synergies=synergies)

    case.explanation = replace(case.explanation, pool=weighed(case.explanation.pool))
    if case.options:
        case.options = weighed(case.options)


def _plan(case: Case) -> tuple[Floats, dict[bytes, _Weighing]]:
    """The distinct points to ask about, for as many flips as the budget and the rules allow."""
    space, pool = case.space, case.explanation.pool
    asked = {space.row.tobytes(): space.row}
    flips = {}
    lists = [pool.nearest(), pool.simplest(case.settings.max_changes), pool.interactions()]
    for shown in [*lists, case.options] if case.options else lists:
        for point, label in zip(shown.points, shown.labels, strict=True):
            singles = _single_changes(space, point)
            with_these = asked | {each.tobytes(): each for each in (point, *singles)}
            is_affordable = len(with_these) <= case.oracle.budget.left
            if len(singles) > 1 and is_affordable and space.permits(singles).all():
                asked = with_these
                flips[point.tobytes()] = label, singles

    place = {key: number for number, key in enumerate(asked)}
    weighings = {
        key: _Weighing(label, place[key], [place[each.tobytes()] for each in singles])
        for key, (label, singles) in flips.items()
    }
    return np.array(list(asked.values())), weighings


def _single_changes(space: Space, point: Floats) -> Floats:
    """For each of the point's changes, the row with that change alone."""
    columns = np.flatnonzero(space.moved(point))
    return with_one_value(space.row, columns, point[columns])


def _synergy(goal: Goal, scores: Output, weighing: _Weighing) -> float:
    """NaN where a probability is exactly 0 or 1, or the changes have no joint effect."""
    lead = goal.lead(scores, weighing.label)
    with np.errstate(all="ignore"):
        effects = lead - lead[0]
        joint = effects[weighing.whole]
        share = float(1 - effects[weighing.single_changes].sum() / joint)
    if not np.isfinite([share, joint]).all():
        return np.nan
    return round(share, DECIMALS) + 0.0  # Adding 0 turns -0 into 0.
