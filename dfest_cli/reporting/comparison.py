"""Two models on the same rows: how their decisions and their fragile shares differ."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import bdtr

from dfest_cli.core.labels import is_same_class
from dfest_cli.reporting.verdict import Verdict
from dfest_cli.results.findings import Scope
from dfest_cli.results.outcome import Outcome
from dfest_cli.results.segments import ALL, groups

# A segment is better or worse only if it has so many rows, and a sign test is so significant.
LEAST_ROWS = 30
SIGNIFICANCE = 0.05
ROUNDING = 1e-12
_IN_RANGE = {True: "in the range", False: "outside the range"}


class SegmentChange(NamedTuple):
    """A line of comparison.csv. Its shares are of all the segment's rows that did not fail."""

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
        verdict = verdict_on(self.change, tolerance)
        if verdict in (Verdict.WORSE, Verdict.BETTER) and not self._is_more_than_chance:
            return Verdict.TOO_FEW_ROWS
        return verdict

    @property
    def _is_more_than_chance(self) -> bool:
        """A change over all the rows is taken as it is."""
        if (self.by, self.segment) == ALL:
            return True
        moved = self.became_fragile, self.became_sturdy
        chance = bdtr(min(moved), sum(moved), 0.5)
        return bool(self.rows >= LEAST_ROWS and chance < SIGNIFICANCE)


def verdict_on(rise: float, tolerance: float) -> Verdict:
    if np.isnan(rise):
        return Verdict.NOT_COMPARED
    if abs(rise) <= tolerance + ROUNDING:
        return Verdict.WITHIN_TOLERANCE
    return Verdict.WORSE if rise > 0 else Verdict.BETTER


def segment_name(column: Any, segment: str) -> str:
    return segment if column == ALL[0] else f"{column}: {segment}"


def answered_by_both(old: Sequence[Outcome], new: Sequence[Outcome]) -> list[int]:
    pairs = enumerate(zip(old, new, strict=True))
    return [row for row, pair in pairs if not any(each.has_failed for each in pair)]


def compare_segments(
    old: Sequence[Outcome], new: Sequence[Outcome], scope: Scope
) -> list[SegmentChange]:
    """A row that has the target is not fragile, so one that only one model declines counts."""
    answered = set(answered_by_both(old, new))
    changes = []
    for column, name, members in groups(len(new), scope.by):
        rows = answered.intersection(members)
        before = {row for row in rows if old[row].is_fragile(scope.within)}
        after = {row for row in rows if new[row].is_fragile(scope.within)}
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


def decision(outcome: Outcome, is_regression: bool) -> Any:
    """A regressor's decision is whether its value is in the target range."""
    return _IN_RANGE[outcome.has_target] if is_regression else outcome.label


def decides_otherwise(before: Outcome, after: Outcome, is_regression: bool) -> bool:
    return not is_same_class(decision(before, is_regression), decision(after, is_regression))


def changed_decisions(
    old: Sequence[Outcome], new: Sequence[Outcome], is_regression: bool
) -> Counter[tuple[Any, Any]]:
    return Counter(
        (decision(old[row], is_regression), decision(new[row], is_regression))
        for row in answered_by_both(old, new)
        if decides_otherwise(old[row], new[row], is_regression)
    )


def advice_held(outcomes: Sequence[Outcome]) -> tuple[int, int]:
    """Of the old simplest flips that could be tried, how many still give the same outcome."""
    tried = [each.advice_holds for each in outcomes if each.advice_holds is not None]
    return sum(tried), len(tried)
