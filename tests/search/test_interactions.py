"""The interactions of explained rows, against closed forms and a walk along every ray."""

from itertools import islice

import numpy as np
import pytest
from scipy.special import expit
from sklearn.datasets import load_diabetes
from sklearn.ensemble import GradientBoostingClassifier

from dfest_cli import explain
from dfest_cli.core.clusters import all_clusters, by_alignment


@pytest.mark.parametrize(("d", "top_k"), [(2, 3), (12, 1), (12, 8), (12, 70), (40, 8), (150, 8)])
def test_a_plane_with_scores_gives_its_best_aligned_clusters(d, top_k):
    weights = np.random.default_rng(d).uniform(0.5, 2, d) * np.resize([1, -1], d)
    (result,) = explain(
        lambda z: expit(z @ weights - 1), np.zeros(d), scale=1.0, threshold=0.5, top_k=top_k
    )
    best = [alignment for alignment, _ in islice(by_alignment(weights), top_k)]
    assert [flip.instability for flip in result.interactions] == pytest.approx(best, rel=2e-5)


@pytest.mark.parametrize("seed", range(4))
def test_rules_are_listed_once_and_never_padded(seed):
    rules = {(0,): 0.9, (1, 2): 0.3, (2, 3, 4): 0.2, (5, 6): 0.5}

    def model(rows):
        return np.any([(rows[:, each] > move).all(axis=1) for each, move in rules.items()], axis=0)

    (result,) = explain(model, np.zeros(8), scale=1.0, seed=seed)
    found = {tuple(np.flatnonzero(flip.cluster)): flip.distance for flip in result.interactions}
    exact = {each: move * len(each) ** 0.5 for each, move in rules.items()}
    assert found == pytest.approx(exact, rel=1e-4)


def walked(model, row, scales, farthest):
    """The distances of the clusters that need each feature, from 150 steps along every ray."""
    clusters = all_clusters(len(row))
    moves = np.linspace(0, farthest, 151)[1:]
    points = row + clusters[:, None] * moves[:, None] * scales
    labels = model.predict(points.reshape(-1, len(row))).reshape(len(clusters), -1)
    flips = dict(zip(map(tuple, clusters), labels != model.predict(row[None]), strict=True))
    distances = []
    for cluster, along in flips.items():
        first, features = along.argmax(), np.flatnonzero(cluster)
        parts = [(*cluster[:at], 0, *cluster[at + 1 :]) for at in features]
        if along[first] and not any(flips[part][first] for part in parts if any(part)):
            distances.append(moves[first] * len(features) ** 0.5)
    return sorted(distances)


def test_on_trees_they_come_close_to_a_walk_along_every_ray():
    table, progress = load_diabetes(return_X_y=True)
    table = table[:, [2, 3, 4, 6, 8]]
    model = GradientBoostingClassifier(n_estimators=40, random_state=0).fit(table, progress > 140)
    scales = 6 * table.std(axis=0)
    nearness = []
    for row, result in zip(
        table, explain(model, table[:12], data=table, bounds=None), strict=False
    ):
        exact = walked(model, row, scales, farthest=0.6)[:8]
        found = np.append([flip.distance for flip in result.interactions], np.full(8, np.inf))
        nearness.extend(np.minimum(exact / found[: len(exact)], 1))
    assert len(nearness) > 80
    assert np.mean(nearness) >= 0.9


def test_a_space_that_is_tried_whole_has_them_for_no_further_query():
    data = np.random.default_rng(0).integers(6, size=(200, 3))
    data[0] = 0
    sent = []

    def model(rows):
        sent.append(len(rows))
        return (rows[:, 0] >= 4) | ((rows[:, 1] >= 2) & (rows[:, 2] >= 2))

    (result,) = explain(model, data[:1], data=data, max_queries=300)
    assert {tuple(flip.cluster) for flip in result.interactions} == {(1, 0, 0), (0, 1, 1)}
    assert sum(sent) < 6**3 + 40


@pytest.mark.parametrize("d", [12, 30, 60])
def test_a_plane_from_labels_gives_its_best_aligned_clusters(d):
    weights = np.random.default_rng(d).normal(size=d)
    (result,) = explain(lambda z: z @ weights > 1, np.zeros(d), scale=1.0)
    best = [alignment for alignment, _ in islice(by_alignment(weights), 8)]
    assert [flip.instability for flip in result.interactions] == pytest.approx(best, rel=1e-4)
