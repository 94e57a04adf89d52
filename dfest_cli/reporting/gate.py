"""The regression gate: a run against a baseline, trial by trial.

Seeded results have no noise, so the tolerance alone decides.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dfest_cli.core import Metric
from dfest_cli.errors import shortlist
from dfest_cli.records.trial import TrialRecord
from dfest_cli.reporting.table import Table
from dfest_cli.reporting.trials import COSTS, SERIES, Trials, metrics_of, swept_options
from dfest_cli.reporting.verdict import Verdict
from dfest_cli.statuses import FAILED, OK

QUERY_TOLERANCE = 0.1  # This and the next are shares of the baseline's.
TIME_TOLERANCE = 0.5
SHORTEST_SECONDS = 0.01  # A change below this is the clock's noise.
ROUNDING = 1e-12
SEEDS_SHOWN = 3
Columns = dict[str, Any]  # Of paired trials: an array for each, with `_old` or `_new` on its name.


class Movement(NamedTuple):
    """A line of the table "What moved", for one series of trials."""

    what: str
    change: str
    seeds: str
    verdict: Verdict


@dataclass(frozen=True)
class Judgement:
    settings: Table
    findings: Table
    n_failures: int
    n_pairs: int


def default_tolerances(records: Sequence[TrialRecord]) -> dict[str, float | None]:
    """For all that can be judged. One with None is judged only if it is given a tolerance."""
    judged = {metric.name: metric.tolerance for metric in metrics_of(records) if metric.better}
    return judged | {"queries": QUERY_TOLERANCE}


def judge(
    run: Sequence[TrialRecord], baseline: Sequence[TrialRecord], given: Mapping[str, float | None]
) -> Judgement:
    tolerances = {name: each for name, each in given.items() if each is not None}
    metrics = [metric for metric in metrics_of([*baseline, *run]) if metric.name in tolerances]
    paired = _paired(run, baseline, metrics)
    columns = {str(name): column.to_numpy() for name, column in paired.items()}
    rows = []
    n_failures = 0
    for positions in paired.groupby(SERIES, sort=False).indices.values():
        series = {name: values[positions] for name, values in columns.items()}
        for finding in (*_unpaired(series), *_changes(series, metrics, tolerances)):
            rows.append([*_names(series), *map(str, finding)])
            n_failures += finding.verdict.fails

    header = ["model", "d", "explainer", "what", "change", "seeds that moved most", "verdict"]
    n_pairs = int(_ran_in_both(columns).sum())
    settings = _differing_settings(baseline, run)
    return Judgement(settings, Table("What moved", header, rows), n_failures, n_pairs)


def _paired(
    run: Sequence[TrialRecord], baseline: Sequence[TrialRecord], metrics: list[Metric]
) -> pd.DataFrame:
    """Trials pair by model, d, seed, task, track, explainer and any option that either sweeps."""
    swept = swept_options(baseline)
    for explainer, names in swept_options(run).items():
        swept[explainer] = sorted({*names, *swept.get(explainer, [])})
    keys = [*SERIES, "seed"]
    compared = ["status", "reason", "top_k", *COSTS, *(metric.name for metric in metrics)]

    def frame_of(records: Sequence[TrialRecord]) -> pd.DataFrame:
        frame = Trials.of(records, swept, [*baseline, *run]).frame
        return frame.assign(top_k=[record.top_k for record in records])[[*keys, *compared]]

    return frame_of(baseline).merge(frame_of(run), "outer", keys, suffixes=("_old", "_new"))


def _names(series: Columns) -> list[str]:
    model, dims, explainer, variant, _, track = (str(series[name][0]) for name in SERIES)
    details = [variant] if variant else []
    if track != "true":
        details.append(f"scores={track}")
    return [model, dims, f"{explainer} ({', '.join(details)})" if details else explainer]


def _ran_in_both(series: Columns) -> Any:
    return (series["status_old"] == OK) & (series["status_new"] == OK)


def _unpaired(series: Columns) -> Iterator[Movement]:
    old, new = series["status_old"], series["status_new"]
    affected_by_verdict = {
        Verdict.MISSING: pd.isna(new),
        Verdict.FAILED: (new == FAILED) | (pd.notna(new) & (new != OK) & (old == OK)),
        Verdict.NEW: (new == OK) & (old != OK),
    }
    for verdict, affected in affected_by_verdict.items():
        if affected.any():
            reason = series["reason_new"][affected][0] if verdict is Verdict.FAILED else ""
            seeds = shortlist(series["seed"][affected], SEEDS_SHOWN)
            yield Movement(f"{affected.sum()} of {len(new)} trials", reason, seeds, verdict)


def _changes(
    series: Columns, metrics: list[Metric], tolerances: Mapping[str, float]
) -> Iterator[Movement]:
    ran_in_both = _ran_in_both(series)
    if not ran_in_both.any():
        return
    pairs = {name: values[ran_in_both] for name, values in series.items()}
    old_k, new_k = pairs["top_k_old"][0], pairs["top_k_new"][0]
    if old_k != new_k:
        yield Movement("top_k", f"{old_k:g} -> {new_k:g}", "", Verdict.INCOMPARABLE)
        return

    for metric in metrics:
        yield from _mean_change(pairs, metric.name, metric.sign, tolerances[metric.name], ".3f")
    more_queries = tolerances["queries"] * pairs["queries_old"].astype(float).mean()
    yield from _mean_change(pairs, "queries", -1, more_queries, ",.0f")

    before, after = (np.median(pairs[f"seconds_{side}"].astype(float)) for side in ("old", "new"))
    if abs(after - before) > max(SHORTEST_SECONDS, TIME_TOLERANCE * min(before, after)):
        advice = Verdict.SLOWER if after > before else Verdict.FASTER
        yield Movement("seconds", f"{before:.3f} -> {after:.3f}", "", advice)


def _mean_change(
    pairs: Columns, name: str, sign: int, tolerance: float, digits: str
) -> Iterator[Movement]:
    """Nothing if no seed has moved. A change times `sign` is positive for a gain."""
    before, after = pairs[f"{name}_old"].astype(float), pairs[f"{name}_new"].astype(float)
    if (np.isnan(after) & ~np.isnan(before)).any():
        yield Movement(name, "the run lacks it", "", Verdict.MISSING)
        return
    gains = sign * (after - before)
    has_moved = np.abs(gains) > ROUNDING
    if not has_moved.any():
        return

    mean_gain = np.nanmean(gains)
    verdict = Verdict.WITHIN_TOLERANCE
    if abs(mean_gain) > tolerance + ROUNDING:
        verdict = Verdict.BETTER if mean_gain > 0 else Verdict.WORSE
    most_moved = np.argsort(-gains if mean_gain > 0 else gains, kind="stable")[:SEEDS_SHOWN]
    seeds = [
        f"{pairs['seed'][at]}: {before[at]:{digits}} -> {after[at]:{digits}}"
        for at in most_moved[has_moved[most_moved]]
    ]
    change = f"{np.nanmean(before):{digits}} -> {np.nanmean(after):{digits}}"
    yield Movement(name, change, "; ".join(seeds), verdict)


def _differing_settings(baseline: Sequence[TrialRecord], run: Sequence[TrialRecord]) -> Table:
    old_by_owner, new_by_owner = _settings(baseline), _settings(run)
    rows = []
    for owner, old in old_by_owner.items():
        new = new_by_owner.get(owner, old)
        for name in old | new:
            if old.get(name) != new.get(name):
                values = [shortlist(side.get(name, ["unset"])) for side in (old, new)]
                rows.append([f"{owner}{name}", *values])
    return Table("Settings that differ", ["setting", "baseline", "this run"], rows)


def _settings(records: Sequence[TrialRecord]) -> dict[str, dict[str, dict[str, None]]]:
    """By owner and name, the distinct values that each setting takes, in order."""
    found: dict[str, dict[str, dict[str, None]]] = {}
    for record in records:
        for owner, settings in _settings_of(record):
            own = found.setdefault(owner, {})
            for name, value in settings.items():
                own.setdefault(name, {})[str(value)] = None
    return found


def _settings_of(record: TrialRecord) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """Those of the run, and then of its libraries, its model, its explainer and its metrics."""
    of_the_run = {
        "model": record.model,
        "dims": record.dims,
        "seeds": record.seed,
        "explainers": record.explainer,
        "top_k": record.top_k,
        "scores": record.scores_allowed,
        "workers": record.workers,
        "task": record.task,
    }
    yield "", of_the_run
    yield "version of ", record.versions
    model = {"use": record.model_use, "files": record.inputs, **record.model_options}
    yield f"{record.model}: ", model
    yield f"{record.explainer}: ", {"use": record.use, **record.options}
    for name, metric in record.own_metrics.items():
        yield f"{name}: ", metric.model_dump()
