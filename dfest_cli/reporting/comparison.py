"""Two models on the same rows: what changed, and whether the new one is more fragile."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtr

from dfest_cli.cells import display_label
from dfest_cli.outcome import Outcome
from dfest_cli.reporting.segments import ALL, Segmentations, combinations, groups
from dfest_cli.reporting.table import Table, percent
from dfest_cli.results import RowResult

TOLERANCE = 0.02  # of the fragile share
LEAST_ROWS, SIGNIFICANCE = 30, 0.05  # for a segment to tell
MOST_LINES = 8


def comparison_frame(
    old: Sequence[Outcome], new: Sequence[Outcome], by: Segmentations, within: float
) -> pd.DataFrame:
    """Over the rows that count in both runs."""
    lines = []
    for column, name, rows in groups(len(new), by):
        pairs = [(old[row], new[row]) for row in rows if old[row].counts and new[row].counts]
        was, now = (
            np.reshape([[o.is_fragile(within) for o in pair] for pair in pairs], (-1, 2)).T > 0
        )
        became, ceased, n = int((now & ~was).sum()), int((was & ~now).sum()), len(pairs) or np.nan
        shares = {"fragile_before": was.sum() / n, "fragile_after": now.sum() / n}
        moved = {"change": (became - ceased) / n, "became_fragile": became, "became_sturdy": ceased}
        lines.append({"by": column, "segment": name, "rows": len(pairs), **shares, **moved})
    return pd.DataFrame(lines)


def verdicts(frame: pd.DataFrame, tolerance: float) -> list[str]:
    """A segment fails only where a sign test over its rows can tell the rise from chance."""
    found = []
    for place, line in enumerate(frame.to_dict("records")):
        chance = bdtr(line["became_sturdy"], line["became_fragile"] + line["became_sturdy"], 0.5)
        can_tell = not place or (line["rows"] >= LEAST_ROWS and chance < SIGNIFICANCE)
        if not line["change"] > tolerance + 1e-12:
            found.append("better" if line["change"] < -tolerance else "within tolerance")
        else:
            found.append("worse" if can_tell else "too few rows to tell")
    return found


def fragility_table(frame: pd.DataFrame, within: float, tolerance: float = TOLERANCE) -> Table:
    rows = [
        [
            segment_name(line),
            f"{line['rows']:,}",
            *map(percent, (line["fragile_before"], line["fragile_after"])),
            f"{100 * line['change']:+.1f}" if line["rows"] else "",
            verdict,
        ]
        for line, verdict in zip(frame.to_dict("records"), verdicts(frame, tolerance), strict=True)
    ]
    note = f"Rows with a flip within {within:g}. The tolerance is {100 * tolerance:g} points."
    header = ["segment", "rows", "before", "after", "points", "verdict"]
    return Table("Fragile rows, against the baseline", header, rows, note)


def segment_name(line: Any) -> str:
    return str(line["segment"] if line["by"] == ALL[0] else f"{line['by']}: {line['segment']}")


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
    rows = [
        [
            name,
            f"{was[name]:,}",
            f"{now[name]:,}",
            "came" * (not was[name]) + "went" * (not now[name]),
        ]
        for name in shown
    ]
    note = "Rows by their simplest flip; the largest rises and falls."
    return Table(
        "Combinations that came and went", ["combination", "before", "after", ""], rows, note
    )
