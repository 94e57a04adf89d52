"""The default search: exact, and within its query counts."""

import numpy as np
import pytest

from dfest_cli.core import Problem
from dfest_cli.explainers import dfest
from dfest_cli.ground_truth import basins, linear, paper, rules, sphere, trained
from dfest_cli.metrics.precision import precision_at_k
from dfest_cli.metrics.ranking_loss import ranking_loss


def solve(family, d, seed, max_queries=None, top_k=8, scores=False, **options):
    """Whether it is exact, its queries, and the share of places filled as near as the truth's."""
    rng = np.random.default_rng([d, seed])
    model = family.build(d, rng, **options)
    oracle = model.oracle(scores, max_queries)
    problem = Problem(oracle, top_k, model.max_radius, model.background(rng))
    answer, truth = dfest.explain(problem, rng), model.truth(top_k)
    as_near = sum(
        a <= t * (1 + 1e-8) for a, t in zip(answer.distances, truth.distances, strict=False)
    )
    precision = precision_at_k(answer, truth)
    return ranking_loss(answer, truth) == 0, oracle.queries, as_near / truth.k, precision


def tally(family, d, seeds, **settings):
    return np.array([solve(family, d, seed, **settings) for seed in range(seeds)]).T


@pytest.mark.parametrize("d", [2, 3, 4, 8, 16, 32, 64, 128, 1024])
def test_paper_is_solved_exactly(d):
    exact, queries, *_ = tally(paper, d, 3 if d > 128 else 50)
    assert exact.all()
    assert np.median(queries) <= 80 * d + 1000
    exact, queries, *_ = tally(paper, d, 1 if d > 128 else 20, max_queries=40 * d + 500)
    assert exact.mean() >= 0.9
    assert queries.max() <= 40 * d + 500


@pytest.mark.parametrize("family", [linear, sphere])
@pytest.mark.parametrize("d", [32, 128])
def test_smooth_families_within_150d(family, d):
    exact, queries, *_ = tally(family, d, 40)
    assert (exact * (queries <= 150 * d)).mean() >= 0.95


@pytest.mark.parametrize("d", [32, 128])
@pytest.mark.parametrize("per_feature", [300, None])
@pytest.mark.parametrize(
    ("family", "options"),
    [
        (basins, {}),
        (basins, {"real_weights": True, "steepness": 0.2}),
        (rules, {}),
        (rules, {"min_size": 3, "max_size": 6}),
    ],
)
def test_families_with_many_optima(family, options, per_feature, d):
    exact, *_ = tally(family, d, 20, max_queries=per_feature and per_feature * d, **options)
    assert exact.mean() >= 0.9


@pytest.mark.parametrize("kind", ["logistic", "boosting"])
def test_trained_models(kind):
    # By distance: on trees the search also finds slivers that are thinner than the truth's steps.
    assert tally(trained, 6, 5, kind=kind)[2].mean() >= 0.95


@pytest.mark.parametrize(
    ("family", "budget", "scores", "least"),
    [
        (linear, 150, True, 0.95),
        (sphere, 150, True, 0.95),
        (paper, 300, True, 0.95),
        (basins, 2000, True, 0.9),
        (rules, 2000, True, 0.9),
        (linear, 1000, False, 0.9),
    ],
)
def test_precision_comes_early(family, budget, scores, least):
    assert tally(family, 32, 40, max_queries=budget, scores=scores)[3].mean() >= least


def test_the_papers_model_at_128_features_from_labels():
    exact, queries, *_ = tally(paper, 128, 20)
    assert (exact.all(), np.median(queries) <= 4500) == (True, True)


@pytest.mark.parametrize("size", [12, 16])
def test_a_long_conjunction_is_found(size):
    assert tally(rules, 20, 3, rules=1, min_size=size, max_size=size)[0].all()


def test_a_long_list_is_exact():
    assert solve(paper, 16, 0, top_k=200)[0]


@pytest.mark.parametrize("budget", [1, 2, 17, 100, 400])
def test_any_budget_is_kept(budget):
    assert solve(rules, 12, 0, max_queries=budget)[1] <= budget


@pytest.mark.parametrize("family", [linear, sphere])
def test_500_labels_rank_a_flat_boundary(family):
    assert tally(family, 32, 30, max_queries=500)[3].mean() >= 0.8


@pytest.mark.parametrize(("family", "budget"), [(linear, 150), (sphere, 700), (paper, 2000)])
def test_uneven_scores_are_no_worse_than_none(family, budget):
    settings = {"max_queries": budget, "unevenness": 0.3}
    with_scores, without = (tally(family, 16, 20, scores=s, **settings)[3] for s in (True, False))
    assert with_scores.mean() >= max(0.8, without.mean() - 0.05)
