"""The metrics, against the authors' values and brute force."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dfest_cli.core import Explanation, directions
from dfest_cli.core.clusters import all_clusters
from dfest_cli.core.truth import Truth
from dfest_cli.ground_truth import paper, rules
from dfest_cli.metrics.agreement import agreement
from dfest_cli.metrics.instability import instability_ratio
from dfest_cli.metrics.precision import precision_at_k
from dfest_cli.metrics.ranking_loss import deciding_part, ranking_loss

# Values that the notebook of Kelly and Jiang returns for these inputs.
EXAMPLES = json.loads((Path(__file__).parents[1] / "data" / "worked_examples.json").read_text())
seeds = st.integers(0, 2**32)


def clusters(rows):
    return np.array(rows, dtype=np.int8)


def answer_of(rows):
    return Explanation(clusters(rows))


def truth_of(rows, distances=None, k=None):
    distances = np.arange(1.0, len(rows) + 1) if distances is None else np.array(distances)
    return Truth(
        clusters(rows), distances, k or len(rows), lambda asked: 2.0 * np.abs(asked).sum(axis=1)
    )


@pytest.mark.parametrize("example", EXAMPLES["paper_model"])
def test_published_distances(example):
    model = paper.Paper(clusters(example["best_cluster"]), np.array(example["multipliers"]))
    asked, expected = clusters(example["clusters"]), np.array(example["distances"])
    assert model.distances(asked) == pytest.approx(expected)
    boundary = directions(asked) * expected[:, None]
    assert model.flips(boundary * 1.000001).all()
    assert not model.flips(boundary * 0.999999).any()


@pytest.mark.parametrize("example", EXAMPLES["ranking_loss"])
def test_published_losses(example):
    loss = ranking_loss(answer_of(example["answer"]), truth_of(example["truth"]))
    assert loss == pytest.approx(example["loss"])


def test_any_order_of_ties_is_exact_even_past_place_k():
    truth = truth_of([[1, 0], [0, 1], [1, 1], [-1, 1]], [1, 2, 2, 2], k=3)
    answer = answer_of([[1, 0], [-1, 1], [0, 1]])
    assert ranking_loss(answer, truth) == 0
    assert precision_at_k(answer, truth) == 1


def test_ties_cannot_stand_in_for_a_better_cluster():
    truth = truth_of([[1, 0], [0, 1], [1, 1]], [1, 2, 2], k=2)
    assert precision_at_k(answer_of([[0, 1], [1, 1]]), truth) == 0.5


def test_an_empty_answer_is_one_zero_vector():
    # Costs: 1 * (1 + 1) - 1 and 2 * (2 + 1) - 1, over k * d = 4.
    assert ranking_loss(answer_of(np.empty((0, 2))), truth_of([[1, 0], [1, 1]])) == 1.5


def test_agreement_and_instability():
    truth = truth_of([[1, -1, 0, 0]], [0.5])
    for weights, expected in (
        ([3, 2, 1, 0], [1, 0.5]),
        ([3, 0, 1, 0], [0.5, 0.5]),
        ([0] * 4, [0, 0]),
    ):
        answer = Explanation.from_weights(weights)
        assert [agreement(answer, truth, signed) for signed in (False, True)] == expected
    assert instability_ratio(answer_of([[0, 0, 1, 0]]), truth) == 0.25
    assert instability_ratio(answer_of([]), truth) == 0


@given(seeds)
def test_the_stored_part_of_the_truth_gives_the_same_scores(seed):
    rng = np.random.default_rng(seed)
    truth = rules.build(6, rng, rules=2).truth(8)
    answer = rng.permutation(np.unique(np.vstack([truth.clusters, all_clusters(6)[::40]]), axis=0))[
        :8
    ]
    part = deciding_part(answer, truth)
    for score in (ranking_loss, precision_at_k):
        assert score(answer_of(answer), part) == score(answer_of(answer), truth)
