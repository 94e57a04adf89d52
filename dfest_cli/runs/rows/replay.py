"""Searches stored rows again, which shows a change anywhere that their searches went."""

from collections.abc import Sequence

import numpy as np

from dfest_cli.cells import plain
from dfest_cli.core.arrays import Floats
from dfest_cli.core.calls import Dialogue
from dfest_cli.core.goal import RangeGoal
from dfest_cli.problems.subject import Subject
from dfest_cli.runs.rows.noise import range_under_noise
from dfest_cli.runs.rows.recheck import Finding, StoredRow, findings_of
from dfest_cli.stages.label import label
from dfest_cli.stages.pipeline import run_stages
from dfest_cli.stages.search import search
from dfest_cli.stages.trace import Call, Trace, checksum
from dfest_cli.statuses import FAILED

SAME_POINTS = 1e-9  # Two calls whose checksums differ by less asked about the same points.
# From this budget up, luck seldom brings a flip within this share of the stored one's distance.
STEADY_BUDGET = 300
FAR_NEARER = 0.5


def replay(subject: Subject, rows: Sequence[StoredRow]) -> list[Finding]:
    replays = [_Replay(subject, stored) for stored in rows]
    run_stages([each.case for each in replays], (label, search))
    return findings_of(rows, [each.finding() for each in replays])


class _Replay:
    """Follows a search call by call, up to the first at which it parts from the stored one."""

    def __init__(self, subject: Subject, stored: StoredRow) -> None:
        self.case = subject.case(stored.row)
        self.case.oracle.goal = stored.goal
        self.case.join(stored.survey)
        self.case.watch = self._compare
        self._stored = stored
        self._trace = stored.record.result.trace or Trace([], None)
        self._n_alike = 0
        self._has_parted = False
        self._answered_otherwise: Floats | None = None

    def finding(self) -> Dialogue[Finding]:
        case = self.case
        key, position = self._stored.record.key, self._stored.record.result.row
        if case.facts.status == FAILED:
            return Finding.failed(self._stored, case.facts.reason)

        if not self._has_its_label():
            # The row lies on a tie, which noise has broken the other way. This is another search.
            return Finding(key)

        if self._answered_otherwise is not None:
            oracle = case.oracle.lend("recheck", outside_budget=True)
            lowest, highest = yield from range_under_noise(oracle, self._answered_otherwise)
            stored_answers = self._trace.calls[self._n_alike].answers
            if not checksum(lowest) <= stored_answers <= checksum(highest):
                return Finding(key, f"it now answers the search around row {position} otherwise")

        # Noise may have led the search to other points, and then only its outcome can be compared.
        before = self._trace.distance or np.inf
        now = case.explanation.distance or np.inf
        if now < FAR_NEARER * before and case.oracle.budget.limit >= STEADY_BUDGET:
            return Finding(key, suspicion=f"row {position} now has a far nearer flip")
        return Finding(key)

    def _has_its_label(self) -> bool:
        is_regression = isinstance(self.case.oracle.goal, RangeGoal)
        return is_regression or plain(self.case.facts.label) == self._stored.record.result.label

    def _compare(self, offsets: Floats, margins: Floats) -> None:
        if self._has_parted or self._n_alike == len(self._trace.calls):
            return
        stored, call = self._trace.calls[self._n_alike], Call.of(offsets, margins)
        noise = self.case.oracle.goal.score_noise * len(offsets)
        if abs(call.points - stored.points) > SAME_POINTS:
            self._has_parted = True
        elif abs(call.answers - stored.answers) > noise:
            self._has_parted = True
            self._answered_otherwise = offsets.copy()
        else:
            self._n_alike += 1
