"""The paper's Figures 7 and 8, for one explained row."""

from collections.abc import Container, Sequence
from dataclasses import replace

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from dfest_cli.config.source import flat
from dfest_cli.core.arrays import Clusters, Floats
from dfest_cli.reporting.drawing import FALL, RISE, Picture, label, name_rows, picture, style
from dfest_cli.results.row import RowResult

MOST_FEATURES = 40
MOST_CLUSTERS = 100
LEAST_WIDTH = 4.0  # It is in inches, and the names come on top.


def draw(result: RowResult, lime: Sequence[float] | None, numbers: Container[str]) -> list[Picture]:
    clusters = np.array([flip.cluster for flip in result.interactions])
    names = [label(name) for name in result.origin]
    free = np.flatnonzero(
        [name not in result.held and flat(name) in numbers for name in result.origin]
    )
    used = np.abs(clusters).mean(axis=0)[free]
    shown = np.sort(free[np.argsort(-used, kind="stable")[:MOST_FEATURES]])
    names = [names[at] for at in shown]
    importances = {f"dfest: mean of the top {len(clusters)}": clusters.mean(axis=0)[shown]}
    if lime is not None:
        importances["LIME: weight"] = np.array(lime)[shown]
    with style():
        return [
            _matrix(result, clusters[:MOST_CLUSTERS, shown], names),
            _importance(result, importances, names),
        ]


def _title(result: RowResult) -> str:
    return f"{result.name}: {result.shown(result.label)}"


def _figure(plot_width: float, names: list[str], title: str) -> Figure:
    """With short names it fits a phone."""
    longest = max(len(line) for name in names for line in name.split("\n"))
    width = plot_width + 0.08 * longest
    lines = 1 + max(name.count("\n") for name in names)
    figure = Figure(figsize=(width, 1.5 + 0.18 * lines * len(names)), layout="constrained")
    figure.suptitle(label(title, 80), fontsize=10)
    keys = [Patch(color=RISE), Patch(color=FALL)]
    words = ["a rise leads to a flip", "a fall leads to a flip"]
    figure.legend(keys, words, loc="outside lower center", ncols=2)
    return figure


def _matrix(result: RowResult, clusters: Clusters, names: list[str]) -> Picture:
    count = len(clusters)
    figure = _figure(max(LEAST_WIDTH, 1 + 0.13 * count), names, _title(result))
    axes = figure.add_subplot()
    axes.pcolormesh(
        np.arange(count + 1) + 0.5,
        np.arange(len(names) + 1) - 0.5,
        clusters.T,
        cmap=ListedColormap([FALL, "#F2F2F2", RISE]),
        vmin=-1,
        vmax=1,
        edgecolors="white",
        linewidth=0.6,
    )
    name_rows(axes, names)
    axes.set_xticks(range(1, count + 1) if count <= 20 else [1, *range(10, count + 1, 10)])
    axes.set_xlabel("interaction, from the nearest")
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    caption = (
        f"{result.name}: each column is an interaction, a set of numbers that flip it by moving "
        "together. The colour says which way each one moves."
    )
    drawn = picture(f"clusters_row{result.row}", caption, figure)
    return replace(drawn, has_one_bar=count == 1)


def _importance(result: RowResult, importances: dict[str, Floats], names: list[str]) -> Picture:
    figure = _figure(LEAST_WIDTH, names, _title(result))
    panels = figure.subplots(1, len(importances), sharey=True, squeeze=False)[0]
    for axes, (title, values) in zip(panels, importances.items(), strict=True):
        axes.barh(range(len(names)), values, color=np.where(values > 0, RISE, FALL))
        axes.axvline(0, color="black", linewidth=0.6)
        axes.set_title(title, fontsize=9)
        axes.grid(True, axis="x")
        axes.locator_params(axis="x", nbins=3)
    name_rows(panels[0], names)
    panels[0].set(xlim=(-1.05, 1.05), ylim=(len(names) - 0.4, -0.6))
    caption = (
        f"{result.name}: how much each number matters. A bar reaches 1 if the number rises in "
        "every interaction, and -1 if it falls in every one."
    )
    if len(importances) > 1:
        caption += " LIME is another method, which weighs each number by a straight-line fit."
    drawn = picture(f"importance_row{result.row}", caption, figure)
    n_bars = np.count_nonzero(next(iter(importances.values())))
    return replace(drawn, has_one_bar=bool(n_bars <= 1))
