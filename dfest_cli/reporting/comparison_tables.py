"""The tables that set a model beside its baseline."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from dfest_cli.reporting.audit_gate import Judgement
from dfest_cli.reporting.comparison import LEAST_ROWS, SegmentChange, verdict_on
from dfest_cli.reporting.table import Table, percent, points
from dfest_cli.reporting.verdict import Verdict
from dfest_cli.results.segments import combinations

MOST_LINES = 8


def judged(judgement: Judgement) -> list[Table]:
    """All that the verdict rests on."""
    tables = [_measures_table(judgement)]
    if len(judgement.segments) > 1:
        within, tolerance = judgement.old.scope.within, judgement.tolerances.fragile_share
        tables.append(fragility_table(judgement.segments, within, tolerance))
    return tables


def _measures_table(judgement: Judgement) -> Table:
    """Of many categories it lists those that rose most, and any that passed the tolerance."""
    tolerances, whole = judgement.tolerances, judgement.segments[0]

    def line(what: str, shares: tuple[float, float], change: float, tolerance: float) -> list[str]:
        verdict = verdict_on(change, tolerance).value
        return [what, *map(percent, shares), points(change), f"{100 * tolerance:g}", verdict]

    shares = whole.fragile_before, whole.fragile_after
    rows = [line("are fragile", shares, whole.change, tolerances.fragile_share)]
    tolerance = tolerances.one_category_share
    for place, each in enumerate(judgement.categories):
        has_moved = verdict_on(each.change, tolerance) in (Verdict.WORSE, Verdict.BETTER)
        if place <= MOST_LINES or has_moved:
            what = "flip on any one category" if each.name is None else f"flip on {each.name} alone"
            rows.append(line(what, (each.before, each.after), each.change, tolerance))
    changed = judgement.changed_share
    shares = float("nan"), changed
    rows.append(line("get another decision", shares, changed, tolerances.decisions_changed))

    note = (
        f"Shares of all {whole.rows:,} rows that both models answered. Fragile: a flip within "
        f"{judgement.old.scope.within:g}. A rise of more percentage points than the tolerance "
        "fails."
    )
    header = ["rows that", "before", "after", "points", "tolerance", "verdict"]
    return Table("Against the baseline", header, rows, note)


def fragility_table(segments: Sequence[SegmentChange], within: float, tolerance: float) -> Table:
    rows = [
        [
            segment.name,
            f"{segment.rows:,}",
            percent(segment.fragile_before),
            percent(segment.fragile_after),
            points(segment.change),
            segment.verdict(tolerance).value,
        ]
        for segment in segments
    ]
    note = (
        f"The share of each segment's rows with a flip within {within:g}. To be better or worse, a "
        f"segment needs {LEAST_ROWS} rows, and a change of over {100 * tolerance:g} points that "
        "chance would seldom give."
    )
    header = ["segment", "rows", "before", "after", "points", "verdict"]
    return Table("Fragile rows, against the baseline", header, rows, note)


def decisions_table(judgement: Judgement, shown: Callable[[Any], str]) -> Table:
    n_rows = len(judgement.rows)
    rows = [
        [shown(before), shown(after), f"{count:,}", percent(count / n_rows)]
        for (before, after), count in judgement.changed_decisions.most_common()
    ]
    note = "What each model decides for the row as it stands."
    return Table("Decisions that changed", ["before", "after", "rows", "share"], rows, note)


def turnover_table(judgement: Judgement) -> Table:
    within = judgement.old.scope.within
    runs = ([run.outcomes[row] for row in judgement.rows] for run in (judgement.old, judgement.new))
    was, now = (Counter(map(", ".join, combinations(outcomes, within))) for outcomes in runs)
    moved = [name for name in was | now if was[name] != now[name]]
    moved.sort(key=lambda name: (was[name] - now[name], name))
    rows = []
    for name in dict.fromkeys([*moved[:MOST_LINES], *moved[-MOST_LINES:]]):
        remark = "came" if not was[name] else "went" if not now[name] else ""
        rows.append([name, f"{was[name]:,}", f"{now[name]:,}", remark])
    note = (
        "Each fragile row counts once, under its flip with the fewest changes within the distance. "
        "For a model with no fragile row, all rows that flip count. These rose and fell the most."
    )
    header = ["combination", "before", "after", ""]
    return Table("Combinations that came and went", header, rows, note)
