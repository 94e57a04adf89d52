"""Means with their spread and confidence, and paired tests between explainers."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtr, stdtrit

from dfest_cli.core.arrays import Floats
from dfest_cli.reporting.trials import ARENA, COSTS, SERIES, Trials

CONFIDENCE = 0.95
TIE = 1e-9


def summarise(trials: Trials) -> pd.DataFrame:
    """A line a series. Means are over the `scored` trials, among which are the forfeits."""
    frame = trials.frame
    status = frame["status"]
    phases = [f"{phase}_{cost}" for phase in trials.phases for cost in ("seconds", "queries")]
    measured = [*(metric.name for metric in trials.metrics), *COSTS]
    groups = frame.assign(
        trials=status == "ok",
        failed=status == "failed",
        overran=status == "overran",
        skipped=status == "skipped",
        proved=frame["reference"] == "exact",
        reason=frame["reason"].where(status != "ok"),
        **{name: frame[name].astype(float) for name in measured},
    ).groupby(SERIES, sort=False)
    counts = groups[["trials", "failed", "overran", "skipped", "scored", "proved"]].sum()
    mean, std = groups[measured].mean(), groups[measured].std()
    margin = half_width(std, groups[measured].count())
    limits = pd.DataFrame(
        {m.name: m.limits for m in trials.metrics} | dict.fromkeys(COSTS, (0, np.inf))
    )
    low = (mean - margin).clip(lower=limits.iloc[0], axis=1)
    high = (mean + margin).clip(upper=limits.iloc[1], axis=1)
    parts = [
        groups[[*trials.swept, "saw", "reason", "published_loss", "published_seconds"]].first(),
        counts,
        mean.add_suffix("_mean"),
        std.add_suffix("_std"),
        low.add_suffix("_ci_low"),
        high.add_suffix("_ci_high"),
        groups[COSTS].median().add_suffix("_median"),
        groups[phases].mean().add_suffix("_mean"),
    ]
    return pd.concat(parts, axis=1).reset_index()


def half_width(std: Any, counts: Any) -> Any:
    """Of the t interval for each mean."""
    n = counts.astype(float)
    return std * stdtrit(n - 1, (1 + CONFIDENCE) / 2) / np.sqrt(n)


def compare(trials: Trials) -> pd.DataFrame:
    """Sign tests between explainers, seed by seed, Holm-corrected for each model, d and metric.

    A sign test assumes nothing of the differences, which here are often tied or two-humped.
    Swept explainers meet only at equal settings.
    """
    lines = []
    scored = trials.frame[trials.frame["scored"]]
    for (model, dims, *arena), cell in scored.groupby(["model", "dims", *ARENA], sort=False):
        seeds, _ = pd.factorize(cell["seed"])
        series, names = pd.factorize(pd.MultiIndex.from_frame(cell[["explainer", "variant"]]))
        pairs = _pairs(list(names))
        judged = [each for each in trials.metrics if cell[each.name].notna().any()]
        for metric in judged if pairs else []:
            scores = np.full((len(names), seeds.max() + 1), np.nan)
            scores[series, seeds] = cell[metric.name]
            first, second = np.transpose(pairs)
            differences = scores[first] - scores[second]
            above, below = (differences > TIE).sum(axis=1), (differences < -TIE).sum(axis=1)
            wins, losses = (below, above) if metric.sign < 0 else (above, below)
            paired = np.isfinite(differences).sum(axis=1)
            means = np.nansum(differences, axis=1) / np.maximum(paired, 1)
            p = sign_test(wins, losses)
            for (a, b), *numbers in zip(
                pairs, paired, wins, losses, means, p, holm(p), strict=True
            ):
                variant = names[a][1] or names[b][1]
                lines.append(
                    (model, dims, variant, metric.name, names[a][0], names[b][0], *numbers, *arena)
                )
    columns = ["model", "dims", "variant", "metric", "first", "second", "pairs", "wins", "losses"]
    tests = pd.DataFrame(lines, columns=[*columns, "mean_difference", "p", "p_holm", *ARENA])
    return tests[tests["pairs"] > 0]


def sign_test(wins: Any, losses: Any) -> Floats:
    """Two-sided p-values."""
    return np.asarray(np.minimum(1, 2 * bdtr(np.minimum(wins, losses), wins + losses, 0.5)))


def holm(p_values: Floats) -> Floats:
    order = np.argsort(p_values)
    adjusted = np.empty_like(p_values)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def _pairs(series: list[tuple[str, str]]) -> list[tuple[int, int]]:
    by_variant: dict[str, list[int]] = {}
    for position, (_, variant) in enumerate(series):
        by_variant.setdefault(variant, []).append(position)
    pairs = [pair for members in by_variant.values() for pair in combinations(members, 2)]
    swept = [position for position, (_, variant) in enumerate(series) if variant]
    return pairs + [(a, b) for a in swept for b in by_variant.get("", [])]
