"""The figures of a benchmark: whichever of them the run has the data for."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, NullLocator

from dfest_cli.core import Metric
from dfest_cli.explainers import EXPLAINERS
from dfest_cli.reporting.contests import names_without, setting_of, short_names, what_each_saw
from dfest_cli.reporting.drawing import Picture, label, look, name_rows, picture, style
from dfest_cli.reporting.trials import Trials

MOST_PANELS = 12  # in one figure
LEGEND_LETTERS, KEY_LETTERS = 85, 7  # that fit across a figure; that a line and its marker take
Looks = dict[str, dict[str, Any]]
_Entry = tuple[Line2D, str]  # of a legend
_HOLLOW: dict[str, Any] = {"markerfacecolor": "none", "markersize": 5, "linewidth": 1}
_USUAL_ORDER = list(EXPLAINERS)
_PLAIN = FuncFormatter(lambda value, _: f"{value:,.10g}")


class Measure(NamedTuple):
    column: str
    stem: str
    title: str
    better: str | None
    published: str | None = None
    log: bool = False

    @property
    def axis(self) -> str:
        return f"{self.title} ({self.better} is better)" if self.better else self.title


TIME = Measure("seconds", "time", "seconds", "lower", "published_seconds", log=True)


class _Chart(NamedTuple):
    """It is lone if it has one explainer, while the run's others are drawn as curves."""

    stem: str
    caption: str
    figures: Iterator[Figure]
    is_lone: bool = False


class Charts:
    """Draws a run's charts. A name has a colour of its own, and keeps it in all of them."""

    def __init__(self, trials: Trials) -> None:
        self._trials = trials
        # A built-in also looks the same in every run.
        names = trials.frame["explainer"].unique()
        self._numbers = {name: _USUAL_ORDER.index(name) for name in names if name in _USUAL_ORDER}

    def draw(self, summary: pd.DataFrame, metrics: list[Metric], words: list[str]) -> list[Picture]:
        """Of one task and track, which the `words` tell from the others."""
        measures = [_measure(metric) for metric in metrics if metric.brief]
        scored = summary[summary["scored"] > 0]
        pictures = []
        with style():
            for stem, caption, figures, is_lone in self._figures(scored, measures):
                for page, figure in enumerate(figures, start=1):
                    parts = [stem, *words, str(page)] if page > 1 else [stem, *words]
                    name = "_".join(parts).replace(" ", "_")
                    drawn = picture(name, f"{', '.join([caption, *words])}.", figure)
                    pictures.append(replace(drawn, has_one_bar=is_lone))
        return pictures

    def _looks(self, names: Iterable[str]) -> Looks:
        for name in names:
            if name not in self._numbers:
                taken = set(self._numbers.values())
                self._numbers[name] = next(number for number in count() if number not in taken)
        return {name: look(self._numbers[name]) for name in names}

    def _figures(self, summary: pd.DataFrame, measures: list[Measure]) -> Iterator[_Chart]:
        def curves(lines: pd.DataFrame, x: str, x_title: str, measure: Measure) -> _Chart:
            lines = _measured(lines, measure)
            names = names_without(x, lines)
            figures = _curves(
                lines.assign(curve=names), x, x_title, measure, self._looks(names.unique())
            )
            caption = f"Mean {measure.title} by {x_title}, with 95% confidence bands"
            return _Chart(f"{measure.stem}_by_{x}", caption, figures)

        is_rival = ~summary["explainer"].isin(self._trials.references)
        is_plain = summary["variant"] == ""
        # The reference is drawn only where it stands alone, and so cannot be taken for a rival.
        plain = summary[is_plain & is_rival if (is_plain & is_rival).any() else is_plain]
        for measure in (measures[0], TIME):
            if _measured(plain, measure).empty:
                continue
            if plain.groupby("model")["dims"].nunique().max() > 1:
                yield curves(plain, "dims", "features (d)", measure)
            else:
                lines = _measured(plain, measure)
                caption = f"Mean {measure.title}, with 95% confidence intervals and what each saw"
                looks = self._looks(lines["explainer"].unique())
                is_lone = len(looks) == 1 and bool(self._trials.swept)
                yield _Chart(measure.stem, caption, _dots(lines, measure, looks), is_lone)
        for option in self._trials.swept:
            varied = summary[is_rival & (summary["variant"].str.count(setting_of(option)) > 0)]
            varied = varied.assign(**{option: pd.to_numeric(varied[option], errors="coerce")})
            varied = varied[varied[option].notna()]
            for measure in measures if option == "max_queries" else measures[:1]:
                if len(_measured(varied, measure)):
                    yield curves(varied, option, option, measure)


def _measure(metric: Metric) -> Measure:
    if metric.name == "ranking_loss":
        return Measure(metric.name, "loss", metric.title, metric.better, "published_loss")
    stem = re.sub(r"\W", "_", metric.heading or metric.name)
    return Measure(metric.name, stem, label(metric.name.replace("_", " ")), metric.better)


def _pages(
    summary: pd.DataFrame, by_dims: bool, height: float, legend_height: float
) -> Iterator[tuple[Figure, list[tuple[Axes, pd.DataFrame]]]]:
    titles = short_names(summary.assign(dims=0))
    if by_dims:
        # The line for all the models together has no d.
        titles += np.where(summary["dims"] > 0, ", d = " + summary["dims"].astype(str), "")
    all_groups = list(summary.groupby(titles, sort=False))
    for start in range(0, len(all_groups), MOST_PANELS):
        groups = all_groups[start : start + MOST_PANELS]
        columns = {4: 2, 8: 4, 12: 4}.get(len(groups), min(3, len(groups)))
        rows, each = -(-len(groups) // columns), height if len(groups) > 1 else 1.3 * height
        size = max(6.4, 3.3 * columns), each * rows + 0.3 + legend_height
        figure, panels = Figure(figsize=size, layout="constrained"), []
        for place, (title, lines) in enumerate(groups, start=1):
            axes = figure.add_subplot(rows, columns, place)
            axes.set_title(label(title, 36 if len(groups) > 1 else 70))
            axes.grid(True)
            panels.append((axes, lines))
        yield figure, panels


def _curves(
    summary: pd.DataFrame, x: str, x_title: str, measure: Measure, looks: Looks
) -> Iterator[Figure]:
    entries = _legend_columns(summary, measure, looks)
    shade = min(0.1, 0.6 / len(looks))  # Many bands would hide the curves.
    lines_each = 1 + max(label(name).count("\n") for name in looks)
    legend_height = 0.2 * lines_each * len(entries[0])
    for figure, panels in _pages(summary, x != "dims", 2.6, legend_height):
        for axes, lines in panels:
            for name, series in lines.groupby("curve", sort=False):
                series, own = series.sort_values(x), looks[str(name)]
                mean, low, high = _interval(series, measure)
                axes.plot(series[x], mean, zorder=3 if name == "dfest" else 2, linewidth=1.2, **own)
                axes.fill_between(
                    series[x], low, high, color=own["color"], alpha=shade, linewidth=0
                )
                if measure.published:
                    axes.plot(
                        series[x], series[measure.published], "s:", color=own["color"], **_HOLLOW
                    )
            _scale_x(axes, np.unique(lines[x]))
            axes.set(xlabel=x_title, ylabel=measure.axis)
            if measure.log:
                axes.set_yscale("log")
                axes.yaxis.set_major_formatter(_PLAIN)
            elif not measure.published and lines[f"{measure.column}_mean"].between(0, 1).all():
                axes.set_ylim(-0.03, 1.03)
        _legend(figure, entries)
        yield figure


def _dots(summary: pd.DataFrame, measure: Measure, looks: Looks) -> Iterator[Figure]:
    saw = what_each_saw(summary, "explainer")
    names = {name: label(f"{name} ({saw[name] or 'no answer'})", 28) for name in looks}
    height = 0.9 + 0.22 * len(looks) * (1 + max(name.count("\n") for name in names.values()))
    for figure, panels in _pages(summary, True, height, 0.2):
        for axes, lines in panels:
            mean, low, high = _interval(lines, measure)
            places, shades = np.arange(len(lines)), [looks[n]["color"] for n in lines["explainer"]]
            axes.hlines(places, low, high, colors=shades)
            axes.scatter(mean, places, c=shades, zorder=3)
            if measure.published:
                axes.scatter(lines[measure.published], places, marker="s", fc="none", ec=shades)
            name_rows(axes, [names[name] for name in lines["explainer"]])
            axes.set(xlabel=measure.axis, ylim=(len(lines) - 0.5, -0.5))
            if measure.log:
                axes.set_xscale("log")
                axes.xaxis.set_major_formatter(_PLAIN)
                axes.xaxis.set_minor_locator(NullLocator())
        _legend(figure, [_published(summary, measure)])
        yield figure


def _measured(summary: pd.DataFrame, measure: Measure) -> pd.DataFrame:
    """The lines that have it. The time of one that sees nothing would only stretch the axis."""
    summary = summary[summary[f"{measure.column}_mean"].notna()]
    asking = summary[(summary["queries_mean"] > 0) | (summary["saw"] == "inside")]
    return asking if measure is TIME and len(asking) else summary


def _interval(lines: pd.DataFrame, measure: Measure) -> tuple[Any, Any, Any]:
    mean, low, high = (lines[f"{measure.column}_{part}"] for part in ("mean", "ci_low", "ci_high"))
    return mean, low.clip(lower=mean / 10) if measure.log else low, high


def _scale_x(axes: Axes, values: Any) -> None:
    steps = np.diff(values)
    if values[0] > 0 and len(values) > 2 and steps.max() > 1.5 * steps.min():
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())
    if len(values) <= 10:
        axes.set_xticks(values)
    axes.xaxis.set_major_formatter(_PLAIN)


def _legend_columns(summary: pd.DataFrame, measure: Measure, looks: Looks) -> list[list[_Entry]]:
    """Columns of one height. The names that saw the same start a new one, under a heading."""
    groups: dict[str, list[_Entry]] = {}
    for name, saw in what_each_saw(summary, "curve").items():
        group = groups.setdefault(saw, [(_blank(), f"Saw {saw}:" if saw else "No answer:")])
        group.append((Line2D([], [], **looks[name]), label(name)))
    lists = [each for each in (*groups.values(), _published(summary, measure)) if each]
    for height in range(2, max(map(len, lists)) + 1):
        columns = [each[at : at + height] for each in lists for at in range(0, len(each), height)]
        widths = [KEY_LETTERS + max(len(text) for _, text in column) for column in columns]
        if sum(widths) <= LEGEND_LETTERS:
            return [column + [(_blank(), "")] * (height - len(column)) for column in columns]
    return [[entry for each in lists for entry in each]]


def _blank() -> Line2D:
    return Line2D([], [], linestyle="none")


def _published(summary: pd.DataFrame, measure: Measure) -> list[_Entry]:
    if not measure.published or summary[measure.published].isna().all():
        return []
    hollow = Line2D([], [], color="black", marker="s", linestyle=":", **_HOLLOW)
    return [(hollow, "published (Figure 4)")]


def _legend(figure: Figure, columns: list[list[_Entry]]) -> None:
    if entries := [entry for column in columns for entry in column]:
        where: dict[str, Any] = {
            "loc": "outside lower center",
            "ncols": len(columns),
            "columnspacing": 1,
        }
        figure.legend(*zip(*entries, strict=True), handlelength=2.5, **where)
