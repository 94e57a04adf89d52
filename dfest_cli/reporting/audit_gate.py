"""The gate for a model's CI: two runs of `explain`, row by row."""

from collections.abc import Sequence

from dfest_cli.records.manifest import Selection
from dfest_cli.reporting.comparison import compare_segments, fragility_table
from dfest_cli.reporting.table import Table
from dfest_cli.reporting.verdict import Verdict
from dfest_cli.results.outcome import Outcome
from dfest_cli.results.row import RowResult
from dfest_cli.statuses import FAULTS


def judge(
    new: Sequence[RowResult], old: Sequence[RowResult], selection: Selection, tolerance: float
) -> tuple[Table, list[str]]:
    """The table, and what fails. The segments and `within` are those of the selection."""
    before = [Outcome.of(result) for result in old]
    after = [Outcome.of(result) for result in new]
    segments = compare_segments(before, after, selection.by, selection.within)
    faults = [
        f"more rows are fragile in {segment.name}"
        for segment in segments
        if segment.verdict(tolerance) is Verdict.WORSE
    ]
    if n_failed := sum(result.status in FAULTS for result in new):
        faults.append(f"{n_failed:,} rows failed or were unstable")
    return fragility_table(segments, selection.within, tolerance), faults
