"""Peers on their home ground, under both norms."""

import numpy as np
import pandas as pd
import pytest

from dfest_cli.core import Space
from dfest_cli.core.cost import COSTS
from dfest_cli.core.moves import Axis, Swaps
from dfest_cli.core.steepest import steepest_points

MANHATTAN = "{distance: manhattan, scale: mad}"


def nearness(dfest, write, table, explainers, queries=600):
    text = f"{{model: {{table: {table}}}, seeds: 4, max_queries: {queries}, "
    dfest("run", write("c.yaml", f"{text}explainers: {explainers}}}"), "--out", "out")
    trials = pd.read_csv("out/trials.csv")
    assert set(trials.status) == {"ok"}
    return trials.groupby("explainer").nearness.mean(), set(trials.saw)


@pytest.mark.parametrize("costs", ["{}", MANHATTAN])
def test_peers_come_near_the_optimum_of_a_plane(dfest, write, costs):
    peers = "[deepfool, bayes-plane, surrogate, gradient, cgba, hill-climb]"
    means, _ = nearness(dfest, write, f"{{data: diabetes, explain: {costs}}}", peers, 1500)
    assert (means > 0.9).all(), means


def test_bayes_plane_ranks_a_spheres_clusters_from_labels(dfest):
    flags = ["--model", "sphere", "--dims", 32, "--seeds", 6, "--max-queries", 500]
    dfest("sweep", *flags, "--explainers", "bayes-plane", "--out", "out")
    trials = pd.read_csv("out/trials.csv")
    assert set(trials.saw) == {"labels"}
    assert trials.precision_at_k.mean() > 0.6


@pytest.mark.parametrize("kind", ["boosting", "forest"])
def test_treecf_finds_the_optimum_that_our_solver_proves(dfest, write, loans, kind):
    pytest.importorskip("treecf")
    loans.drop(columns="id").to_csv("loans.csv", index=False)
    table = f"{{data: loans.csv, target_column: decision, kind: {kind}, trees: 8, "
    means, saw = nearness(dfest, write, f"{table}explain: {MANHATTAN}}}", "[treecf]")
    assert (means.treecf, saw) == (pytest.approx(1, abs=1e-4), {"inside"})


@pytest.mark.parametrize("distance", COSTS)
@pytest.mark.parametrize("seed", range(10))
def test_the_steepest_point_is_allowed_and_beats_random_ones(distance, seed):
    rng = np.random.default_rng(seed)
    moves = [Axis(0, 1.0, -0.3, 0.4), Axis(1, 2.0), Axis(2, 1.0, 0, 9)]
    moves += [Swaps(3, np.array([1.0, 2.0]), 0.5), Swaps(4, np.array([1.0]), 0.3)]
    space = Space(np.zeros(5), moves, cost=COSTS[distance])
    weights, radii = rng.normal(size=6), np.array([0.2, 0.7, 2.0])
    drawn = space.project(rng.normal(size=(20_000, 6)) * rng.random((20_000, 1)))
    for point, radius in zip(steepest_points(space, weights, radii), radii, strict=True):
        assert np.array_equal(space.project(point[None])[0], point)
        assert space.distance(point) <= radius * (1 + 1e-9)
        assert point @ weights >= (drawn[space.distance(drawn) <= radius] @ weights).max() - 1e-9
