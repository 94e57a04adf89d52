"""Each stage on its own, given the flips that an earlier one might have found."""

import numpy as np
import pytest
from scipy.special import expit

from dfest_cli import explain
from dfest_cli.core import Explanation, Goal, Space
from dfest_cli.core.calls import ModelFailed
from dfest_cli.core.moves import Axis, Rule
from dfest_cli.stages.case import EarlierFlips, Entrant
from dfest_cli.stages.harden import harden
from dfest_cli.stages.pipeline import FINDING, run_stages, second_try
from dfest_cli.stages.recall import recall
from dfest_cli.stages.search import search
from dfest_cli.stages.synergy import synergy
from dfest_cli.stages.verify import verify
from dfest_cli.stages.witness import witness


def past(cut):
    return lambda points: (points[:, 0] > cut).astype(int)


def probabilities(margin):
    return lambda points: expit(np.outer(margin(points), [-1, 1]))


def bounded(highest=np.inf, rules=()):
    return Space(np.zeros(3), [Axis(at, 1.0, -9, highest) for at in range(3)], rules)


def test_label_ends_the_rows_that_need_no_search(case_of):
    assert (case_of(past(1)).is_open, case_of(past(1)).facts.label) == (True, 0)
    assert case_of(past(-1), goal=Goal(target=1)).facts.status == "already target"
    assert case_of(past(1), space=Space(np.zeros(3), [])).facts.status == "no free features"
    assert case_of(lambda points: np.arange(len(points)) == 7).facts.status == "unstable"


@pytest.mark.parametrize(("cut", "follows"), [(1, True), (0.5, False)])
def test_label_finds_out_whether_labels_follow_scores(case_of, cut, follows):
    case = case_of(past(cut), score=probabilities(lambda z: z[:, 0] - 1), follows=None)
    assert case.oracle.labels_follow_scores is follows


def test_search_shares_calls_between_rows_and_leaves_queries_for_the_checks(case_of):
    calls = []

    def never(points):
        calls.append(len(points))
        return np.zeros(len(points))

    cases = [case_of(never, max_queries=600) for _ in range(5)]
    calls.clear()
    search(cases)
    assert all(count % 5 == 0 for count in calls)
    assert all(50 <= case.oracle.budget.left <= 60 for case in cases)


def test_an_entrant_is_charged_only_for_its_own_queries(case_of):
    def explain(problem, rng):
        problem.oracle.flips(np.ones((problem.oracle.affordable(99), 3)))
        return Explanation.from_weights([1, 0, 0])

    case = case_of(past(1))
    case.entrant = Entrant(explain, np.random.default_rng(0), max_queries=7)
    run_stages([case])
    assert (case.facts.status, case.oracle.lent["search"].queries) == ("ok", 7)
    assert case.explanation.distance == pytest.approx(1)


def test_recall_keeps_the_old_flips_that_still_flip_and_are_allowed(case_of):
    case = case_of(past(1), space=bounded(highest=3))
    left = case.oracle.budget.left
    case.earlier = EarlierFlips(np.array([[0.5, 0, 0], [2, 1, 0], [4, 0, 0]]), label=1)
    recall([case])
    assert case.explanation.offsets.tolist() == [[2, 1, 0]]
    assert (case.facts.advice_holds, case.oracle.budget.left) == (False, left)


def test_advice_holds_only_if_it_gives_the_same_class_as_before(case_of):
    case = case_of(lambda points: np.floor(points[:, 0]).astype(int))
    case.earlier = EarlierFlips(np.array([[2.5, 0, 0]]), label=1)
    recall([case])
    assert (case.facts.advice_holds, len(case.explanation.pool)) == (False, 1)


def test_harden_moves_a_flip_off_the_boundary(case_of):
    case = case_of(past(1), [[1.0001, 0, 0]], durable=0.1, max_queries=8000)
    harden([case])
    assert 1.09 <= case.explanation.offsets[0, 0] <= 1.15


def test_verify_rounds_away_from_the_row_and_drops_needless_changes(case_of):
    case = case_of(past(1.23456), [[1.234567, 0.3, 0]])
    verify([case])
    assert case.facts.status == "ok"
    assert case.explanation.pool.simplest(None).points.tolist() == [[1.235, 0, 0]]


def test_verify_rounds_less_where_rounding_would_lose_the_flip(case_of):
    case = case_of(lambda z: np.abs(z[:, 0] - 1.23457) < 2e-5, [[1.234567, 0, 0]])
    verify([case])
    assert case.explanation.pool.nearest().points.tolist() == [[1.23457, 0, 0]]


def test_verify_keeps_a_change_that_a_rule_demands(case_of):
    rule = Rule([0, 1], lambda points: points[:, 1] >= points[:, 0])
    case = case_of(past(1), [[1.5, 1.5, 0]], space=bounded(rules=[rule]))
    verify([case])
    assert case.explanation.pool.simplest(None).points.tolist() == [[1.5, 1.5, 0]]


def test_verify_reports_no_flip_that_holds_only_once(case_of):
    def first_of_each_call(points):
        return (points[:, 0] > 1) & (np.arange(len(points)) == 0)

    case = case_of(first_of_each_call, [[2, 0, 0]])
    verify([case])
    assert case.facts.status == "unstable"


def test_a_row_that_its_scores_misled_is_searched_again_from_labels(case_of):
    score = probabilities(lambda z: z[:, 0] - 1)
    case = case_of(past(2), score=score, max_queries=8000)
    run_stages([case], FINDING)
    assert case.retries_from_labels
    second_try([case])
    assert case.facts.status == "ok"
    assert case.explanation.distance == pytest.approx(2, rel=0.01)


def test_witnesses_lie_just_short_of_the_nearest_flip(case_of):
    asked = []
    case = case_of(lambda points: asked.append(points) or past(1)(points), [[1.1, 0, 0]])
    run_stages([case], (verify, witness))
    assert asked[-1][:, 0] == pytest.approx([1.0978, 1.089, 1.045, 0.88])
    assert case.facts.witnesses == [1, 1, 1, 0]


def test_synergy_is_the_share_of_the_effect_that_needs_both_changes(case_of):
    def margin(z):
        return z[:, 0] + z[:, 1] + 3 * z[:, 0] * z[:, 1] - 4

    case = case_of(lambda z: (margin(z) > 0).astype(int), [[1, 1, 0]], score=probabilities(margin))
    run_stages([case], (verify, synergy))
    assert case.explanation.pool.nearest().synergies.tolist() == [0.6]


def test_a_flip_stands_without_its_synergy_if_the_scores_fail(case_of):
    def down(points):
        raise ModelFailed("503")

    case = case_of(lambda z: (z[:, :2] > 0.5).all(axis=1), [[1, 1, 0]], score=down)
    run_stages([case], (verify, synergy))
    assert case.facts.status == "ok"
    assert np.isnan(case.explanation.pool.synergies).all()


def test_synergy_is_left_empty_where_a_rule_forbids_a_change_alone(case_of):
    def margin(z):
        assert (z[:, 0] <= z[:, 1]).all()
        return z[:, 0] - 1

    space = bounded(rules=[Rule([0, 1], lambda points: points[:, 0] <= points[:, 1])])
    case = case_of(past(1), [[2, 2, 0]], score=probabilities(margin), space=space)
    run_stages([case], (verify, synergy))
    assert np.isnan(case.explanation.pool.synergies).all()


def test_scores_that_are_in_doubt_leave_queries_for_a_second_try(case_of):
    score = probabilities(lambda z: z[:, 0] - 99)
    case = case_of(past(99), score=score, follows=None, max_queries=4000)
    search([case])
    assert case.oracle.budget.left >= 0.1 * 3500 + 100


def test_an_entrants_flips_are_ranked_as_the_model_saw_them(case_of):
    def explain(problem, rng):
        return Explanation.from_flips([[9, 0.8, 0], [1, 1, 1]])

    case = case_of(past(0.5), space=bounded(highest=1))
    case.entrant = Entrant(explain, np.random.default_rng(0), None)
    run_stages([case])
    assert case.explanation.clusters.tolist() == [[1, 1, 0], [1, 1, 1]]


def test_a_small_budget_does_not_make_a_steady_model_seem_unstable():
    # The flips are in slivers, from which rounding takes them.
    data = np.random.default_rng(0).uniform(0, 1, (300, 3))

    def decide(rows):
        return (rows.sum(axis=1) > 2) & (rows * 1000 % 1 > 0.1).all(axis=1)

    results = explain(decide, data[:150], data=data, max_queries=100, look_again=0)
    assert {result.status for result in results} == {"ok"}
