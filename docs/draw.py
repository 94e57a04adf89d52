"""`make figures`: redraws docs/images/ from real runs.

Arguments pick parts: `planes`, or the name of a config in COPIES.
"""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dfest_cli.core import Oracle, Predictor, Problem
from dfest_cli.core.clusters import cluster_of, directions, to_text
from dfest_cli.core.goal import StatedGoal
from dfest_cli.core.space import offsets_only
from dfest_cli.explainers import dfest, dfest_paper
from dfest_cli.ground_truth import paper
from dfest_cli.reporting.drawing import FALL, PALETTE, RISE, picture, style

IMAGES = Path("docs/images")
COPIES = {
    "figure4": ("run", {"loss_by_dims": "figure4_loss", "time_by_dims": "figure4_time"}),
    "figure5": ("run", {"loss_by_astar_budget": "figure5"}),
    "breast_cancer": ("explain", {"clusters_row19": "figure7", "importance_row19": "figure8"}),
}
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


def redraw(config: str) -> None:
    command, copies = COPIES[config]
    arguments = [command, f"configs/{config}.yaml", *(["--jobs", "2"] * (config != "figure4"))]
    subprocess.run([sys.executable, "-m", "dfest_cli", *arguments], check=True, stdout=sys.stderr)
    for source, name in copies.items():
        shutil.copy(f"results/{config}/figures/{source}.png", IMAGES / f"{name}.png")


PARTS = ["planes", *COPIES]
if unknown := set(sys.argv[1:]) - set(PARTS):
    sys.exit(f"There is no part '{unknown.pop()}'. Choose from {', '.join(PARTS)}.")
IMAGES.mkdir(exist_ok=True)
for part in sys.argv[1:] or PARTS:
    if part == "planes":
        with style():
            for name, figure in (("figure2", figure_2()), ("figure3", figure_3())):
                (IMAGES / f"{name}.png").write_bytes(picture(name, "", figure).files["png"])
    else:
        redraw(part)
