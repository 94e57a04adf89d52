"""Whether the model still says what a stored row records. No fingerprint sees all of a model."""

from collections.abc import Sequence

import numpy as np

from dfest_cli.cells import plain
from dfest_cli.core.steps import Asking, ModelFailed, drive, together
from dfest_cli.problems.subject import Subject
from dfest_cli.results import RowResult
from dfest_cli.runs.rows.batch import Batch
from dfest_cli.runs.rows.row import witnesses
from dfest_cli.runs.storage.journal import Record


def differences(batch: Batch, stored: Sequence[tuple[int, Record]]) -> list[str]:
    """For each row of the batch with its record, how the answers now differ, if they do."""
    checks = (_difference(batch.subject, *each) for each in stored)
    return drive(together(*checks), batch.subject.output)


def _difference(subject: Subject, row: int, record: Record) -> Asking[str]:
    problem, goal, result = (
        subject.problem(row)[0],
        subject.caller.goal,
        RowResult.from_record(record),
    )
    flips = [each for each in (result.nearest, *result.simplest, *result.interactions) if each]
    points = np.array([subject.schema.changed(row, c) for c in ((), *(f.changes for f in flips))])
    beside = witnesses(problem, problem.space.encode(points[1:2]))[: len(result.witnesses)]
    try:
        output = yield np.concatenate([points, beside])
    except ModelFailed as failure:
        return f"on row {result.row} it now fails: {failure}"
    was = np.array([result.label, *(flip.label for flip in flips), *result.witnesses], dtype=object)
    now = np.array(list(map(plain, goal.labels(output).tolist())), dtype=object)
    for at in np.flatnonzero(~goal.same(was, now))[:1]:
        return f"at or near row {result.row} it said {was[at]}, and now says {now[at]}"
    return ""
