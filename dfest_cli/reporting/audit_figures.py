"""A whole model in pictures: who is fragile, and through which features.

Each is narrow enough to read on a phone. A wider page sets them side by side.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations as pairs_of
from itertools import groupby

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from dfest_cli.core.arrays import Floats
from dfest_cli.reporting.drawing import PALETTE, Picture, label, look, name_rows, picture, style
from dfest_cli.reporting.table import what_is_cut
from dfest_cli.results.findings import Findings
from dfest_cli.results.outcome import Outcome
from dfest_cli.results.segments import ALL, combinations, distances, groups

MOST_CURVES = 10
MOST_PANELS = 6
MOST_BARS = 12
WIDTH = 4.4  # It is in inches.
_COUNTED = {"features": "this change", "pairs": "both of these changes"}
Curves = list[tuple[str, Sequence[Outcome]]]


def curves(findings: Findings, old: Sequence[Outcome]) -> list[Picture]:
    """A picture for each column, with its largest segments. `old` has a baseline's outcomes."""
    outcomes, within = findings.outcomes, findings.scope.within
    if not findings.n_counted:
        return []
    panels: dict[str, Curves] = {}
    if old:
        panels["Both models"] = [("this model", outcomes), ("the baseline", old)]
    for column, segments in groupby(groups(len(outcomes), findings.scope.by), lambda each: each[0]):
        if column != ALL[0]:
            panels[f"By {column}"] = [
                (name, [outcomes[r] for r in rows]) for _, name, rows in segments
            ]
    panels = panels or {"All rows": [(ALL[1], outcomes)]}

    everyone = distances(outcomes)
    found = np.append(everyone[np.isfinite(everyone)], 0)
    radii = np.linspace(0, max(4 * within, np.quantile(found, 0.9)), 200)
    names = ["fragility", *(f"fragility_{n}" for n in range(2, MOST_PANELS + 1))]
    with style():
        named = zip(names, panels.items(), strict=False)
        return [_panel(name, title, lines, radii, within) for name, (title, lines) in named]


def _panel(name: str, title: str, lines: Curves, radii: Floats, within: float) -> Picture:
    by_size = sorted(range(len(lines)), key=lambda place: -len(lines[place][1]))
    shown = [lines[place] for place in sorted(by_size[:MOST_CURVES])]
    figure = Figure(figsize=(WIDTH, 3.5), layout="constrained")
    axes = figure.add_subplot(
        title=label(title), xlabel="distance", ylabel="rows that flip within it"
    )
    for number, (segment, members) in enumerate(shown):
        if len(far := np.sort(distances(members))):
            shares = far.searchsorted(radii, side="right") / len(far)
            axes.plot(radii, shares, markevery=25, label=f" {label(segment, 22)}", **look(number))
    axes.axvline(within, color="#586273", linewidth=0.8, linestyle=":")
    axes.set(ylim=(0, 1.02), xlim=(0, radii[-1]))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.locator_params(axis="x", nbins=5)
    axes.grid(True)
    if len(lines) > 1 and axes.get_legend_handles_labels()[0]:
        axes.legend(loc="best", fontsize=8)

    caption = (
        f"{title}: the share of rows that flip within each distance. A higher curve is more "
        f"fragile. The dotted line is the limit for fragile, {within:g}."
    )
    if len(lines) > MOST_CURVES:
        caption += f" These are the {MOST_CURVES} largest of {len(lines):,} segments."
    return picture(name, caption, figure)


def causes(findings: Findings) -> list[Picture]:
    outcomes, within = findings.outcomes, findings.scope.within
    flips = combinations(outcomes, within)
    has_fragile_rows = any(each.is_fragile(within) for each in outcomes)
    whose = "fragile rows" if has_fragile_rows else "rows that flip"
    pairs = (pair for ways in flips for pair in pairs_of(ways[:MOST_BARS], 2))
    counts = {
        "features": Counter(way for ways in flips for way in ways),
        "pairs": Counter(map(" + ".join, pairs)),
    }
    with style():
        return [_bars(name, count, len(flips), whose) for name, count in counts.items() if count]


def _bars(name: str, count: Counter[str], n_rows: int, whose: str) -> Picture:
    ranked = count.most_common()
    top = ranked[:MOST_BARS]
    names = [label(each, 26) for each, _ in top]
    height = 0.9 + 0.2 * len(top) * (1 + max(each.count("\n") for each in names))
    figure = Figure(figsize=(WIDTH, height), layout="constrained")
    figure.suptitle(f"The {name} that flip decisions", fontsize=10)
    axes = figure.add_subplot(xlabel=f"share of the {n_rows:,} {whose}")
    bars = axes.barh(range(len(top)), [n / n_rows for _, n in top], color=PALETTE[0])
    axes.bar_label(bars, [f"{n:,}" for _, n in top], padding=3)
    axes.set_ylim(len(top) - 0.4, -0.6)
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.locator_params(axis="x", nbins=4)
    name_rows(axes, names)
    caption = (
        f"Each of the {whose} gives one flip: the one with the fewest changes among those that "
        f"are near enough. A bar counts the flips that have {_COUNTED[name]}. "
        f"{what_is_cut([n for _, n in ranked], MOST_BARS)}"
    )
    return replace(picture(name, caption.strip(), figure), has_one_bar=len(top) == 1)
