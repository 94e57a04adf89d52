"""The measures of a flip, against values worked out by hand."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import rankdata

from dfest_cli.core import Explanation, Goal, Oracle, Predictor, Space, Truth
from dfest_cli.core.cost import COSTS
from dfest_cli.core.flips import FlipPool
from dfest_cli.core.moves import Axis, Swaps
from dfest_cli.core.real_rows import RealRows
from dfest_cli.metrics.diversity import diversity
from dfest_cli.metrics.durability import durability

MOVES = [Axis(0, 1.0), Axis(1, 1.0), Swaps(2, np.array([1.0, 2.0]), cost=1.0)]


def scene(points, distance="euclidean"):
    """The label changes where the first number passes 1."""
    space = Space(np.zeros(3), MOVES, cost=COSTS[distance])
    oracle = Oracle(Predictor(lambda at: at[:, 0] > 1), space, Goal(own=np.array([False])))
    truth = Truth(np.empty((0, 4)), np.empty(0), 0, None, oracle=oracle, nudge=0.2)
    points = np.reshape(points, (-1, 3)).astype(float)
    pool = FlipPool.of(space.encode(points), space.cost, points=points)
    return replace(Explanation.empty(4), pool=pool), truth


def test_diversity_counts_two_values_of_a_category_as_one_change():
    points = [[2, 0, 1], [2, 0, 2], [5, 4, 1]]
    assert diversity(*scene(points, "manhattan")) == pytest.approx((1 + 7 + 8) / 3)
    assert diversity(*scene(points)) == pytest.approx((1 + 5 + 26**0.5) / 3)
    assert diversity(*scene(points[:1])) == 0
    assert np.isnan(diversity(*scene([])))


@pytest.mark.parametrize(("past", "share"), [(1e-9, 1 / 2), (0.1, 2 / 3), (0.21, 1)])
def test_durability_is_the_share_of_a_circle_that_lies_past_the_boundary(past, share):
    assert durability(*scene([1 + past, 0, 0])) == pytest.approx(share, abs=0.07)


def test_plausibility_is_a_percentile_of_real_rows():
    rng = np.random.default_rng(0)
    x = rng.normal(size=600)
    rows = np.column_stack([x, x + rng.normal(0, 0.2, 600), rng.integers(2, size=600)])
    judge = RealRows(rows[:300], np.array([True, True, False]), np.array([False, False, True]))
    shares = [judge.share_as_strange(row, rows[-1]) for row in rows[300:]]
    assert np.quantile(shares, [0.25, 0.5, 0.75]) == pytest.approx([0.25, 0.5, 0.75], abs=0.1)
    # Each value of the first is usual, but not the two together. The second is past all the data.
    for point in ([1, -1, 0], [30, 30, 0]):
        assert judge.share_as_strange(np.array(point, float), rows[-1]) == 0


def test_the_explained_row_is_no_neighbour_of_its_own_flip():
    rows = np.random.default_rng(0).normal(size=(50, 3))
    ranks = (rankdata(rows, axis=0) - 0.5) / 50
    strangeness = np.sort(cdist(ranks, ranks, "cityblock"))[:, 1:6].mean(axis=1)
    judge = RealRows(rows, np.ones(3, bool), np.zeros(3, bool))
    for at in range(10):
        expected = (np.delete(strangeness, at) >= strangeness[at]).mean()
        assert judge.share_as_strange(rows[at], rows[at]) == pytest.approx(expected, abs=0.03)
    few = RealRows(rows[:6], np.ones(3, bool), np.zeros(3, bool))
    assert np.isnan(few.share_as_strange(rows[9], rows[0]))
