"""Tables for a paper: an explainer a row, a family a column, the best in bold, and mean ranks."""

import re
from typing import Any

import numpy as np
import pandas as pd

from dfest_cli.core import Metric
from dfest_cli.reporting.table import Table

MOST_COLUMNS = 6  # that fit a page
DECIMALS = 3
_BUDGET = r"(?:^|, )max_queries=([^,]*)"


def ranking_tables(summary: pd.DataFrame, metrics: list[Metric]) -> list[Table]:
    """For each metric and budget, of one task and track."""
    budgets = summary["variant"].str.extract(_BUDGET)[0]
    most = summary["queries_mean"]  # one with a single budget stands wherever it kept within that
    tables = []
    for metric in (each for each in metrics if each.brief):
        for budget in budgets.dropna().unique().tolist() or [None]:
            title = f"Explainers by {metric.title}"
            if budget:
                title += f" at {budget} queries"
            too_dear = summary["explainer"][
                budgets.isna() & (most > (float(budget) if str(budget).isdigit() else np.inf))
            ]
            fits = budgets.isna() & ~summary["explainer"].isin(too_dear)
            tables += _pages(title, summary[fits | (budgets == budget)], metric)
    return tables


def short_names(lines: pd.DataFrame) -> "pd.Series[str]":
    """Of each line's model: the values of its options, and its d if that varies."""
    short = lines["model"].str.replace(
        r"^table\(data=|^trained\(|\b(kind|data)=|[(),]", " ", regex=True
    )
    short = short.str.split().str.join(" ")
    short = short if short.nunique() == lines["model"].nunique() else lines["model"]
    varies = lines.groupby("model")["dims"].transform("nunique") > 1
    return short + np.where(varies, ", d = " + lines["dims"].astype(str), "")


def _pages(title: str, lines: pd.DataFrame, metric: Metric) -> list[Table]:
    settings = lines["variant"].map(lambda variant: re.sub(_BUDGET, "", variant).strip(", "))
    is_inside = lines.groupby("explainer")["saw"].transform(lambda saw: (saw == "inside").any())
    names = lines["explainer"] + np.where(settings != "", " (" + settings + ")", "")
    names += np.where(is_inside, " (sees inside)", "")
    lines = lines.assign(row=names, column=short_names(lines))
    if names.nunique() < 2:
        return []

    def grid(part: str) -> pd.DataFrame:
        values = lines.pivot(index="row", columns="column", values=f"{metric.name}_{part}")
        return values.reindex(index=names.unique(), columns=lines["column"].unique())

    mean: Any = grid("mean").round(DECIMALS)
    reach: Any = np.fmax(grid("ci_high") - grid("mean"), grid("mean") - grid("ci_low"))
    rivals = (metric.sign * mean).drop(index=names[is_inside.astype(bool)].unique())
    if metric.better is None:
        rivals = rivals[:0]
    ranks = rivals.rank(ascending=False, na_option="bottom").mean(axis=1).sort_values(kind="stable")
    order = [*ranks.index, *mean.index.difference(ranks.index, sort=False)]
    note = "Means ± 95% confidence. The best is in bold, and ranks are over all the families."
    tables = []
    for start in range(0, mean.shape[1], MOST_COLUMNS):
        columns = mean.columns[start : start + MOST_COLUMNS]
        rows = [
            [
                name,
                *(_cell(mean.at[name, each], reach.at[name, each]) for each in columns),
                f"{ranks[name]:.1f}" if name in ranks else "",
            ]
            for name in order
        ]
        best = (rivals[columns] == rivals[columns].max()).reindex(order, fill_value=False)
        bold = [(int(row), int(column) + 1) for row, column in np.argwhere(best)]
        heading = f"{title} (continued)" if start else title
        tables.append(Table(heading, ["explainer", *columns, "mean rank"], rows, note, bold))
    return tables


def _cell(mean: float, reach: float) -> str:
    return " ± ".join(f"{each:.{DECIMALS}f}" for each in (mean, reach) if not np.isnan(each))
