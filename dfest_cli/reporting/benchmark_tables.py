"""A benchmark's tables with a line for each model, explainer and setting, from one arena."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import pandas as pd

from dfest_cli.core import Metric
from dfest_cli.reporting.contests import short_names
from dfest_cli.reporting.table import Table

MOST_TESTS = 500
_TROUBLES = ["failed", "overran", "skipped"]
Line = Mapping[Any, Any]
Columns = dict[str, Callable[[Line], str]]


def main_table(summary: pd.DataFrame, metrics: list[Metric]) -> Table:
    """Led by the ranking loss, or for the nearest flip by the nearness."""
    first, *others = [each for each in metrics if each.brief]
    of_clusters = first.of_clusters
    others += [each for each in metrics if not each.brief and not of_clusters]
    columns: Columns = {
        first.title: lambda line: _spread(line, first.name, ".3f"),
        "published": lambda line: _number(line["published_loss"], "g") * of_clusters,
        **{metric.title: partial(_mean, name=metric.name) for metric in others},
        "reference": lambda line: "" if of_clusters else _reference(line),
        "saw": lambda line: line["saw"] if line["trials"] else "",
        "n": _seeds,
    }
    note = "Mean ± standard deviation over n seeds. "
    if of_clusters:
        note += "A loss of 0 is exact; elsewhere 1 is best."
    else:
        note += "Nearness is the reference's distance over the answer's; no flip scores 0."
    if (summary["proved"] < summary["scored"]).any() and "nearness" in columns and of_clusters:
        note += " Where no optimum is proved, nearness is against the best known."
    return _table(first.title.capitalize(), summary, columns, note)


def timing_table(summary: pd.DataFrame, _: list[Metric]) -> Table:
    columns: Columns = {
        "seconds": lambda line: _spread(line, "seconds", _seconds_format(line["seconds_mean"])),
        "published": lambda line: _number(line["published_seconds"], ".4g"),
        "queries": lambda line: _number(line["queries_mean"], ",.0f"),
        "calls": lambda line: _number(line["calls_mean"], ",.0f"),
    }
    return _table(
        "Time", summary, columns, "Means for one trial on one thread, ± the standard deviation."
    )


def quality_table(summary: pd.DataFrame, metrics: list[Metric]) -> Table:
    columns: Columns = {metric.title: partial(_interval, name=metric.name) for metric in metrics}
    return _table("Quality", summary, columns, "Means with 95% confidence intervals.")


def comparison_table(comparisons: pd.DataFrame, metrics: list[Metric]) -> Table:
    titles = {metric.name: metric.title for metric in metrics}
    columns: Columns = {
        "metric": lambda line: titles[line["metric"]],
        "first": lambda line: line["first"],
        "second": lambda line: line["second"],
        "wins": lambda line: str(line["wins"]),
        "losses": lambda line: str(line["losses"]),
        "ties": lambda line: str(line["pairs"] - line["wins"] - line["losses"]),
        "difference": lambda line: f"{line['mean_difference']:+.3f}",
        "p (Holm)": lambda line: f"{line['p_holm']:.2g}",
    }
    shown = comparisons[comparisons["metric"].isin(titles)]
    note = "Sign tests, row by row. comparisons.csv has all those of each model."
    if len(shown) > MOST_TESTS:
        note += f" These are the first {MOST_TESTS} of {len(shown):,} lines."
    return _table("Paired tests", shown[:MOST_TESTS], columns, note)


def trouble_table(summary: pd.DataFrame, _: list[Metric]) -> Table:
    troubled = summary[summary[_TROUBLES].sum(axis=1) > 0]
    columns: Columns = {name: partial(_count, name=name) for name in _TROUBLES}
    columns["first reason"] = lambda line: str(line["reason"])
    note = (
        "A crash, a false flip or an overrun budget counts in the means as no answer. A skipped "
        "method has declared that it cannot run there, and is left out."
    )
    return _table("Trials without a result", troubled, columns, note)


def _table(title: str, frame: pd.DataFrame, columns: Columns, note: str) -> Table:
    """Leads with what tells the lines apart, and leaves out empty columns."""
    leading: Columns = {
        "model": lambda line: line["model"],
        "d": lambda line: str(line["dims"] or ""),
        "explainer": lambda line: line.get("explainer", ""),
        "setting": lambda line: line["variant"],
    }
    if frame["model"].nunique() == 1:
        title = f"{title} on {frame['model'].iloc[0]}"
        del leading["model"]
    elif len(frame):
        frame = frame.assign(model=short_names(frame.assign(dims=0)))
    lines = frame.to_dict("records")
    cells = {name: [show(line) for line in lines] for name, show in (leading | columns).items()}
    cells = {name: column for name, column in cells.items() if any(column)}
    if "published" in cells:
        note += " Published values are from the paper's Figure 4."
    rows = [list(row) for row in zip(*cells.values(), strict=True)]
    return Table(title, list(cells), rows, note, n_keys=len(cells.keys() & leading.keys()))


def _count(line: Line, name: str) -> str:
    return f"{line[name]:,}" if line[name] else ""


def _number(value: Any, spec: str) -> str:
    return "" if pd.isna(value) else format(value, spec)


def _mean(line: Line, name: str) -> str:
    return _number(line[f"{name}_mean"], ".3f")


def _spread(line: Line, name: str, spec: str) -> str:
    return " ± ".join(filter(None, (_number(line[f"{name}_{s}"], spec) for s in ("mean", "std"))))


def _interval(line: Line, name: str) -> str:
    mean, low, high = (_number(line[f"{name}_{s}"], ".3f") for s in ("mean", "ci_low", "ci_high"))
    return f"{mean} [{low}, {high}]" if low else mean


def _reference(line: Line) -> str:
    if not line["scored"]:
        return ""
    if line["proved"] in (0, line["scored"]):
        return "exact" if line["proved"] else "best known"
    return f"{line['proved']} exact, else best known"


def _seconds_format(seconds: float) -> str:
    return ".2f" if seconds >= 1 else ".4f"


def _seeds(line: Line) -> str:
    others = [f"{line[status]} {status}" for status in _TROUBLES if line[status]]
    return ", ".join([str(line["scored"]), *others] if line["scored"] else others)
