"""The regression gate: a run against a baseline, trial by trial."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dfest_cli.reporting.table import Table
from dfest_cli.reporting.trials import SERIES, Trials, swept_options
from dfest_cli.storage.journal import Record

NOISE = 2  # standard errors of the paired differences
TIME_TOLERANCE = 0.5
SHORTEST_TIME = 0.01  # seconds; a change below this is the clock's noise
FAILING = ("worse", "failed", "missing", "incomparable")


@dataclass(frozen=True)
class Tolerances:
    loss: float
    precision: float
    queries: float  # a share of the baseline's


@dataclass(frozen=True)
class Verdict:
    table: Table
    pairs: int

    @property
    def failures(self) -> int:
        return sum(row[-1] in FAILING for row in self.table.rows)


def judge(run: Sequence[Record], baseline: Sequence[Record], tolerances: Tolerances) -> Verdict:
    """Trials pair by model, d, seed, explainer and the options that either side sweeps."""
    swept = swept_options(baseline)
    for explainer, names in swept_options(run).items():
        swept[explainer] = sorted({*names, *swept.get(explainer, [])})
    old, new = (
        Trials.of(records, swept).frame.assign(top_k=[record["top_k"] for record in records])
        for records in (baseline, run)
    )
    columns = [*SERIES, "seed", "status", "reason", "top_k", "ranking_loss", "precision_at_k"]
    columns += ["queries", "seconds"]
    paired = old[columns].merge(new[columns], "outer", [*SERIES, "seed"], suffixes=("_old", "_new"))
    arrays = {str(name): column.to_numpy() for name, column in paired.items()}
    rows = []
    for positions in paired.groupby(SERIES, sort=False).indices.values():
        series = {name: values[positions] for name, values in arrays.items()}
        model, dims, explainer, variant = (str(series[name][0]) for name in SERIES)
        name = f"{explainer} ({variant})" if variant else explainer
        rows += [[model, dims, name, *finding] for finding in _findings(series, tolerances)]
    both = paired["status_old"].eq("ok") & paired["status_new"].eq("ok")
    header = ["model", "d", "explainer", "what", "change", "verdict"]
    return Verdict(Table("What moved", header, rows), int(both.sum()))


def _findings(series: dict[str, Any], tolerances: Tolerances) -> Iterator[tuple[str, str, str]]:
    old, new = series["status_old"], series["status_new"]
    for status, affected in (
        ("missing", pd.isna(new)),
        ("failed", (new == "failed") | ((new == "skipped") & (old == "ok"))),
        ("new", (new == "ok") & (old != "ok")),
    ):
        if affected.any():
            reason = series["reason_new"][affected][0] if status == "failed" else ""
            yield f"{affected.sum()} of {len(new)} trials", reason, status
    both = (old == "ok") & (new == "ok")
    if not both.any():
        return

    def sides(name: str) -> tuple[Any, Any]:
        return series[f"{name}_old"][both].astype(float), series[f"{name}_new"][both].astype(float)

    before, after = sides("top_k")
    if before[0] != after[0]:
        yield "top_k", f"{before[0]:g} -> {after[0]:g}", "incomparable"
        return
    for name, sign, tolerance, spec in (
        ("ranking_loss", 1, tolerances.loss, ".3f"),
        ("precision_at_k", -1, tolerances.precision, ".3f"),
        ("queries", 1, tolerances.queries * sides("queries")[0].mean(), ",.0f"),
    ):
        before, after = sides(name)
        if not np.allclose(before, after, rtol=0, atol=1e-12):
            change = f"{before.mean():{spec}} -> {after.mean():{spec}}"
            yield name, change, _direction(sign * (after - before), tolerance)
    before, after = (np.median(side) for side in sides("seconds"))
    if abs(after - before) > max(SHORTEST_TIME, TIME_TOLERANCE * min(before, after)):
        advice = "slower (advice)" if after > before else "faster (advice)"
        yield "seconds", f"{before:.3f} -> {after:.3f}", advice


def _direction(worsening: Any, tolerance: float) -> str:
    """A change counts if it is large, and is either beyond noise or there on every seed."""
    noise = NOISE * worsening.std(ddof=1) / len(worsening) ** 0.5 if len(worsening) > 1 else 0
    for verdict, change in (("worse", worsening), ("better", -worsening)):
        if change.mean() > tolerance and (change.mean() > noise or (change > 0).all()):
            return verdict
    return "within tolerance" if abs(worsening.mean()) <= tolerance else "within noise"
