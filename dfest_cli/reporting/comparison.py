"""Two models on the same rows: what changed, and whether the new one is more fragile."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import bdtr

from dfest_cli.cells import display_label
from dfest_cli.reporting.table import Table, percent
from dfest_cli.reporting.verdict import Verdict
from dfest_cli.results.outcome import Outcome
from dfest_cli.results.row import RowResult
from dfest_cli.results.segments import ALL, Segmentations, combinations, groups

TOLERANCE = 0.02  # The fragile share may rise by this much.
# A segment can fail only if it has so many rows, and a sign test on them is so significant.
LEAST_ROWS = 30
SIGNIFICANCE = 0.05
ROUNDING = 1e-12
MOST_LINES = 8


class SegmentChange(NamedTuple):
    """A line of comparison.csv. It covers the segment's rows that count in both runs."""

    by: Any
    segment: str
    rows: int
    fragile_before: float
    fragile_after: float
    change: float
    became_fragile: int
    became_sturdy: int

    @property
    def name(self) -> str:
        return segment_name(self.by, self.segment)

    def verdict(self, tolerance: float) -> Verdict:
        if self.change > tolerance + ROUNDING:
            return Verdict.WORSE if self._is_more_than_chance else Verdict.TOO_FEW_ROWS
        return Verdict.BETTER if self.change < -tolerance else Verdict.WITHIN_TOLERANCE

    @property
    def _is_more_than_chance(self) -> bool:
        """A rise over all the rows is taken as it is."""
        if (self.by, self.segment) == ALL:
            return True
        chance = bdtr(self.became_sturdy, self.became_fragile + self.became_sturdy, 0.5)
        return bool(self.rows >= LEAST_ROWS and chance < SIGNIFICANCE)


def compare_segments(
    old: Sequence[Outcome], new: Sequence[Outcome], by: Segmentations, within: float
) -> list[SegmentChange]:
    changes = []
    for column, name, members in groups(len(new), by):
        rows = [row for row in members if old[row].counts and new[row].counts]
        before = {row for row in rows if old[row].is_fragile(within)}
        after = {row for row in rows if new[row].is_fragile(within)}
        total = len(rows) or np.nan
        change = SegmentChange(
            column,
            name,
            len(rows),
            fragile_before=len(before) / total,
            fragile_after=len(after) / total,
            change=(len(after) - len(before)) / total,
            became_fragile=len(after - before),
            became_sturdy=len(before - after),
        )
        changes.append(change)
    return changes


def fragility_table(
    segments: Sequence[SegmentChange], within: float, tolerance: float = TOLERANCE
) -> Table:
    rows = [
        [
            segment.name,
            f"{segment.rows:,}",
            percent(segment.fragile_before),
            percent(segment.fragile_after),
            f"{100 * segment.change:+.1f}" if segment.rows else "",
            segment.verdict(tolerance).value,
        ]
        for segment in segments
    ]
    note = f"Rows with a flip within {within:g}. The tolerance is {100 * tolerance:g} points."
    header = ["segment", "rows", "before", "after", "points", "verdict"]
    return Table("Fragile rows, against the baseline", header, rows, note)


def segment_name(column: Any, segment: str) -> str:
    return segment if column == ALL[0] else f"{column}: {segment}"


def changed_decisions(
    old: Sequence[Outcome], new: Sequence[Outcome], is_regression: bool
) -> Counter[tuple[str, str]]:
    pairs = [
        (a.label, b.label) for a, b in zip(old, new, strict=True) if None not in (a.label, b.label)
    ]
    if is_regression:  # the decision is whether the value is in the target range
        words = {True: "outside the range", False: "in the range"}
        pairs = [(words[a.counts], words[b.counts]) for a, b in zip(old, new, strict=True)]
    return Counter((display_label(a), display_label(b)) for a, b in pairs if a != b)


def decisions_table(changed: Counter[tuple[str, str]], n_rows: int) -> Table:
    rows = [[*pair, f"{count:,}", percent(count / n_rows)] for pair, count in changed.most_common()]
    return Table("Decisions that changed", ["before", "after", "rows", "share"], rows)


def advice_held(results: Sequence[RowResult]) -> tuple[int, int]:
    """Of the old simplest flips that could be tried, how many still give the same outcome."""
    tried = [each.advice_holds for each in results if each.advice_holds is not None]
    return sum(tried), len(tried)


def turnover_table(old: Sequence[Outcome], new: Sequence[Outcome], within: float) -> Table:
    was, now = (Counter(map(", ".join, combinations(each, within))) for each in (old, new))
    moved = sorted(
        (name for name in was | now if was[name] != now[name]), key=lambda n: (was[n] - now[n], n)
    )
    shown = dict.fromkeys([*moved[:MOST_LINES], *moved[-MOST_LINES:]])
    rows = []
    for name in shown:
        remark = "came" if not was[name] else "went" if not now[name] else ""
        rows.append([name, f"{was[name]:,}", f"{now[name]:,}", remark])
    note = "Rows by their simplest flip; the largest rises and falls."
    return Table(
        "Combinations that came and went", ["combination", "before", "after", ""], rows, note
    )
