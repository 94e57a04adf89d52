"""Prints the tables of leaderboard.md from results/leaderboard. It runs nothing."""

import sys
from collections.abc import Iterator

import numpy as np
import pandas as pd

from dfest_cli.reporting.table import Table, to_markdown

TRACKS = {"true": "scores", "false": "labels"}
LEVEL = 0.01  # Means that differ by no more than this are a tie.
ON_A_THRESHOLD = 1e-6  # The last digit flips such a row, so a ratio to its optimum says nothing.
CONTEST = ["track", "max_queries"]
OVER_OPTIMUM = ["dfest", "dfest-inside", "dfest-shared", "treecf"]
FLIP_METRICS = ["nearness", "valid", "changes", "plausibility", "durability", "diversity"]


def read_trials() -> pd.DataFrame:
    """Those that count in the means."""
    trials = pd.read_csv("results/leaderboard/trials.csv", dtype={"scores": str}, low_memory=False)
    trials = trials[trials.status != "skipped"]
    return trials.assign(
        model=trials.model.str.replace(r"\(unevenness.*|trained\(kind=|\)", "", regex=True),
        track=pd.Categorical(trials.scores.map(TRACKS), list(TRACKS.values())),
    )


def means_of(trials: pd.DataFrame, metric: str) -> pd.Series:
    """Of the explainers that ran on every row."""
    values = trials.pivot(index=["model", "seed"], columns="explainer", values=metric)
    return values.dropna(axis=1).mean()


def duels(trials: pd.DataFrame, metric: str) -> pd.DataFrame:
    """dfest and the best peer, for each model, track and budget."""
    rows = []
    for key, own in trials.groupby(["model", *CONTEST], observed=True, sort=False):
        means = means_of(own, metric)
        peer = means.drop("dfest").idxmax()
        rows.append([*key, peer, means["dfest"], means[peer], means[peer] - means["dfest"]])
    return pd.DataFrame(rows, columns=["model", *CONTEST, "peer", "ours", "theirs", "lead"])


def overall(title: str, trials: pd.DataFrame, metric: str) -> Table:
    rows, met = [], duels(trials, metric)
    for (track, budget), own in trials.groupby(CONTEST, observed=True):
        means = means_of(own, metric)
        peer = means.drop("dfest").idxmax()
        times = 1000 * own.groupby("explainer").seconds.median()
        lead = met.lead[(met.track == track) & (met.max_queries == budget)]
        counts = (lead < -LEVEL).sum(), (lead.abs() <= LEVEL).sum(), (lead > LEVEL).sum()
        cells = [f"{means['dfest']:.2f}", f"{means[peer]:.2f} {peer}", " / ".join(map(str, counts))]
        rows.append([track, f"{budget:,}", *cells, f"{times['dfest']:.0f} / {times[peer]:.0f}"])
    header = ["track", "queries", "dfest", "best peer", "won / tied / lost", "ms, dfest / peer"]
    return Table(title, header, rows)


def losses(title: str, trials: pd.DataFrame, metric: str) -> Table:
    def cell(lost: pd.DataFrame) -> str:
        return "; ".join(
            f"{each.max_queries:,}: {each.peer} {each.theirs:.2f} v {each.ours:.2f}"
            for each in lost.itertuples()
        )

    met = duels(trials, metric)
    rows = [
        [model, *(cell(own[own.track == track]) for track in TRACKS.values())]
        for model, own in met[met.lead > LEVEL].groupby("model", sort=False)
    ]
    return Table(title, ["model", *TRACKS.values()], rows)


def every_metric(trials: pd.DataFrame) -> Table:
    own = trials[(trials.track == "scores") & (trials.max_queries == 500)]
    means = own.groupby("explainer")[FLIP_METRICS].mean().sort_values("nearness", ascending=False)
    rows = [[name, *(f"{value:.2f}" for value in line)] for name, line in means.iterrows()]
    return Table("Every metric, with scores, at 500 queries", ["method", *FLIP_METRICS], rows)


def over_optimum(trials: pd.DataFrame) -> Table:
    optimum = trials.groupby(["model", "seed"]).distance.transform("min")
    trials = trials[optimum > ON_A_THRESHOLD]
    proved = trials[(trials.reference == "exact") & trials.explainer.isin(OVER_OPTIMUM)]
    kind = np.where(proved.model.str.contains("logistic"), "logistic", "trees")
    norm = np.where(proved.model.str.endswith("L2"), ", Euclidean", ", Manhattan")
    proved = proved.assign(group=np.char.add(kind, norm), ratio=1 / proved.nearness)
    proved = proved[(proved.explainer == "dfest") | (proved.track == "scores")]
    groups = sorted(proved.group.unique())
    rows = []
    for (name, track, budget), own in proved.groupby(["explainer", *CONTEST], observed=True):
        found = own[own.valid == 1]
        ratios = np.exp(np.log(found.ratio).groupby(found.group).mean())
        cells = [f"{ratios[group]:.3f}" if group in ratios else "" for group in groups]
        method = f"dfest, {track}, {budget:,}" if name == "dfest" else name
        method += f", {budget:,}" if name.startswith("dfest-") else ""
        rows.append([method, *cells, f"{found.ratio.max():.1f}", str(len(own) - len(found))])
    return Table("Distance over the proved optimum", ["method", *groups, "worst", "no flip"], rows)


def tables() -> Iterator[Table]:
    trials = read_trials()
    nearest = trials[trials.task == "nearest"]
    rivals = trials[~trials.saw.isin(["inside", "survey"])]
    yield every_metric(rivals[rivals.task == "nearest"])
    yield over_optimum(nearest)
    for task, metric in (("nearest", "nearness"), ("clusters", "precision_at_k")):
        yield overall(f"Mean {metric}", rivals[rivals.task == task], metric)
        yield losses(f"Losses in {metric}", rivals[rivals.task == task], metric)


if __name__ == "__main__":
    sys.stdout.write(to_markdown(tables()))
