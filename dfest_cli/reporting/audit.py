"""The whole selection of rows, and its baseline: all that tables, figures and sentences draw on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from dfest_cli.config.scales import small_change
from dfest_cli.features.description import Description
from dfest_cli.records.manifest import Selection
from dfest_cli.reporting.audit_gate import Judgement
from dfest_cli.reporting.comparison import SegmentChange, compare_segments
from dfest_cli.reporting.differences import Difference, differences
from dfest_cli.results.findings import Findings, Scope
from dfest_cli.results.outcome import Outcome
from dfest_cli.results.row import RowResult
from dfest_cli.results.segments import categories_frame, segments_frame

ROWS_IN_FULL = 3  # More rows than this are summed up as a batch.


@dataclass(frozen=True, eq=False)
class Audit:
    """`selection` is None for a run that did not record one. Then there are no segments."""

    results: Sequence[RowResult]
    selection: Selection | None
    features: Sequence[Description]
    is_regression: bool

    @property
    def is_batch(self) -> bool:
        return len(self.results) > ROWS_IN_FULL

    @property
    def within(self) -> float:
        return self.findings.scope.within

    @cached_property
    def findings(self) -> Findings:
        if self.selection:
            return self.selection.findings(self.results)
        return Findings(
            list(map(Outcome.of, self.results)), Scope("", small_change(None), {}, None)
        )

    @cached_property
    def segments(self) -> pd.DataFrame:
        return segments_frame(self.findings)

    @cached_property
    def categories(self) -> pd.DataFrame:
        return categories_frame(self.findings)

    @cached_property
    def judgement(self) -> Judgement | None:
        """What `dfest check` says with its usual tolerances, if there is a baseline."""
        old = self.selection.baseline_findings() if self.selection else None
        if self.selection is None or old is None:
            return None
        return Judgement(self.findings, old, self.is_regression, self.selection.has_target)

    @cached_property
    def segment_changes(self) -> list[SegmentChange]:
        """On this run's own terms. Those are the baseline's, unless others were asked for."""
        if self.judgement is None:
            return []
        old, new = self.judgement.old, self.findings
        return compare_segments(old.outcomes, new.outcomes, new.scope)

    @property
    def has_terms_of_its_own(self) -> bool:
        if self.judgement is None:
            return False
        old, own = self.judgement.old.scope, self.findings.scope
        return (own.within, own.by) != (old.within, old.by)

    @cached_property
    def differences(self) -> list[Difference]:
        if self.judgement is None:
            return []
        return differences(self.judgement.old.outcomes, self.results, self.is_regression)

    def frames(self) -> dict[str, pd.DataFrame]:
        """By the name of the CSV file that holds each."""
        frames = {"segments.csv": self.segments}
        if len(self.categories):
            frames["categories.csv"] = self.categories
        if self.judgement:
            frames["comparison.csv"] = pd.DataFrame(self.segment_changes)
            frames["differences.csv"] = pd.DataFrame(self.differences, columns=Difference._fields)
        return frames
