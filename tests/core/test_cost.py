"""The space owns the cost. What is a sum over features follows it, and what is geometry says so."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from dfest_cli.core import CannotRun, Cost, Goal, Oracle, Predictor, Problem, Space
from dfest_cli.core.moves import Axis
from dfest_cli.explainers import dfest
from dfest_cli.models.inside import read_inside
from dfest_cli.search.exact.solve import solve


class Absolute(Cost):
    def terms(self, moves):
        return np.abs(moves)

    def distance_of_sum(self, total):
        return total


def oracle_under(**cost):
    """A tree that flips past 0.3 on two features together, or past 0.5 on the third."""
    grid = np.stack(np.meshgrid([0.2, 0.4], [0.2, 0.4], [0.4, 0.6]), axis=-1).reshape(-1, 3)
    tree = DecisionTreeClassifier().fit(grid, (grid[:, :2] > 0.3).all(axis=1) | (grid[:, 2] > 0.5))
    space = Space(np.zeros(3), [Axis(column, 1.0) for column in range(3)], **cost)
    goal = Goal(own=np.array([False]), classes=tree.classes_)
    return Oracle(Predictor(tree.predict), space, goal), read_inside(tree), tree.predict


@pytest.mark.parametrize(
    ("cost", "nearest", "distance"),
    [({}, [0.3, 0.3, 0], 0.3 * 2**0.5), ({"cost": Absolute()}, [0, 0, 0.5], 0.5)],
)
def test_the_solver_proves_the_nearest_flip_in_the_spaces_own_cost(cost, nearest, distance):
    oracle, inside, decide = oracle_under(**cost)
    proof = solve(inside, oracle.space, oracle.goal, decide, np.empty((0, 3)), seconds=60)
    assert proof.points[0] == pytest.approx(nearest, abs=1e-5)
    assert (proof.is_proved, proof.lower_bound) == (True, pytest.approx(distance, rel=1e-4))


@pytest.mark.parametrize("task", ["nearest", "clusters"])
def test_a_search_that_needs_euclidean_geometry_says_so(task):
    problem = Problem(oracle_under(cost=Absolute())[0], 8, 10, np.empty((0, 3)), task)
    with pytest.raises(CannotRun, match="needs Euclidean distance"):
        dfest.explain(problem, np.random.default_rng(0))
