"""The space owns the cost. What is a sum over features follows it, and what is geometry says so."""

import numpy as np
import pytest
from scipy.optimize import linprog
from sklearn.tree import DecisionTreeClassifier

from dfest_cli.core import CannotRun, Goal, Oracle, Predictor, Problem, Space
from dfest_cli.core.cost import COSTS
from dfest_cli.core.moves import Axis
from dfest_cli.explainers import dfest
from dfest_cli.models.inside import read_inside
from dfest_cli.search.exact.solve import solve

MANHATTAN = COSTS["manhattan"]


def oracle_under(**cost):
    """A tree that flips past 0.3 on two features together, or past 0.5 on the third."""
    grid = np.stack(np.meshgrid([0.2, 0.4], [0.2, 0.4], [0.4, 0.6]), axis=-1).reshape(-1, 3)
    tree = DecisionTreeClassifier().fit(grid, (grid[:, :2] > 0.3).all(axis=1) | (grid[:, 2] > 0.5))
    space = Space(np.zeros(3), [Axis(column, 1.0) for column in range(3)], **cost)
    goal = Goal(own=np.array([False]), classes=tree.classes_)
    return Oracle(Predictor(tree.predict), space, goal), read_inside(tree), tree.predict


@pytest.mark.parametrize(
    ("cost", "nearest", "distance"),
    [({}, [0.3, 0.3, 0], 0.3 * 2**0.5), ({"cost": MANHATTAN}, [0, 0, 0.5], 0.5)],
)
def test_the_solver_proves_the_nearest_flip_in_the_spaces_own_cost(cost, nearest, distance):
    oracle, inside, decide = oracle_under(**cost)
    proof = solve(inside, oracle.space, oracle.goal, decide, np.empty((0, 3)), seconds=60)
    assert proof.points[0] == pytest.approx(nearest, abs=1e-5)
    assert (proof.is_proved, proof.lower_bound) == (True, pytest.approx(distance, rel=1e-4))


def test_the_search_finds_the_flip_that_is_nearest_in_that_cost():
    problem = Problem(oracle_under(cost=MANHATTAN)[0], 8, 10, np.empty((0, 3)), "nearest")
    answer = dfest.explain(problem, np.random.default_rng(0))
    assert answer.offsets[0] == pytest.approx([0, 0, 0.5], abs=1e-3)


def test_the_search_for_clusters_needs_euclidean_geometry_and_says_so():
    problem = Problem(oracle_under(cost=MANHATTAN)[0], 8, 10, np.empty((0, 3)), "clusters")
    with pytest.raises(CannotRun, match="needs Euclidean distance"):
        dfest.explain(problem, np.random.default_rng(0))


@pytest.mark.parametrize("seed", range(20))
def test_the_steepest_manhattan_move_solves_its_linear_programme(seed):
    rng = np.random.default_rng(seed)
    slopes, room = rng.random((2, 6)) * (rng.random((2, 6)) < 0.8)
    room[rng.integers(6)] = np.inf
    total = 3 * rng.random()
    (moves,) = MANHATTAN.steepest(slopes[None], room[None], np.array([total]))
    best = linprog(-slopes, np.ones((1, 6)), [total], bounds=[(0, each) for each in room])
    assert moves @ slopes == pytest.approx(-best.fun)
    assert (moves <= room).all() and moves.sum() <= total + 1e-12
