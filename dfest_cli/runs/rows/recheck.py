"""The questions by which the model shows whether it is still the one that a stored row met."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dfest_cli.cells import plain
from dfest_cli.core import Oracle
from dfest_cli.core.arrays import Floats, lengths
from dfest_cli.core.calls import Dialogue, ModelFailed, answer_together
from dfest_cli.core.goal import TINY, RangeGoal
from dfest_cli.problems.subject import Subject
from dfest_cli.records.row import RowRecord
from dfest_cli.stages.case import Case
from dfest_cli.stages.label import label
from dfest_cli.stages.pipeline import run_stages
from dfest_cli.stages.search import search
from dfest_cli.stages.trace import Call, Trace, checksum, leanings
from dfest_cli.stages.witness import witness_points
from dfest_cli.statuses import FAILED

NUDGE = 1e-5  # Noise in a score may move the boundary about this far, as an offset.
REPEATS = 3  # Noise that is drawn anew for each query shows in repeats.
SAME_POINTS = 1e-9  # Two calls whose checksums differ by less asked about the same points.
FAR_NEARER = 0.5  # A search that noise has led astray seldom finds a flip at this share by luck.


class StoredRow(NamedTuple):
    row: int  # Its number among the subject's rows.
    record: RowRecord


class Finding(NamedTuple):
    """How the model's answers for a stored row now differ, or why it gave none; or neither."""

    key: str
    difference: str = ""
    fault: str = ""

    @classmethod
    def failed(cls, stored: StoredRow, reason: str) -> "Finding":
        return cls(stored.record.key, fault=f"on row {stored.record.result.row}, {reason}")


Check = Callable[[Subject, Sequence[StoredRow]], list[Finding]]


def faults_of(subject: Subject, rows: Sequence[int]) -> list[str]:
    """Why the model gives each row no label; empty where it gives one."""
    cases = [subject.case(row) for row in rows]
    label(cases)
    return [case.facts.reason if case.facts.status == FAILED else "" for case in cases]


def lost_fault(row: int, reason: str) -> str:
    return reason


def stored_points(subject: Subject, rows: Sequence[StoredRow]) -> list[Finding]:
    """Asks again about each row, its flips and its witnesses."""
    return answer_together([_finding(each, _at_stored_points(subject, each)) for each in rows])


def search_again(subject: Subject, rows: Sequence[StoredRow]) -> list[Finding]:
    """Repeats each row's search, which shows a change that lies anywhere the search went."""
    replays = []
    for stored in rows:
        replay = _Replay(stored.record.result.trace or Trace([], None), subject.case(stored.row))
        replay.case.watch = replay.compare
        replays.append(replay)
    run_stages([replay.case for replay in replays], (label, search))

    findings = []
    for stored, replay in zip(rows, replays, strict=True):
        findings.append(_finding(stored, replay.difference(stored.record.result.row)))
    return answer_together(findings)


def _finding(stored: StoredRow, difference: Dialogue[str]) -> Dialogue[Finding]:
    try:
        return Finding(stored.record.key, (yield from difference))
    except ModelFailed as failure:
        return Finding.failed(stored, str(failure))


def _at_stored_points(subject: Subject, stored: StoredRow) -> Dialogue[str]:
    result = stored.record.result
    problem = subject.problem(stored.row)
    space, oracle = problem.space, problem.oracle.lend("recheck", on_top=True)
    flips = [subject.schema.point_after(stored.row, flip.changes) for flip in result.flips]
    points = np.array([space.row, *flips])
    witnesses = witness_points(problem, space.encode(points[1:2]))[: len(result.witnesses)]
    points = np.concatenate([points, witnesses])

    output = yield from oracle.ask_decisions(points)
    oracle.goal = goal = oracle.goal.around(output)
    before = [result.label, *(flip.label for flip in result.flips), *result.witnesses]
    now = [plain(each) for each in goal.labels(output).tolist()]
    differing = np.flatnonzero(~goal.same(np.array(before, object), np.array(now, object)))

    # Flips lie close to the boundary, where the least noise changes a class.
    if len(differing) and not isinstance(goal, RangeGoal):
        lowest, highest = yield from _under_noise(oracle, space.encode(points[differing]))
        differing = differing[(lowest > 0) | (highest < 0)]
    if not len(differing):
        return ""
    first = differing[0]
    return f"at or near row {result.row} it said {before[first]}, and now says {now[first]}"


@dataclass
class _Replay:
    """Follows a search call by call, up to the first at which it parts from the stored one."""

    trace: Trace
    case: Case
    n_alike: int = 0
    has_parted: bool = False
    suspects: Floats | None = None  # The offsets of that call, if only its answers were others.

    def compare(self, offsets: Floats, margins: Floats) -> None:
        if self.has_parted or self.n_alike == len(self.trace.calls):
            return
        stored, call = self.trace.calls[self.n_alike], Call.of(offsets, margins)
        if abs(call.points - stored.points) > SAME_POINTS:
            self.has_parted = True
        elif abs(call.answers - stored.answers) > self.case.oracle.goal.score_noise * len(offsets):
            self.has_parted = True
            self.suspects = offsets.copy()
        else:
            self.n_alike += 1

    def difference(self, position: int) -> Dialogue[str]:
        case = self.case
        if case.facts.status == FAILED:
            raise ModelFailed(case.facts.reason)
        if self.suspects is not None:
            oracle = case.oracle.lend("recheck", on_top=True)
            lowest, highest = yield from _under_noise(oracle, self.suspects)
            if not checksum(lowest) <= self.trace.calls[self.n_alike].answers <= checksum(highest):
                return f"it answers the search around row {position} otherwise than before"

        # Noise has led the search to other points, so only its outcome is left to compare.
        before, now = self.trace.distance or np.inf, case.explanation.distance or np.inf
        if now < FAR_NEARER * before:
            return f"row {position} now has a far nearer flip"
        return ""


def _under_noise(oracle: Oracle, offsets: Floats) -> Dialogue[tuple[Floats, Floats]]:
    """The lowest and the highest leaning that each offset could have if only noise had changed."""
    versions = [offsets]
    if not (oracle.has_scores and oracle.labels_follow_scores):
        # A label does not say how close it came to changing, but the labels beside it do.
        direction = np.where(oracle.space.discrete, 0, offsets)
        nudge = NUDGE * direction / (lengths(direction)[:, None] + TINY)
        versions += [oracle.space.project(offsets + nudge), oracle.space.project(offsets - nudge)]
        versions *= REPEATS
    margins = yield from oracle.ask_margins(np.concatenate(versions))
    answers = leanings(margins).reshape(len(versions), -1)
    noise = 2 * oracle.goal.score_noise
    return answers.min(axis=0) - noise, answers.max(axis=0) + noise
