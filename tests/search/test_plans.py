"""The pieces of a climb, each against brute force."""

from itertools import product

import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from dfest_cli.core import Space
from dfest_cli.core.cost import COSTS
from dfest_cli.core.moves import Axis, Swaps
from dfest_cli.models.inside import read_inside
from dfest_cli.search.guides.leaves import Columns, Leaves
from dfest_cli.search.nearest.options import Options
from dfest_cli.search.nearest.plans import Knapsack
from dfest_cli.search.nearest.profiles import ladders_within
from dfest_cli.search.nearest.spaces import Spaces


def mixed_space(rng, cost=COSTS["euclidean"]):
    row = np.array([rng.uniform(-1, 1), rng.integers(10), rng.choice([1, 2, 5, 20]), 0])
    moves = [
        Axis(0, 2.0, -1, 1),
        Axis(1, 12.0, 0, 9, step=1),
        Axis(2, 30.0, 1, 20, levels=np.array([1.0, 2, 5, 20])),
        Swaps(3, np.array([1.0, 2, 3]), 1 / 3),
    ]
    return Space(row, moves, cost=cost)


def test_stacked_spaces_allow_what_each_does():
    rng = np.random.default_rng(0)
    each = [mixed_space(rng) for _ in range(9)]
    spaces = Spaces(each)
    wanted = np.dstack([rng.normal(size=(9, 50, 3)) / 3, np.zeros((9, 50, 3))])
    allowed = spaces.project(wanted)
    assert (allowed == [space.project(own) for space, own in zip(each, wanted, strict=True)]).all()

    outward = spaces.snapped_outward(wanted[..., :3])
    for space, moves, reached in zip(each, wanted[..., 2], outward[..., 2], strict=True):
        levels = space.levels.choices[0]
        for move, level in zip(moves, reached, strict=True):
            beyond = levels[levels / move >= 1]
            assert level == (beyond[np.abs(beyond).argmin()] if len(beyond) else 0)


@pytest.mark.parametrize("most_changes", [None, 2])
@pytest.mark.parametrize("cost", COSTS.values())
def test_plans_keep_their_limits_and_are_nearly_the_best(cost, most_changes):
    rng = np.random.default_rng(1)
    n = 60
    options = Options(Spaces([mixed_space(rng, cost) for _ in range(n)]), 3)
    radii = rng.uniform(0.2, 0.7, n)
    moves = options.moves(ladders_within(options, radii, rng))
    costs, most = options.costs(moves), cost.terms(radii)
    gains = rng.normal(size=moves.shape) * np.abs(moves) ** 0.5
    limit = most_changes and np.full(n, most_changes)
    knapsack = Knapsack(options, gains, costs, most, limit)
    chosen = knapsack.plans(np.array([1.0]), np.full(n, np.inf)).chosen[:, 0]

    every = np.array(list(product(*np.split(options.numbers, options.starts[1:]))))
    is_simple = (~options.is_stay[every]).sum(axis=1) <= (most_changes or 4)
    fits = (costs[:, every].sum(axis=2) <= most[:, None]) & is_simple
    best = np.where(fits, gains[:, every].sum(axis=2), 0).max(axis=1)
    lines = np.arange(n)[:, None]
    assert (costs[lines, chosen].sum(axis=1) <= most * (1 + 1e-12)).all()
    assert ((~options.is_stay[chosen]).sum(axis=1) <= (most_changes or 4)).all()
    assert np.isclose(gains[lines, chosen].sum(axis=1), best).mean() >= 0.9


@pytest.mark.parametrize("kind", [RandomForestClassifier, GradientBoostingClassifier])
@pytest.mark.parametrize("slope", [1.0, -3.0])
def test_one_walk_gives_what_the_model_says_of_each_single_move(kind, slope):
    rng = np.random.default_rng(2)
    data = rng.normal(size=(400, 4))
    labels = data[:, 0] * data[:, 1] + data[:, 2] > 0
    model = make_pipeline(StandardScaler(), kind(n_estimators=20, max_depth=5, random_state=0))
    inside = read_inside(model.fit(data, labels))
    own, base = inside.matrix(data[:5]), rng.normal(size=(5, 4)) / 8
    columns = Columns(own, np.tile(np.arange(4), (5, 1)), np.full(own.shape, slope))
    leaves = Leaves(inside.scorer, columns, own + slope * base, np.full(5, 0.8))
    cuts, gains, own_gains = leaves.best_cuts(np.tile([-1.0, 1.0], (5, 1)), base, 6)

    def gain(row, axis, moves):
        offsets = np.tile(base[row], (len(moves) + 1, 1))
        offsets[:, axis] = [0, *moves]
        leads = inside.scorer.scores(own[row] + slope * offsets) @ [-1, 1]
        return leads[1:] - leads[0]

    assert np.count_nonzero(cuts) > 20
    for row, axis in product(range(5), range(4)):
        expected = gain(row, axis, [*cuts[row, axis] * (1 + 1e-9), base[row, axis]])
        assert [*gains[row, axis], own_gains[row, axis]] == pytest.approx(expected, abs=1e-6)
        assert gains[row, axis].max() >= gain(row, axis, np.linspace(-0.79, 0.79, 300)).max() - 1e-6
