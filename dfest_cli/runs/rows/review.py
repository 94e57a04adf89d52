"""Decides whether stored rows may be reused. No fingerprint sees all that a model depends on."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil

import numpy as np

from dfest_cli.core import Goal
from dfest_cli.problems.subject import Subject
from dfest_cli.records.row import RowRecord
from dfest_cli.runs.rows.catalogue import Catalogue
from dfest_cli.runs.rows.recheck import Check, Finding, StoredRow, recheck
from dfest_cli.runs.rows.replay import replay
from dfest_cli.runs.workers import Workers
from dfest_cli.search.guides.chart import Chart
from dfest_cli.stages.case import Survey
from dfest_cli.stages.label import label
from dfest_cli.statuses import FAILED

ROWS_TRIED_FIRST = 4
# One stored row in five is searched again, up to eight.
SHARE_REPLAYED = 0.2
MOST_REPLAYED = 8
SUSPICIONS_NEEDED = 2  # One alone may be luck, unless only one row was searched again.


class NoAnswer(Exception):
    """The model failed where it was asked, which leaves open whether it has changed."""


@dataclass(frozen=True)
class Review:
    """It takes three steps, and ends at the first that settles the matter.

    1. Does the model answer at all? If not, it raises `NoAnswer`.
    2. Does it say the same at each row's stored points (`recheck.py`)?
    3. Does it answer a few rows' searches as it did (`replay.py`)?

    Attributes:
        asked, finished, to_redo: keys, as `runs/runner.py` defines them.
        once_answered: the keys of stored rows that the model has answered, under any settings.
        charts: by key, what the stored rows' surveys found.
    """

    catalogue: Catalogue
    asked: Sequence[str]
    finished: Mapping[str, RowRecord]
    to_redo: Collection[str]
    once_answered: Sequence[str]
    charts: Mapping[str, Chart]
    workers: Workers

    def difference(self) -> str | None:
        """How the model now differs from the one that gave the finished rows, if it does."""
        self._require_an_answer()
        if all(key in self.to_redo for key in self.finished):
            return None
        at_stored_points = self._verdict(self._findings(recheck, self.finished))
        return at_stored_points or self._verdict(self._findings(replay, self._few_to_replay()))

    def _require_an_answer(self) -> None:
        """A few rows show that a service is down, and spare it the calls for all the others."""
        # An asked row may be one that the model never could answer, so others are tried too.
        answerable = [*self.finished, *self.once_answered]
        keys = [*self.asked[:ROWS_TRIED_FIRST], *answerable[:ROWS_TRIED_FIRST]]
        faults: list[str] = []
        for batch, key_of_row in self.catalogue.by_batch(keys).items():
            try_rows = partial(_faults_of, batch.subject)
            faults += batch.on_workers(self.workers, try_rows, list(key_of_row), _fault_of_lost)
        if all(faults):
            raise NoAnswer(min(faults))

    def _few_to_replay(self) -> list[str]:
        """The first that was asked for, and others spread over the labels and the distances."""
        searched = {key: each.result for key, each in self.finished.items() if each.result.trace}

        def by_label_and_sturdiest_first(key: str) -> tuple[str, float]:
            result = searched[key]
            distance = result.nearest.distance if result.nearest else np.inf
            return str(result.label), -distance

        ranked = sorted(searched, key=by_label_and_sturdiest_first)
        count = min(MOST_REPLAYED, ceil(SHARE_REPLAYED * len(ranked)))
        spread = [ranked[place * len(ranked) // count] for place in range(count)]
        first_asked = [key for key in self.asked if key in searched][:1]
        return list(dict.fromkeys([*first_asked, *spread]))

    def _findings(self, check: Check, keys: Collection[str]) -> list[Finding]:
        """In the order of the rows, however the workers finish."""
        findings: list[Finding] = []
        labels = [record.result.label for record in self.finished.values()]
        for batch, key_of_row in self.catalogue.by_batch(keys).items():
            goal = batch.subject.model.goal.among(labels)
            rows = [self._stored_row(row, key, goal) for row, key in key_of_row.items()]
            do = partial(check, batch.subject)
            findings += batch.on_workers(self.workers, do, rows, Finding.failed)
        return sorted(findings, key=lambda finding: self.catalogue[finding.key].position)

    def _stored_row(self, row: int, key: str, goal: Goal) -> StoredRow:
        record = self.finished[key]
        chart = self.charts.get(self.catalogue.chart_key_of(record) or "")
        share = record.result.survey
        return StoredRow(row, record, goal, Survey(chart, share) if chart and share else None)

    def _verdict(self, findings: Sequence[Finding]) -> str | None:
        if differences := [each.difference for each in findings if each.difference]:
            return differences[0]
        suspicions = [each.suspicion for each in findings if each.suspicion]
        if suspicions and len(suspicions) >= min(SUSPICIONS_NEEDED, len(findings)):
            return suspicions[0]
        for finding in findings:
            if finding.fault and finding.key not in self.to_redo:
                raise NoAnswer(finding.fault)
        return None


def _faults_of(subject: Subject, rows: Sequence[int]) -> list[str]:
    """Why the model gives each row no label. It is empty for a row that gets one."""
    cases = [subject.case(row) for row in rows]
    label(cases)
    return [case.facts.reason if case.facts.status == FAILED else "" for case in cases]


def _fault_of_lost(row: int, reason: str) -> str:
    return reason
