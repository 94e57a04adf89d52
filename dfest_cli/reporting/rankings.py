"""Tables for a paper: an explainer a row, the best in bold, and mean ranks."""

from collections.abc import Iterator, Sequence
from math import floor, log10
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dfest_cli.core import Metric
from dfest_cli.reporting.contests import DECIMALS, MARKS, Contest
from dfest_cli.reporting.statistics import half_width
from dfest_cli.reporting.table import Table
from dfest_cli.reporting.trials import DISTANCE
from dfest_cli.statuses import OK

MOST_COLUMNS = 6  # that fit a page
_ARROWS = {"higher": "↑", "lower": "↓", None: ""}


class _Column(NamedTuple):
    heading: str
    cells: list[str]
    bold: Sequence[int] = ()  # the positions of the best cells


def scoreboard(contest: Contest) -> Table:
    """Methods by metrics, for one model or over all that the contest has."""
    standings = contest.standings(contest.lead)
    order = _in_order(contest, standings.mean_ranks)
    n_rows = len(contest.by_row(contest.lead).dropna(how="all"))
    measured = [
        each for each in contest.arena.metrics if contest.by_row(each).notna().any(axis=None)
    ]
    if len(contest.blocks) == 1 and contest.arena.task == "nearest":
        measured.insert(1, DISTANCE)
    columns = [_Column("method", [_marked(contest, entry) for entry in order])]
    if len(set(contest.saw.values()) - MARKS.keys()) > 1:
        columns.append(_Column("saw", [contest.saw[entry] for entry in order]))
    columns += [_metric_column(contest, metric, order) for metric in measured]
    columns += _count_columns(contest, order, n_rows)
    if standings.has_contest:
        columns.append(_Column("mean rank", [_rank(standings.mean_ranks, each) for each in order]))

    scope = contest.blocks[0] if len(contest.blocks) == 1 else f"all {len(contest.blocks)} models"
    title = ", ".join([f"Results on {scope}", *contest.words])
    header = [column.heading for column in columns]
    note = f"{_scoreboard_note(contest, n_rows, header)} {standings.in_words()}"
    return _table_of(title, columns, note.strip())


def _metric_column(contest: Contest, metric: Metric, order: list[str]) -> _Column:
    """Only the deciding metric has its interval, or the table would not fit a page."""
    values = contest.by_row(metric)[order]
    means = values.mean()
    reach = means * np.nan
    decimals = _decimals_for(means.abs().max())
    if metric is contest.lead:
        reach, decimals = half_width(values.std(), values.count()), DECIMALS
    return _column_of(
        contest, metric, metric.title + _ARROWS[metric.better], means, reach, decimals
    )


def _decimals_for(largest: float) -> int:
    """Two, or as many as show two digits of a small metric."""
    return max(2, 1 - floor(log10(largest))) if largest > 0 else 2


def _count_columns(contest: Contest, order: list[str], n_rows: int) -> Iterator[_Column]:
    trials = contest.trials
    counted = pd.DataFrame(
        {"queries": trials["queries"].astype(float), "failed": trials["status"] != OK, "rows": 1}
    )
    ways = {"queries": "mean", "failed": "sum", "rows": "sum"}
    totals = counted.groupby(trials["entry"]).agg(ways).loc[order]
    is_needed = {
        "queries": True,
        "failed": totals["failed"].any(),
        "rows": totals["rows"].min() < n_rows,
    }
    for name in filter(is_needed.get, ways):
        yield _Column(name, ["" if np.isnan(each) else f"{each:,.0f}" for each in totals[name]])


def _scoreboard_note(contest: Contest, n_rows: int, header: list[str]) -> str:
    lead = contest.lead.title
    sentences = [f"Means over {n_rows:,} rows, with the 95% confidence interval of {lead}."]
    if lead == "nearness":
        sentences.append(
            "Nearness is the least known distance over the method's, or 0 for no flip."
        )
    terms = contest.trials["terms"].unique()
    if len(terms) == 1 and terms[0]:
        sentences.append(terms[0])
    budgets = contest.trials["max_queries"][contest.trials["entry"].isin(contest.rivals)].unique()
    if not contest.budget and len(budgets) == 1 and pd.notna(budgets[0]):
        sentences.append(f"The budget is {budgets[0]:,.0f} queries a row.")
    if any(name.startswith("changes") for name in header):
        sentences.append("Measures of a flip are over the rows that have one.")
    if "failed" in header:
        sentences.append(
            "A crash, a false flip or an overrun budget is a failure, and counts as no answer."
        )
    if len(contest.rivals) < len(contest.saw):
        sentences.append(
            "A method that has more than the oracle, or cannot run on every row, is not ranked."
        )
    if len(contest.rivals) > 1:
        sentences.append(f"The best is in bold, and ranks are by {lead}.")
    return " ".join(sentences)


def ranking_tables(contest: Contest) -> Iterator[Table]:
    """Explainers by models, for each of the main metrics."""
    if len(contest.saw) < 2:
        return
    for metric in (each for each in contest.arena.metrics if each.brief):
        mean_ranks = contest.standings(metric).mean_ranks
        order = _in_order(contest, mean_ranks)
        by_block = contest.by_row(metric)[order].groupby(level="block")
        means, reach = by_block.mean(), half_width(by_block.std(), by_block.count())
        names = _Column("explainer", [_marked(contest, entry) for entry in order])
        ranks = _Column("mean rank", [_rank(mean_ranks, entry) for entry in order])
        columns = [
            _column_of(contest, metric, block, means.loc[block], reach.loc[block], DECIMALS)
            for block in contest.blocks
        ]

        title = ", ".join([f"Explainers by {metric.title}", *contest.words])
        blocks = "all the models" if len(columns) > 1 else "the rows"
        note = f"Means ± 95% confidence. The best is in bold, and ranks are over {blocks}."
        for start in range(0, len(columns), MOST_COLUMNS):
            heading = f"{title} (continued)" if start else title
            yield _table_of(heading, [names, *columns[start : start + MOST_COLUMNS], ranks], note)


def ranks_frame(contests: Sequence[Contest]) -> pd.DataFrame:
    """ranks.csv: every metric's mean ranks over all the models, with Friedman's test."""
    lines = []
    for contest in contests:
        place = [contest.arena.task, contest.arena.track, contest.budget]
        for metric in contest.arena.metrics:
            standings = contest.standings(metric)
            if standings.has_contest:
                test = [*standings.friedman, standings.critical_difference]
                over = [len(standings.ranks), standings.block]
                for entry, rank in standings.mean_ranks.items():
                    lines.append([*place, metric.name, entry, rank, *over, *test])
    contest_and_metric = ["task", "scores", "max_queries", "metric"]
    ranks = ["explainer", "mean_rank", "blocks", "block"]
    return pd.DataFrame(
        lines, columns=[*contest_and_metric, *ranks, "friedman", "p", "critical_difference"]
    )


def _in_order(contest: Contest, mean_ranks: "pd.Series[float]") -> list[str]:
    """The ranked first, and last those that had more than the oracle."""
    others = [entry for entry in contest.saw if entry not in mean_ranks]
    return [*mean_ranks.index, *sorted(others, key=lambda entry: contest.saw[entry] in MARKS)]


def _column_of(
    contest: Contest, metric: Metric, heading: str, means: Any, reach: Any, decimals: int
) -> _Column:
    """`means` and `reach` are by entry. The rivals whose mean is best, as it is shown, are bold."""
    means = means.round(decimals)
    cells = [_cell(*each, decimals) for each in zip(means, reach, strict=True)]
    if metric.better is None or len(contest.saw) < 2:
        return _Column(heading, cells)
    gains = (metric.sign * means).where(means.index.isin(contest.rivals))
    return _Column(heading, cells, np.flatnonzero(gains == gains.max()).tolist())


def _table_of(title: str, columns: list[_Column], note: str) -> Table:
    rows = [list(row) for row in zip(*(column.cells for column in columns), strict=True)]
    bold = [(row, place) for place, column in enumerate(columns) for row in column.bold]
    return Table(title, [column.heading for column in columns], rows, note, bold, n_keys=1)


def _marked(contest: Contest, entry: str) -> str:
    mark = MARKS.get(contest.saw[entry])
    return f"{entry} ({mark})" if mark else entry


def _rank(mean_ranks: "pd.Series[float]", entry: str) -> str:
    return _cell(mean_ranks.get(entry, np.nan), np.nan, 1)


def _cell(mean: Any, reach: Any, decimals: int) -> str:
    return " ± ".join(f"{each:.{decimals}f}" for each in (mean, reach) if not np.isnan(each))
