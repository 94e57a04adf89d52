"""`make figures`: redraws docs/images/ from real runs, and prints the leaderboard's tables.

Arguments pick parts: `planes`, the name of a config in COPIES, or `tables`, which runs nothing and
reads results/real and results/leaderboard.
"""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import stats

from dfest_cli.core import Oracle, Predictor, Problem
from dfest_cli.core.clusters import cluster_of, directions, to_text
from dfest_cli.core.goal import StatedGoal
from dfest_cli.core.space import offsets_only
from dfest_cli.explainers import dfest, dfest_paper
from dfest_cli.ground_truth import paper
from dfest_cli.reporting.drawing import FALL, PALETTE, RISE, picture, style
from dfest_cli.reporting.table import Table, to_markdown

IMAGES = Path("docs/images")
COPIES = {
    "figure4": ("run", {"loss_by_dims": "figure4_loss", "time_by_dims": "figure4_time"}),
    "figure5": ("run", {"loss_by_astar_budget": "figure5"}),
    "leaderboard": ("run", {"precision_by_max_queries_with_scores": "leaderboard"}),
    "real": ("run", {}),
    "breast_cancer": ("explain", {"clusters_row19": "figure7", "importance_row19": "figure8"}),
}
TRACKS = {"true": "scores", "rounded": "rounded", "false": "labels"}
LEVEL = 0.01  # means that differ by no more than this are a tie
MODEL = paper.Paper(np.array([1, 1], dtype=np.int8), np.array([1.0, 3.0]))


def plane(axes: Axes, title: str) -> None:
    angles = np.linspace(0, 2 * np.pi, 2000)
    rays = np.column_stack([np.cos(angles), np.sin(angles)])
    boundary = rays * MODEL.boundary(cluster_of(rays))[:, None]
    axes.fill(*boundary.T, facecolor="#E3F0F8", edgecolor=PALETTE[0], linewidth=1)
    axes.plot(0, 0, "*", color="gold", markeredgecolor="black", markersize=11, zorder=5)
    axes.set(title=title, xlabel="feature 1", aspect="equal", xlim=(-8.5, 8.5), ylim=(-9.5, 5))


def figure_2() -> Figure:
    figure = Figure(figsize=(5.6, 4.8), layout="constrained")
    axes = figure.add_subplot(ylabel="feature 2")
    plane(axes, "The label holds in the shaded region; the star is the point")
    truth = MODEL.truth(8)
    centres = directions(truth.clusters) * truth.distances[:, None]
    axes.scatter(*centres.T, color=[RISE] + ["black"] * 7, s=14, zorder=6)
    for name, centre, distance in zip(
        to_text(truth.clusters), centres, truth.distances, strict=True
    ):
        place = centre / distance * max(distance + 1.1, 2.6)
        axes.annotate(f"({', '.join(name)})\n{distance:.1f}", place, ha="center", va="center")
    return figure


def figure_3() -> Figure:
    figure = Figure(figsize=(10.5, 3.9), layout="constrained")
    panels = figure.subplots(1, 3, sharey=True)
    panels[0].set_ylabel("feature 2")
    published, answer = queries_of(dfest_paper.explain, precursors=40)
    ours, our_answer = queries_of(dfest.explain)
    for axes, title, asked, found in (
        (panels[0], "dfest-paper: uniform search", published["uniform"], answer[:0]),
        (panels[1], "dfest-paper: informed cluster search", published["cluster"], answer),
        (panels[2], "dfest: both phases", np.concatenate(list(ours.values())), our_answer),
    ):
        plane(axes, f"{title}\n{len(asked):,} queries")
        flipped = MODEL.flips(asked)
        axes.plot(*asked[~flipped].T, ".", color=PALETTE[0], markersize=3, label="same label")
        axes.plot(*asked[flipped].T, "^", color=FALL, markersize=3, label="flip")
        axes.plot(*found.T, "o", color=RISE, fillstyle="none", mew=1.5, ms=9, label="answer")
    figure.legend(*panels[2].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def queries_of(explain, **options) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Every offset that a search asks about, by phase, and its answer."""
    asked: dict[str, list[np.ndarray]] = {"uniform": [], "cluster": []}

    def flips(offsets: np.ndarray) -> np.ndarray:
        for name, phase in oracle.phases.items():
            if phase.queries > sum(map(len, asked[name])):
                asked[name].append(offsets)
        return MODEL.flips(offsets)

    oracle = Oracle(Predictor(flips), offsets_only(2), StatedGoal())
    problem = Problem(oracle, 8, MODEL.max_radius, np.empty((0, 2)))
    answer = explain(problem, np.random.default_rng(0), **options)
    return {name: np.concatenate(parts) for name, parts in asked.items()}, answer.offsets


def trials_of(run: str) -> pd.DataFrame:
    """Those that gave an answer from queries alone."""
    trials = pd.read_csv(f"results/{run}/trials.csv", dtype={"scores": str}, low_memory=False)
    trials = trials[(trials.status == "ok") & (trials.explainer != "exact")]
    return trials.assign(
        model=trials.model.str.replace(r"table|trained|data=|kind=|[()]", "", regex=True),
        track=pd.Categorical(trials.scores.map(TRACKS), list(TRACKS.values())),
    )


def duels(trials: pd.DataFrame, metric: str) -> pd.DataFrame:
    """dfest and the best peer, for each model, track and budget."""
    rows, keys = [], ["model", "track", "max_queries"]
    for key, own in trials.groupby(keys, observed=True, sort=False):
        values = own.pivot(index="seed", columns="explainer", values=metric)
        leads = values.drop(columns="dfest").sub(values.dfest, axis=0)
        lead, peer = leads.mean(), leads.mean().idxmax()
        is_clear = (lead > LEVEL) & (lead > leads.sem() * stats.t.ppf(0.975, leads.count() - 1))
        means = values.dfest.mean(), values[peer].mean()
        rows.append([*key, peer, *means, lead[peer], is_clear.any()])
    return pd.DataFrame(rows, columns=[*keys, "peer", "ours", "theirs", "lead", "clear"])


def overall(title: str, trials: pd.DataFrame, metric: str) -> Table:
    rows, met = [], duels(trials, metric)
    for (track, budget), own in trials.groupby(["track", "max_queries"], observed=True):
        means = own.groupby("explainer")[metric].mean()
        times = 1000 * own.groupby("explainer").seconds.median()
        peer = means.drop("dfest").idxmax()
        lead = met.lead[(met.track == track) & (met.max_queries == budget)]
        counts = (lead < -LEVEL).sum(), (lead.abs() <= LEVEL).sum(), (lead > LEVEL).sum()
        cells = [f"{means['dfest']:.2f}", f"{means[peer]:.2f} {peer}", " / ".join(map(str, counts))]
        rows.append([track, f"{budget:,}", *cells, f"{times['dfest']:.0f} / {times[peer]:.0f}"])
    header = ["track", "queries", "dfest", "best peer", "won / tied / lost", "ms, dfest / peer"]
    return Table(title, header, rows)


def setbacks(title: str, trials: pd.DataFrame, metric: str) -> Table:
    def cell(own: pd.DataFrame) -> str:
        parts = [
            f"{each.max_queries:,}: {each.peer} {each.theirs:.2f} v {each.ours:.2f}"
            + " †" * each.clear
            for each in own[own.lead > LEVEL].itertuples()
        ]
        tied = [f"{budget:,}" for budget in own.max_queries[own.lead.abs() <= LEVEL]]
        ties = "all tied" if len(tied) == len(own) else f"tied at {', '.join(tied)}"
        return "; ".join(parts + [ties] * bool(tied))

    rows = [
        [model, *(cell(own[own.track == track]) for track in TRACKS.values())]
        for model, own in duels(trials, metric).groupby("model", sort=False)
    ]
    return Table(title, ["model", *TRACKS.values()], [row for row in rows if any(row[1:])])


def over_optimum(trials: pd.DataFrame) -> Table:
    own = trials[(trials.explainer == "dfest") & (trials.reference == "exact")]
    groups = {
        "logistic": own.model.str.contains("logistic"),
        "logistic, 30 features": own.model == "breast_cancer, logistic",
        "forest": own.model.str.contains("forest"),
        "boosting": own.model.str.contains("boosting"),
    }
    rows = []
    for (track, budget), each in own.groupby(["track", "max_queries"], observed=True):
        logs = -np.log(each.nearness[each.nearness > 0])
        ratios = [f"{np.exp(logs[chosen[logs.index]].mean()):.3f}" for chosen in groups.values()]
        rows.append([track, f"{budget:,}", *ratios, str(len(each) - len(logs))])
    return Table("Distance over the optimum", ["track", "queries", *groups, "no flip"], rows)


def by_family(trials: pd.DataFrame) -> Table:
    own = trials[trials.explainer == "dfest"]
    means = own.pivot_table("precision_at_k", ["track", "max_queries"], "model", observed=True)
    means = means[own.model.unique()]
    rows = [[t, f"{b:,}", *(f"{v:.2f}" for v in line)] for (t, b), line in means.iterrows()]
    return Table("Precision of dfest", ["track", "queries", *means.columns], rows)


def costs(trials: pd.DataFrame, metric: str) -> dict[str, str]:
    """How often dfest needs half of a peer's queries, or time, for the same quality."""
    verdicts, ratios = [], []
    for _, own in trials.groupby(["model", "track"], observed=True):
        curves = own.groupby(["explainer", "max_queries"]).agg(
            quality=(metric, "mean"), queries=("queries", "mean"), seconds=("seconds", "median")
        )
        ours, peers = curves.loc["dfest"], curves.drop("dfest")
        for _, curve in peers.groupby("explainer"):
            enough = curve.quality.max() - LEVEL
            half = curve.queries[curve.quality >= enough].min() / 2
            if half >= own.dims.iloc[0] and enough > 0:
                is_met = (ours.quality[ours.queries <= half] >= enough).any()
                is_missed = (ours.quality[ours.queries >= half][:1] < enough).any()
                is_missed |= ours.quality.max() < enough
                verdicts.append("met" if is_met else "missed" if is_missed else "open")
        for point in ours[ours.quality > LEVEL].itertuples():
            if len(rivals := peers.seconds[peers.quality >= point.quality - LEVEL]):
                ratios.append(point.seconds / rivals.min())
    met = duels(trials, metric)
    return {
        "A peer is clearly ahead": f"{met.clear.sum()} of {len(met)}",
        "The same, from 500 queries": f"{met.clear[met.max_queries >= 500].sum()} of "
        f"{(met.max_queries >= 500).sum()}",
        "Half the queries: met / missed / open": " / ".join(
            str(verdicts.count(each)) for each in ("met", "missed", "open")
        ),
        "Half the time: met": f"{sum(each <= 0.5 for each in ratios)} of {len(ratios)}",
        "Time over the fastest equal peer's, median": f"{np.median(ratios):.1f}",
    }


def leaderboard() -> Iterator[Table]:
    real, families = trials_of("real"), trials_of("leaderboard")
    yield overall("Nearness on real tables", real, "nearness")
    yield over_optimum(real)
    yield overall("Precision at 8", families, "precision_at_k")
    yield by_family(families)
    contests = {
        "real tables, nearness": (real, "nearness"),
        "clusters, precision": (families, "precision_at_k"),
        "clusters, nearness": (families, "nearness"),
    }
    aims = pd.DataFrame({name: costs(*each) for name, each in contests.items()})
    yield Table("Aims", ["", *aims.columns], aims.reset_index().to_numpy().tolist())
    for name, each in contests.items():
        yield setbacks(name.capitalize(), *each)


def redraw(config: str) -> None:
    command, copies = COPIES[config]
    arguments = [command, f"configs/{config}.yaml", *(["--jobs", "2"] * (config != "figure4"))]
    subprocess.run([sys.executable, "-m", "dfest_cli", *arguments], check=True, stdout=sys.stderr)
    for source, name in copies.items():
        shutil.copy(f"results/{config}/figures/{source}.png", IMAGES / f"{name}.png")


PARTS = ["planes", *COPIES, "tables"]
if unknown := set(sys.argv[1:]) - set(PARTS):
    sys.exit(f"There is no part '{unknown.pop()}'. Choose from {', '.join(PARTS)}.")
IMAGES.mkdir(exist_ok=True)
for part in sys.argv[1:] or PARTS:
    if part == "planes":
        with style():
            for name, figure in (("figure2", figure_2()), ("figure3", figure_3())):
                (IMAGES / f"{name}.png").write_bytes(picture(name, "", figure).files["png"])
    elif part == "tables":
        sys.stdout.write(to_markdown(leaderboard()))
    else:
        redraw(part)
