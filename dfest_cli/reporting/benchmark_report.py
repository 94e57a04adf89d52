"""Every file that a benchmark's records give."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from dfest_cli.records.manifest import Manifest
from dfest_cli.records.trial import TrialRecord
from dfest_cli.reporting import benchmark_figures
from dfest_cli.reporting.benchmark_tables import (
    comparison_table,
    main_table,
    quality_table,
    timing_table,
    trouble_table,
)
from dfest_cli.reporting.drawing import figure_files, font_remarks
from dfest_cli.reporting.opening import Opening
from dfest_cli.reporting.page import page
from dfest_cli.reporting.rankings import ranking_tables
from dfest_cli.reporting.report import Report
from dfest_cli.reporting.spreadsheet import to_csv
from dfest_cli.reporting.statistics import compare, summarise
from dfest_cli.reporting.table import Table, to_latex, to_markdown
from dfest_cli.reporting.trials import ARENA, COSTS, Trials

_TRACKS = {"true": "with scores", "false": "from labels", "rounded": "with rounded scores"}


def build(records: Sequence[TrialRecord], manifest: Manifest) -> Report:
    name, planned = manifest.name, len(manifest.planned)
    trials = Trials.of(records)
    summary, comparisons = summarise(trials), compare(trials)
    arenas = summary.groupby(ARENA, sort=False)
    printed: list[Table] = []
    rankings: list[Table] = []
    details: list[Table] = []
    pictures = []
    for (task, track), lines in arenas:
        tested = comparisons[(comparisons["task"] == task) & (comparisons["scores"] == track)]
        wanted = [each for each in trials.metrics if task == "clusters" or not each.of_clusters]
        metrics = [each for each in wanted if lines[f"{each.name}_mean"].notna().any()] or wanted
        words = []
        if summary["task"].nunique() > 1:
            words.append(str(task))
        if summary["scores"].nunique() > 1 or track != "true":
            words.append(_TRACKS[str(track)])
        main = [main_table(lines, metrics), timing_table(lines), trouble_table(lines)]
        printed += _titled(main, words)
        rankings += _titled(ranking_tables(lines, metrics), words)
        details += _titled(
            [quality_table(lines, metrics), comparison_table(tested, metrics)], words
        )
        suffix = words if len(arenas) > 1 else []
        pictures += benchmark_figures.draw(lines, trials.swept, metrics, suffix)

    statuses = trials.frame["status"].value_counts().to_dict()
    statuses |= {"not yet run": planned - len(records)} if planned > len(records) else {}
    lead = f"{planned:,} trials: {', '.join(f'{n:,} {status}' for status, n in statuses.items())}."
    versions = {name: version for record in records for name, version in record.versions.items()}
    tables, names = [*printed, *rankings, *details], [f"{each.name}_" for each in trials.metrics]
    phases = [f"{phase}_" for phase in trials.phases]
    files = {
        "trials.csv": to_csv(trials.for_csv()),
        "loss.csv": to_csv(_part(summary, trials, [*names, "published_loss"])),
        "timing.csv": to_csv(_part(summary, trials, [*COSTS, *phases, "published_seconds"])),
        "comparisons.csv": to_csv(comparisons),
        "tables.md": to_markdown(tables).encode(),
        "tables.tex": to_latex(tables).encode(),
        "report.html": page(
            name, Opening(lead), [*pictures, *rankings, *printed, *details], versions
        ),
    }
    return Report("trial", files | figure_files(pictures), printed, font_remarks(pictures))


def _titled(tables: list[Table], words: list[str]) -> list[Table]:
    return [replace(each, title=", ".join([each.title, *words])) for each in tables if each.rows]


def _part(summary: pd.DataFrame, trials: Trials, prefixes: list[str]) -> pd.DataFrame:
    leading = ["model", "dims", "explainer", *trials.swept, "saw", "trials", "failed", "skipped"]
    rest = [name for prefix in prefixes for name in summary.columns if name.startswith(prefix)]
    whole = {name: summary[name].convert_dtypes() for name in trials.swept}
    return summary[list(dict.fromkeys(leading + rest + ARENA))].assign(**whole)
