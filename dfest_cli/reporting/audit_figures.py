"""A whole model in pictures: who is fragile, and through which features."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations as pairs_of
from itertools import groupby

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from dfest_cli.reporting.drawing import PALETTE, Picture, label, look, name_rows, picture, style
from dfest_cli.results.outcome import Outcome
from dfest_cli.results.segments import ALL, Segmentations, combinations, distances, groups

MOST_CURVES, MOST_PANELS, MOST_BARS = 10, 6, 12


def curves(
    outcomes: Sequence[Outcome], by: Segmentations, within: float, old: Sequence[Outcome]
) -> Picture:
    """A panel for each column, with its largest segments."""
    everyone = distances(outcomes)
    found = everyone[np.isfinite(everyone)]
    radii = np.linspace(0, max(4 * within, np.quantile(np.append(found, 0), 0.9)), 200)
    panels = [
        (column, list(each)) for column, each in groupby(groups(len(outcomes), by), lambda g: g[0])
    ]
    panels = panels[not old and len(panels) > 1 :][:MOST_PANELS]
    columns = 2 if len(panels) == 4 else min(3, len(panels))
    lines = -(-len(panels) // columns)
    with style():
        figure = Figure(figsize=(max(6.4, 3.6 * columns), 3.5 * lines), layout="constrained")
        for place, (column, segments) in enumerate(panels, start=1):
            axes = figure.add_subplot(lines, columns, place)
            largest = sorted(segments, key=lambda each: -len(each[2]))[:MOST_CURVES]
            shown = [
                (name, [outcomes[r] for r in rows])
                for _, name, rows in sorted(largest, key=segments.index)
            ]
            if old and column == ALL[0]:
                shown = [("this model", list(outcomes)), ("the baseline", list(old))]
            for number, (name, members) in enumerate(shown):
                if len(far := np.sort(distances(members))):
                    shares = far.searchsorted(radii, side="right") / len(far)
                    axes.plot(
                        radii, shares, markevery=25, label=f" {label(name, 22)}", **look(number)
                    )
            axes.axvline(within, color="#586273", linewidth=0.8, linestyle=":")
            title = "all rows" if column == ALL[0] else f"by {column}"
            axes.set(title=label(title), xlabel="distance", ylim=(0, 1.02), xlim=(0, radii[-1]))
            axes.set_ylabel("rows that flip within it" * (place % columns == 1 % columns))
            axes.yaxis.set_major_formatter(PercentFormatter(1))
            axes.grid(True)
            if axes.get_legend_handles_labels()[0]:
                axes.legend(loc="best", fontsize=8)
        caption = (
            f"The share of rows that flip within each distance. Left of the line at {within:g} "
            f"a row is fragile. Each panel has at most its {MOST_CURVES} largest segments."
        )
        return picture("fragility", caption, figure)


def causes(outcomes: Sequence[Outcome], within: float) -> list[Picture]:
    flips = combinations(outcomes, within)
    whose = (
        "fragile rows" if any(each.is_fragile(within) for each in outcomes) else "rows that flip"
    )
    counts = {
        "features": Counter(way for ways in flips for way in ways),
        "pairs": Counter(
            " + ".join(pair) for ways in flips for pair in pairs_of(ways[:MOST_BARS], 2)
        ),
    }
    pictures = []
    with style():
        for name, count in counts.items():
            if top := count.most_common(MOST_BARS):
                names = [label(each, 60) for each, _ in top]
                height = 0.9 + 0.22 * len(top) * (1 + max(each.count("\n") for each in names))
                figure = Figure(figsize=(8, height), layout="constrained")
                axes = figure.add_subplot(xlabel=f"share of the {len(flips):,} {whose}")
                bars = axes.barh(
                    range(len(top)), [n / len(flips) for _, n in top], color=PALETTE[0]
                )
                axes.bar_label(bars, [f"{n:,}" for _, n in top], padding=3)
                axes.set(title=f"The {name} that flip decisions", ylim=(len(top) - 0.4, -0.6))
                axes.xaxis.set_major_formatter(PercentFormatter(1))
                name_rows(axes, names)
                caption = f"The {name} in the simplest flips of the {whose}, with their counts."
                pictures.append(picture(name, caption, figure))
    return pictures
