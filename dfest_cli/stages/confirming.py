"""No flip is reported or scored until the model has been asked again about exactly that point."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dfest_cli.core import Oracle, Space
from dfest_cli.core.arrays import Floats, with_one_value
from dfest_cli.core.calls import Dialogue

MOST_ROUNDS = 5  # Each round is one call to the model.
TIMES_ASKED = 2


@dataclass
class Candidate:
    """A flip that is to be confirmed.

    Attributes:
        versions: points for it, the best first. Where one does not hold, the next is tried.
        must_be_minimal: whether undoing any one change must lose the flip. Where it does not,
            that simpler flip takes its place.
    """

    versions: list[Floats]
    must_be_minimal: bool = False
    holds: bool = False
    label: Any = None

    @property
    def point(self) -> Floats:
        return self.versions[0]


def confirm(oracle: Oracle, candidates: Sequence[Candidate]) -> Dialogue[None]:
    """Sets each candidate's `holds` and `label`. One that the budget cannot check fails."""
    waiting = list(candidates)
    for _ in range(MOST_ROUNDS):
        checks = _affordable_checks(oracle, waiting)
        if not checks:
            return
        points = np.concatenate(checks)
        output = yield from oracle.ask_decisions(points)
        flipped = oracle.goal.reached(output) & oracle.space.moved(points).any(axis=1)
        labels = oracle.goal.labels(output)

        waiting = waiting[: len(checks)]
        start = 0
        for candidate, asked in zip(waiting, checks, strict=True):
            _judge(candidate, asked, flipped[start : start + len(asked)].tolist(), labels[start])
            start += len(asked)
        waiting = [each for each in waiting if each.versions and not each.holds]


def _affordable_checks(oracle: Oracle, waiting: Sequence[Candidate]) -> list[Floats]:
    """The points to ask about for each candidate in turn, as far as the budget goes."""
    checks = []
    left = oracle.budget.left
    for candidate in waiting:
        points = np.tile(candidate.point, (TIMES_ASKED, 1))
        if candidate.must_be_minimal:
            points = np.concatenate(
                [points, _with_one_change_undone(oracle.space, candidate.point)]
            )
        left -= len(points)
        if left < 0:
            break
        checks.append(points)
    return checks


def _with_one_change_undone(space: Space, point: Floats) -> Floats:
    columns = np.flatnonzero(space.moved(point))
    undone = with_one_value(point, columns, space.row[columns])
    # A change that a rule demands is needed, whatever the model would say without it.
    return undone[space.permits(undone)]


def _judge(candidate: Candidate, asked: Floats, flipped: list[bool], label: Any) -> None:
    if any(flipped[TIMES_ASKED:]):
        simpler = flipped.index(True, TIMES_ASKED)
        candidate.versions = [asked[simpler]]
    elif all(flipped[:TIMES_ASKED]):
        candidate.holds = True
        candidate.label = label
    else:
        candidate.versions = candidate.versions[1:]
