"""Asks the model again about the points that stored rows record."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from dfest_cli.cells import plain
from dfest_cli.core.calls import Dialogue, ModelFailed, answer_together
from dfest_cli.core.goal import Goal, RangeGoal
from dfest_cli.problems.subject import Subject
from dfest_cli.records.row import RowRecord
from dfest_cli.runs.rows.noise import range_under_noise
from dfest_cli.stages.case import Survey
from dfest_cli.stages.witness import witness_points


class StoredRow(NamedTuple):
    """`goal` is the subject's own, which allows for the noise that all stored labels suggest."""

    row: int  # Its number in its batch.
    record: RowRecord
    goal: Goal
    survey: Survey | None


class Finding(NamedTuple):
    """What a check of one stored row gave. With all of its texts empty, nothing has changed.

    Attributes:
        difference: how the model's answers now differ.
        suspicion: a sign of change that luck could also give.
        fault: why the model gave no answer.
    """

    key: str
    difference: str = ""
    suspicion: str = ""
    fault: str = ""

    @classmethod
    def failed(cls, stored: StoredRow, reason: str) -> "Finding":
        return cls(stored.record.key, fault=f"on row {stored.record.result.row}, {reason}")


Check = Callable[[Subject, Sequence[StoredRow]], list[Finding]]


def recheck(subject: Subject, rows: Sequence[StoredRow]) -> list[Finding]:
    """Compares the model's answers at each row, at its flips and at its witnesses."""
    return findings_of(rows, [_recheck(subject, stored) for stored in rows])


def findings_of(rows: Sequence[StoredRow], checks: Sequence[Dialogue[Finding]]) -> list[Finding]:
    """Runs a check for each row in shared calls. One that the model fails gives that fault."""

    def guarded(stored: StoredRow, check: Dialogue[Finding]) -> Dialogue[Finding]:
        try:
            return (yield from check)
        except ModelFailed as failure:
            return Finding.failed(stored, str(failure))

    return answer_together([guarded(*pair) for pair in zip(rows, checks, strict=True)])


def _recheck(subject: Subject, stored: StoredRow) -> Dialogue[Finding]:
    key, result = stored.record.key, stored.record.result
    problem = subject.problem(stored.row)
    space = problem.space
    flips = [subject.schema.point_after(stored.row, flip.changes) for flip in result.flips]
    points = np.array([space.row, *flips])
    nearest = space.encode(points[1:2])
    points = np.concatenate([points, witness_points(problem, nearest)[: len(result.witnesses)]])

    oracle = problem.oracle.lend("recheck", outside_budget=True)
    output = yield from oracle.ask_decisions(points)
    oracle.goal = stored.goal.around(output)
    before = [result.label, *(flip.label for flip in result.flips), *result.witnesses]
    now = [plain(label) for label in oracle.goal.labels(output).tolist()]
    is_same = oracle.goal.same(np.array(before, dtype=object), np.array(now, dtype=object))
    differing = np.flatnonzero(~is_same)

    # Flips lie close to the boundary, where the least noise changes a class.
    if len(differing) and not isinstance(oracle.goal, RangeGoal):
        lowest, highest = yield from range_under_noise(oracle, space.encode(points[differing]))
        differing = differing[(lowest > 0) | (highest < 0)]
    if not len(differing):
        return Finding(key)
    at = differing[0]
    return Finding(key, f"at or near row {result.row} it said {before[at]}, and now says {now[at]}")
