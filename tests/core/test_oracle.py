"""The oracle counts every row that it sends, and keeps the budget."""

import numpy as np
import pytest
from scipy.special import expit

from dfest_cli.core import BudgetExceeded, Goal, Oracle, Predictor
from dfest_cli.core.goal import StatedGoal
from dfest_cli.core.space import offsets_only


def test_the_oracle_counts_chunks_and_keeps_the_budget():
    sizes = []
    model = Predictor(lambda z: sizes.append(len(z)) or z[:, 0] > 0)
    oracle = Oracle(model, offsets_only(1024), StatedGoal(), max_queries=3000)
    oracle.enter_phase("first")
    assert oracle.flips(np.ones((2500, 1024))).all()
    with pytest.raises(BudgetExceeded):
        oracle.flips(np.ones((501, 1024)))
    assert (oracle.queries, oracle.calls, oracle.phases["first"].queries) == (2500, 3, 2500)
    assert sizes == [1024, 1024, 452]


def counting_oracle(labels_follow_scores, max_queries=None, track=True):
    """Its model flips past 0.5, though its scores tie at 0. `sent` has the rows of each call."""
    sent = []

    def decide(points):
        sent.append(len(points))
        return (points[:, 0] > 0.5).astype(int)

    def score(points):
        sent.append(len(points))
        return expit(np.outer(points[:, 0], [-1, 1]))

    model = Predictor(decide, score, labels_follow_scores)
    return Oracle(model, offsets_only(1), Goal(own=np.array([0])), max_queries, track), sent


POINTS = [[-1], [0.2], [1]]


@pytest.mark.parametrize(
    ("follows", "flips", "queries"),
    [(True, [0, 1, 1], 3), (False, [0, 0, 1], 6), (None, [0, 0, 1], 6)],
)
def test_a_margin_costs_a_query_for_each_row_sent(follows, flips, queries):
    oracle, sent = counting_oracle(follows)
    assert (oracle.margins(POINTS) > 0).tolist() == flips
    assert (oracle.queries, oracle.calls) == (sum(sent), len(sent))
    assert oracle.queries == queries


def test_what_remains_allows_for_dear_margins_unless_they_are_forgone():
    oracle, sent = counting_oracle(False, max_queries=5)
    assert oracle.affordable(99) == 2
    with pytest.raises(BudgetExceeded):
        oracle.margins(POINTS)
    assert (oracle.queries, sent) == (0, [])
    oracle.forgo_margins()
    assert oracle.affordable(99) == 5


def test_each_track_shows_only_what_it_may():
    shown = {
        track: counting_oracle(False, track=track)[0].scores(POINTS).tolist()
        for track in (True, "rounded", False)
    }
    assert shown[True] == pytest.approx(expit([-1, 0.2, 1]))
    assert (shown["rounded"], shown[False]) == ([0.27, 0.55, 0.73], [0, 0, 1])


def test_lent_queries_are_charged_unless_they_are_outside_the_budget():
    oracle, sent = counting_oracle(True, max_queries=10)
    share = oracle.lend("search", 4)
    share.flips(POINTS)
    with pytest.raises(BudgetExceeded):
        share.flips(POINTS)
    assert (share.remaining, oracle.remaining, oracle.lend("rest", 99).remaining) == (1, 7, 7)

    oracle.lend("proof", outside_budget=True).flips(POINTS * 5)
    assert (oracle.remaining, oracle.queries, sum(sent)) == (7, 18, 18)
    assert oracle.lent["search"].queries == 3
    assert not oracle.lend("again", labels_only=True).has_scores


def test_an_answer_is_safe_from_a_model_that_reuses_its_array():
    buffer = np.zeros(1, dtype=bool)

    def decide(points):
        buffer[:] = points[:, 0] > 0
        return buffer

    oracle = Oracle(Predictor(decide), offsets_only(1), StatedGoal())
    first = oracle.flips([[1]])
    oracle.flips([[-1]])
    assert first.tolist() == [True]
