"""Each family's truth against a bisection of every ray, which uses only `flips`."""

import numpy as np
import pytest

from dfest_cli.core import CannotRun, directions
from dfest_cli.core.clusters import all_clusters
from dfest_cli.ground_truth import basins, linear, paper, rules, sphere, trained

ANALYTIC = [paper, linear, sphere, basins, rules]


def bisected(model, clusters):
    rays = directions(clusters)
    low, high = np.zeros(len(rays)), np.full(len(rays), model.max_radius)
    reachable = model.flips(rays * model.max_radius)
    for _ in range(50):
        middle = (low + high) / 2
        flipped = model.flips(rays * middle[:, None])
        low, high = np.where(flipped, low, middle), np.where(flipped, middle, high)
    return np.where(reachable, high, np.inf)


@pytest.mark.parametrize("family", ANALYTIC)
@pytest.mark.parametrize("d", range(2, 9))
def test_truth_equals_brute_force(family, d):
    everything = all_clusters(d)
    for seed in range(3):
        model = family.build(d, np.random.default_rng([d, seed]))
        distances = bisected(model, everything)
        assert model.distances(everything) == pytest.approx(distances)
        for k in (1, 8, 40):
            truth = model.truth(k)
            ranked = np.sort(distances[np.isfinite(distances)])[:k]
            assert truth.distances[: truth.k] == pytest.approx(ranked)
            tied = everything[distances <= ranked[-1] * (1 + 1e-9)]
            assert sorted(truth.clusters.tolist()) == sorted(tied.tolist())


@pytest.mark.parametrize("family", ANALYTIC)
def test_truth_needs_no_listing_at_large_d(family):
    model = family.build(512, np.random.default_rng(0))
    truth = model.truth(8)
    assert bisected(model, truth.clusters[:8]) == pytest.approx(truth.distances[:8])


def test_basins_span_the_top_k_and_rules_need_several_features():
    for seed in range(10):
        top = basins.build(64, np.random.default_rng(seed)).truth(8).clusters
        assert np.abs(top - top[0]).sum(axis=1).max() > 20
        model = rules.build(16, np.random.default_rng(seed))
        assert not model.flips(np.vstack([np.eye(16), -np.eye(16)]) * model.max_radius).any()


def test_trained_truth_matches_the_logistic_closed_form():
    model = trained.build(5, np.random.default_rng(0), kind="logistic")
    scaler, regression = model.model
    slope = regression.coef_[0] / scaler.scale_ * model.space.scale
    margin = model.model.decision_function(model.space.row[None])[0]
    with np.errstate(divide="ignore"):
        exact = -margin / (directions(all_clusters(5)) @ slope)
    assert model.truth(8).distances == pytest.approx(np.sort(exact[exact > 0])[:8])


def test_trained_refuses_too_many_features():
    with pytest.raises(CannotRun, match="12"):
        trained.build(13, np.random.default_rng(0))


@pytest.mark.parametrize("family", [paper, linear, sphere, rules, basins])
def test_an_uneven_score_changes_no_label_and_hides_the_ranking(family):
    uneven = family.build(8, np.random.default_rng(0), unevenness=0.3)
    rng = np.random.default_rng(1)
    offsets = rng.normal(size=(4000, 8)) * rng.random((4000, 1))
    scores = uneven.scores(offsets)
    assert np.array_equal(scores >= 0.5, uneven.flips(offsets))
    is_unsaturated = (scores > 1e-6) & (scores < 1 - 1e-6)
    scores, offsets = scores[is_unsaturated], offsets[is_unsaturated]
    factors = np.log(scores / (1 - scores)) / (4 * (uneven.reach(offsets) - 1))
    assert (factors.min(), factors.max()) == pytest.approx((0.74, 1.35), abs=0.02)
    even = family.build(8, np.random.default_rng(0))
    assert np.array_equal(even.flips(offsets), uneven.flips(offsets))
    assert np.array_equal(even.truth(8).clusters, uneven.truth(8).clusters)
