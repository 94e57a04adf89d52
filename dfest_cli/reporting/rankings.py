"""Tables for a paper: an explainer a row, the best in bold, and mean ranks."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from dfest_cli.core import Metric
from dfest_cli.reporting.contests import DECIMALS, Contest
from dfest_cli.reporting.statistics import half_width
from dfest_cli.reporting.table import Table

MOST_COLUMNS = 6  # that fit a page
_ARROWS = {"higher": "↑", "lower": "↓", None: ""}


def scoreboard(contest: Contest) -> Table:
    """Methods by metrics, for one model or over all that the contest has."""
    lead, standings = contest.lead, contest.standings(contest.lead)
    order = _in_order(contest, standings.mean_ranks)
    n_rows = len(contest.by_row(lead).dropna(how="all"))
    columns = {"method": [_marked(contest, entry) for entry in order]}
    bold = []
    for metric in contest.arena.metrics:
        values = contest.by_row(metric)[order]
        if values.isna().all(axis=None):
            continue
        decimals = DECIMALS if metric is lead else 2
        means = values.mean().round(decimals)
        reach = half_width(values.std(), values.count()) if metric is lead else means * np.nan
        bold += [(row, len(columns)) for row in _best(contest, means, metric)]
        cells = [_cell(*each, decimals) for each in zip(means, reach, strict=True)]
        columns[metric.title + _ARROWS[metric.better]] = cells

    groups = contest.trials.astype({"queries": float}).groupby("entry")
    queries, counts = groups["queries"].mean(), groups.size()
    forfeits = (contest.trials["status"] != "ok").groupby(contest.trials["entry"]).sum()
    columns["queries"] = [f"{queries[entry]:,.0f}".replace("nan", "") for entry in order]
    if forfeits.any():
        columns["failed"] = [str(forfeits[entry]) for entry in order]
    if (counts < n_rows).any():
        columns["rows"] = [f"{counts[entry]:,}" for entry in order]
    if standings.has_contest:
        columns["mean rank"] = [_rank(standings.mean_ranks, entry) for entry in order]

    scope = contest.blocks[0] if len(contest.blocks) == 1 else f"all {len(contest.blocks)} models"
    note = _scoreboard_note(contest, n_rows, list(columns))
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    title = ", ".join([f"Results on {scope}", *contest.words])
    return Table(
        title, list(columns), rows, f"{note} {standings.in_words()}".strip(), bold, n_keys=1
    )


def _scoreboard_note(contest: Contest, n_rows: int, header: list[str]) -> str:
    lead = contest.lead.title
    sentences = [f"Means over {n_rows:,} rows, with the 95% confidence interval of {lead}."]
    if any(name.startswith("changes") for name in header):
        sentences.append("Measures of a flip are over the rows that have one.")
    if "failed" in header:
        sentences.append(
            "A crash, a false flip or an overrun budget is a failure, and counts as no answer."
        )
    if len(contest.rivals) < len(contest.saw):
        sentences.append(
            "A method that sees inside the model, or that cannot run on every row, is not ranked."
        )
    if len(contest.rivals) > 1:
        sentences.append(f"The best is in bold, and ranks are by {lead}.")
    return " ".join(sentences)


def ranking_tables(contest: Contest) -> Iterator[Table]:
    """Explainers by models, for each of the main metrics."""
    if len(contest.saw) < 2:
        return
    for metric in (each for each in contest.arena.metrics if each.brief):
        by_block = contest.by_row(metric).groupby(level="block")
        means = by_block.mean().round(DECIMALS)
        reach = half_width(by_block.std(), by_block.count())
        ranks = (metric.sign * means[contest.rivals if metric.better else []]).rank(
            axis=1, ascending=False
        )
        mean_ranks = ranks.mean().sort_values(kind="stable")
        order = _in_order(contest, mean_ranks)

        title = ", ".join([f"Explainers by {metric.title}", *contest.words])
        note = "Means ± 95% confidence. The best is in bold, and ranks are over all the models."
        for start in range(0, len(contest.blocks), MOST_COLUMNS):
            blocks = contest.blocks[start : start + MOST_COLUMNS]
            rows = []
            for entry in order:
                cells = [
                    _cell(means.at[each, entry], reach.at[each, entry], DECIMALS) for each in blocks
                ]
                rows.append([_marked(contest, entry), *cells, _rank(mean_ranks, entry)])
            bold = [
                (row, column)
                for column, block in enumerate(blocks, start=1)
                for row in _best(contest, means.loc[block][order], metric)
            ]
            heading = f"{title} (continued)" if start else title
            yield Table(heading, ["explainer", *blocks, "mean rank"], rows, note, bold)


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
    header = [
        "task",
        "scores",
        "max_queries",
        "metric",
        "explainer",
        "mean_rank",
        "blocks",
        "block",
    ]
    return pd.DataFrame(lines, columns=[*header, "friedman", "p", "critical_difference"])


def _in_order(contest: Contest, mean_ranks: "pd.Series[float]") -> list[str]:
    """The ranked first, and last those that see inside."""
    others = [entry for entry in contest.saw if entry not in mean_ranks]
    return [*mean_ranks.index, *sorted(others, key=lambda entry: contest.saw[entry] == "inside")]


def _best(contest: Contest, means: Any, metric: Metric) -> list[int]:
    """The positions of the rivals that have the best of these means."""
    if metric.better is None or len(contest.saw) < 2:
        return []
    gains = (metric.sign * means).where(means.index.isin(contest.rivals))
    return list(np.flatnonzero(gains == gains.max()).tolist())


def _marked(contest: Contest, entry: str) -> str:
    return f"{entry} (sees inside)" if contest.saw[entry] == "inside" else entry


def _rank(mean_ranks: "pd.Series[float]", entry: str) -> str:
    return f"{mean_ranks.get(entry, np.nan):.1f}".replace("nan", "")


def _cell(mean: Any, reach: Any, decimals: int) -> str:
    return " ± ".join(f"{each:.{decimals}f}" for each in (mean, reach) if not np.isnan(each))
