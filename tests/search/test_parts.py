"""The pieces that the searches share, each against what it promises."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dfest_cli.core import Space, directions
from dfest_cli.core.budget import Budget
from dfest_cli.core.clusters import all_clusters
from dfest_cli.core.steps import drive, together
from dfest_cli.search.asking import UNSEEN, limited, remembered
from dfest_cli.search.nearest.frontier import Frontier
from dfest_cli.search.rays import first_flips, measure
from dfest_cli.search.row.shares import Shares, usual_budget


def asking(seen, *batches):
    for batch in batches:
        seen.append((yield np.array(batch, dtype=float)[:, None]).tolist())


def echo(sent):
    return lambda offsets: sent.append(offsets[:, 0].tolist()) or offsets[:, 0]


def test_searches_side_by_side_get_their_own_answers_from_shared_calls():
    first, second, sent = [], [], []
    drive(together(asking(first, [1, 2], [3]), asking(second, [4])), echo(sent))
    assert (first, second, sent) == ([[1, 2], [3]], [[4]], [[1, 2, 4], [3]])


def test_no_point_is_paid_for_twice():
    seen, sent = [], []
    drive(remembered(asking(seen, [1, 2, 1], [2, 3], [-0.0], [0.0])), echo(sent))
    assert (seen, sent) == ([[1, 2, 1], [2, 3], [0], [0]], [[1, 2], [3], [0]])


def test_a_limit_cuts_the_last_batch_and_stops_the_search():
    seen, sent = [], []
    has_ended = drive(limited(asking(seen, [1, 2], [3, 4], [5]), Budget(3)), echo(sent))
    assert (has_ended, seen, sent) == (False, [[1, 2], [3, UNSEEN]], [[1, 2], [3]])
    assert not drive(limited(asking([], [1], [2], [3]), Budget(), most_calls=2), echo(sent))
    assert sent[2:] == [[1], [2]]


@given(st.integers(0, 2**32))
def test_bisection_finds_where_each_ray_meets_a_plane(seed):
    normal = np.random.default_rng(seed).normal(size=3)
    clusters = all_clusters(3)

    def flips(offsets):
        return offsets @ normal > 1

    rays = drive(first_flips(clusters, np.tile([1.0, 50.0], (len(clusters), 1))), flips)
    drive(measure(rays, 1e-9), flips)
    assert len(rays) == (directions(clusters) @ normal > 1 / 50).sum()
    assert rays.high == pytest.approx(1 / (directions(rays.clusters) @ normal), rel=1e-8)


def test_the_frontier_keeps_the_nearest_flip_of_each_size_within_the_radius():
    frontier = Frontier(Space.around(np.zeros(3), 1.0), max_radius=4, max_changes=None)
    frontier.offer(np.array([[3.0, 0, 0], [0, 2, 0], [1, 1, 0], [3, 3, 3]]))
    assert sorted(frontier.flips().tolist()) == [[0, 2, 0], [1, 1, 0]]
    assert (frontier.best(1).tolist(), frontier.nearest().tolist()) == ([0, 2, 0], [1, 1, 0])


@pytest.mark.parametrize(("budget", "for_others"), [(1000, 100), (8000, 6500)])
def test_the_nearest_flip_gets_the_first_queries(budget, for_others):
    shares = Shares.of(Budget(budget), n_numbers=10, top_k=8)
    assert (shares.simplest, shares.clusters) == pytest.approx(
        (0.16 * for_others, 0.2 * for_others)
    )
    for version in (shares, shares.without_nearest(), shares.for_categories_alone()):
        assert sum(version) == pytest.approx(budget)


def test_the_usual_budget_grows_with_the_width_and_a_longer_list():
    assert (usual_budget(10), usual_budget(100), usual_budget(10, top_k=9)) == (8000, 25_000, 8140)
