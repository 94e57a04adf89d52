"""An explanation, and the selections from its pool of flips."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dfest_cli.core import Explanation
from dfest_cli.core.cost import EUCLIDEAN
from dfest_cli.core.flips import FlipPool


def test_flips_keep_the_nearest_of_each_cluster():
    explanation = Explanation.from_flips([[3, 0.1], [0, -2], [1, 0]])
    assert explanation.clusters.tolist() == [[1, 0], [0, -1]]
    assert explanation.distances.tolist() == [1, 2]


@given(st.integers(0, 2**32), st.sampled_from([None, 1, 3]))
def test_the_simplest_flips_equal_brute_force(seed, max_changes):
    rng = np.random.default_rng(seed)
    offsets = rng.normal(size=(30, 8)) * (rng.random((30, 8)) < 0.6)
    offsets = offsets[offsets.any(axis=1)]
    sizes, distances = np.count_nonzero(offsets, axis=1), np.linalg.norm(offsets, axis=1)
    expected = [
        (size, distance)
        for size, distance in sorted(zip(sizes, distances, strict=True))
        if distance == distances[sizes <= size].min() and size <= (max_changes or sizes.min() + 4)
    ]
    pool = FlipPool.of(offsets, EUCLIDEAN)
    simplest = pool.simplest(max_changes)
    assert np.count_nonzero(simplest.offsets, axis=1).tolist() == [size for size, _ in expected]
    assert simplest.distances == pytest.approx([distance for _, distance in expected])
    assert pool.nearest().distances == pytest.approx([distances.min()])


def test_interactions_keep_their_order_whatever_joins_the_pool():
    interactions = np.array([[2.0, 2.0], [0.0, -1.0], [3.0, 0.0]])
    explanation = Explanation.from_search(interactions, np.array([[0.5, 0.1]]), EUCLIDEAN)
    explanation = explanation.joined_by(np.array([[0.0, 0.2]]), EUCLIDEAN).top(2)
    assert explanation.pool.interactions().offsets.tolist() == interactions[:2].tolist()
    assert (explanation.distance, len(explanation.pool)) == (0.2, 4)
