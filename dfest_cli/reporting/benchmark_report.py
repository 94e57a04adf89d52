"""Every file that a benchmark's records give."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import pandas as pd

from dfest_cli.core import Metric
from dfest_cli.records.manifest import Manifest
from dfest_cli.records.trial import TrialRecord
from dfest_cli.reporting import latex
from dfest_cli.reporting.benchmark_figures import Charts
from dfest_cli.reporting.benchmark_opening import duels_of, opening, winners_table
from dfest_cli.reporting.benchmark_tables import (
    comparison_table,
    main_table,
    quality_table,
    timing_table,
    trouble_table,
)
from dfest_cli.reporting.contests import Contest, arenas_of, contests_of
from dfest_cli.reporting.critical_difference import Diagram
from dfest_cli.reporting.drawing import Picture, figure_files, font_remarks
from dfest_cli.reporting.flip_files import flip_files
from dfest_cli.reporting.page import Section, page
from dfest_cli.reporting.rankings import ranking_tables, ranks_frame, scoreboard
from dfest_cli.reporting.report import Report
from dfest_cli.reporting.spreadsheet import to_csv
from dfest_cli.reporting.statistics import compare, summarise
from dfest_cli.reporting.table import Table, to_markdown
from dfest_cli.reporting.trials import ARENA, COSTS, Trials

MOST_MODELS_IN_FULL = 3  # With more, the terminal shows only the summary.


def build(records: Sequence[TrialRecord], manifest: Manifest) -> Report:
    results = _Results(Trials.of(records))
    contests, has_many_models = results.contests, results.has_many_models
    start = opening(results.trials, contests, len(manifest.planned))
    winners = winners_table(duels_of(contests))
    overall, standings, floats = _standings(contests)
    charts = results.charts()
    by_model = [
        *(scoreboard(each) for contest in contests for each in contest.by_block()),
        *(table for contest in contests for table in ranking_tables(contest)),
    ]
    means = results.tables(results.summary, main_table, timing_table, trouble_table)
    intervals = results.tables(results.summary, quality_table)
    tests = results.paired_tests()
    sections = [
        Section("Who wins", [winners, *standings]),
        Section("Charts", charts),
        Section("Each model", by_model, is_folded=has_many_models),
        Section("Means, times and failures", means, is_folded=has_many_models),
        Section("Confidence intervals", intervals, is_folded=True),
        Section("Paired tests", tests, is_folded=True),
    ]

    details = [*by_model, *means, *intervals, *tests]
    versions = {name: version for record in records for name, version in record.versions.items()}
    pictures = [part for part in (*standings, *charts) if isinstance(part, Picture)]
    files = results.csv_files() | flip_files(records, results.trials) | figure_files(pictures)
    files["tables.md"] = to_markdown([*overall, *details]).encode()
    files["tables.tex"] = latex.document([*floats, *latex.table_floats(details)]).encode()
    files["report.html"] = page(manifest.name, start, [], versions, sections)

    printed: list[Table | str] = [*means]
    if has_many_models:
        printed = [*overall, *results.tables(results.pooled_summary, trouble_table)]
    if winners.rows:
        printed.append(winners)
    # In a terminal the last lines are those in view, so the answer comes last there.
    printed.append("\n".join([start.answer, *start.warnings]))
    return Report("trial", files, printed, font_remarks(pictures))


class _Standings(NamedTuple):
    """Each contest's table over all the models, and the same with its diagram after each."""

    tables: list[Table]
    on_the_page: list[Table | Picture]
    in_latex: list[str]


def _standings(contests: Sequence[Contest]) -> _Standings:
    standings = _Standings([], [], [])
    for contest in contests:
        table = scoreboard(contest)
        standings.tables.append(table)
        standings.on_the_page.append(table)
        standings.in_latex.extend(latex.table_floats([table]))
        if len(contest.rivals) > 1:
            diagram = Diagram.of(contest)
            standings.on_the_page.append(diagram.picture())
            standings.in_latex.append(diagram.latex())
    return standings


class _Results:
    """The frames that the tables and charts are made from."""

    def __init__(self, trials: Trials) -> None:
        self.trials = trials
        self.summary = summarise(trials)
        self.comparisons = compare(trials)
        self.arenas = list(arenas_of(trials))
        self.contests = [each for arena in self.arenas for each in contests_of(trials, arena)]
        self._n_models = trials.frame["model"].nunique()
        self.has_many_models = self._n_models > MOST_MODELS_IN_FULL

    @cached_property
    def pooled_summary(self) -> pd.DataFrame:
        return summarise(self.trials.pooled())

    def tables(
        self, frame: pd.DataFrame, *makers: Callable[[pd.DataFrame, list[Metric]], Table]
    ) -> list[Table]:
        """Those of each arena in turn, from its lines of the frame."""
        tables = []
        for arena in self.arenas:
            for make in makers:
                table = make(arena.part_of(frame), arena.metrics)
                if table.rows:
                    tables.append(replace(table, title=", ".join([table.title, *arena.words])))
        return tables

    def paired_tests(self) -> list[Table]:
        """Those over all the models come first."""
        pooled = []
        if self._n_models > 1:
            for _, tests in compare(self.trials.pooled()).groupby("variant", sort=False):
                pooled += self.tables(tests, comparison_table)
        return [*pooled, *self.tables(self.comparisons, comparison_table)]

    def charts(self) -> list[Picture]:
        charts = Charts(self.trials)
        pictures = []
        for arena in self.arenas:
            words = arena.words if len(self.arenas) > 1 else []
            if self.has_many_models:
                pooled = _on_every_model(arena.part_of(self.pooled_summary))
                pictures += charts.draw(pooled, arena.metrics, ["over all", *words])
            pictures += charts.draw(arena.part_of(self.summary), arena.metrics, words)
        return pictures

    def csv_files(self) -> dict[str, bytes]:
        metrics = [f"{each.name}_" for each in self.trials.metrics]
        phases = [f"{phase}_" for phase in self.trials.phases]
        return {
            "trials.csv": to_csv(self.trials.for_csv()),
            "loss.csv": to_csv(self._part([*metrics, "published_loss"])),
            "timing.csv": to_csv(self._part([*COSTS, *phases, "published_seconds"])),
            "comparisons.csv": to_csv(self.comparisons),
            "ranks.csv": to_csv(ranks_frame(self.contests)),
        }

    def _part(self, prefixes: Iterable[str]) -> pd.DataFrame:
        summary, swept = self.summary, self.trials.swept
        leading = ["model", "dims", "explainer", *swept, "saw", "trials", "failed", "skipped"]
        rest = [name for prefix in prefixes for name in summary.columns if name.startswith(prefix)]
        whole = {name: summary[name].convert_dtypes() for name in swept}
        return summary[list(dict.fromkeys([*leading, "overran", *rest, *ARENA]))].assign(**whole)


def _on_every_model(pooled: pd.DataFrame) -> pd.DataFrame:
    """A mean over some of the models does not compare with one over all of them."""
    is_whole: pd.Series[bool] = pooled["scored"] == pooled["scored"].max()
    return pooled[is_whole]
