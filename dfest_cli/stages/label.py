"""Asks what the model says of each row, and ends the rows that need no search."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

import numpy as np

from dfest_cli import statuses
from dfest_cli.core import Goal, Problem
from dfest_cli.core.arrays import BATCH_CELLS, Floats, Labels, Output, batches
from dfest_cli.core.calls import Dialogue, ModelFailed
from dfest_cli.core.goal import RangeGoal
from dfest_cli.core.labels import named_among
from dfest_cli.errors import UserError, suggest
from dfest_cli.search import sweeps
from dfest_cli.search.nearest.frontier import Frontier
from dfest_cli.search.nearest.starts import blind_draws
from dfest_cli.stages.case import Case, side_by_side

REPEATS = 8  # The row is sent so often, to catch a model that answers at random.
CLASS_SAMPLE = 32  # So many rows of the data show which classes a function gives.
AGREEMENT_SAMPLE = 64  # So many rows, and as many random points, compare labels with scores.
SAMPLE_SHARE = 0.1  # Neither sample takes a larger share of the budget than this.
LEGAL_SAMPLE = 4096  # So many moves of each kind are tried before a row is said to have none.
SLIP = 0.8  # A name that is this much like that of a class is taken for a slip.


def label(cases: Sequence[Case]) -> None:
    side_by_side(_label, cases)
    unknown = [case for case in cases if case.is_open and case.oracle.labels_follow_scores is None]
    side_by_side(_compare, [case for case in unknown if case.oracle.has_scores])


def labels_match_scores(problem: Problem) -> Dialogue[bool]:
    """Whether the likeliest class is the label, at some rows of the data and random points."""
    labels, scores = yield from _sample(problem)
    return bool(problem.goal.same(labels, problem.goal.labels(scores)).all())


def _sample(problem: Problem) -> Dialogue[tuple[Labels, Output]]:
    oracle, space = problem.oracle, problem.space
    # There are two kinds of point, and each is sent twice.
    count = int(min(AGREEMENT_SAMPLE, SAMPLE_SHARE * oracle.budget.left / 4))
    frontier = Frontier(space, space.unit, None)
    drawn = blind_draws(frontier, count, space.unit, np.random.default_rng(0))
    offsets = space.project(np.concatenate([drawn, problem.background[:count]]))
    decisions, scores = yield from oracle.ask_decisions_and_scores(space.decode(offsets))
    return oracle.goal.labels(decisions), scores


def _label(case: Case) -> Dialogue[None]:
    oracle = case.oracle
    points = np.tile(case.space.row, (REPEATS, 1))
    if oracle.goal.target_is_unseen:
        points = np.concatenate([points, _class_sample(case.problem)])
    output = yield from oracle.ask_decisions(points)

    oracle.goal = _with_target_as_spelt(oracle.goal, output).around(output)
    case.facts.label = oracle.goal.own.tolist()[0]
    _end_if_nothing_to_find(case, output[:REPEATS])


def _compare(case: Case) -> Dialogue[None]:
    """A class of the user's own may label rows as it likes, whatever its scores say."""
    oracle = case.oracle
    try:
        labels, scores = yield from _sample(case.problem)
    except ModelFailed:
        # If it was the labels that failed, the search will meet that too.
        oracle.ignore_scores()
        return
    if not _are_among(np.append(labels, oracle.goal.own), oracle.goal.classes_of(scores.shape[1])):
        classes = _labels_by_column(labels, scores)
        if classes is None or oracle.goal.own[0] not in classes.tolist():
            oracle.ignore_scores()
            return
        oracle.goal = replace(oracle.goal, classes=classes)
    if not oracle.goal.reached(oracle.goal.classes_of(scores.shape[1])).any():
        oracle.ignore_scores()  # No column of them is the target's.
        return
    is_matching = bool(oracle.goal.same(labels, oracle.goal.labels(scores)).all())
    oracle.labels_follow_scores = is_matching
    case.scores_are_in_doubt = is_matching


def _are_among(labels: Labels, classes: Labels) -> bool:
    return set(labels.tolist()) <= set(classes.tolist())


def _labels_by_column(labels: Labels, scores: Output) -> Labels | None:
    """The usual label where each column is the likeliest, if that tells the columns apart."""
    likeliest = scores.argmax(axis=1)
    usual = []
    for column in range(scores.shape[1]):
        counts = Counter(labels[likeliest == column].tolist())
        usual += [label for label, _ in counts.most_common(1)]
    return np.fromiter(usual, dtype=object) if len(set(usual)) == scores.shape[1] else None


def _class_sample(problem: Problem) -> Floats:
    count = int(min(CLASS_SAMPLE, SAMPLE_SHARE * problem.oracle.budget.left))
    return problem.space.decode(problem.space.project(problem.background[:count]))


def _with_target_as_spelt(goal: Goal, output: Output) -> Goal:
    """A function does not list its classes, so its target is matched to those that it gives.

    So is that of a model which predicts other names than those in its `classes_`.
    """
    if goal.target is None:
        return goal
    labels = goal.labels(output)
    if goal.classes is not None and _are_among(labels, goal.classes):
        if goal.target_is_unseen:
            _refuse_slip(goal.target, goal.classes)
        return goal
    matches = named_among(set(labels.tolist()), goal.target)
    if len(matches) == 1:
        return replace(goal, target=matches[0], target_is_unseen=False)
    return replace(goal, target_is_unseen=True)


def _refuse_slip(target: Any, classes: Labels) -> None:
    """Any other name may be a rare decision of the model's, such as to refer a case."""
    names = [str(each) for each in classes.tolist()]
    if close := get_close_matches(str(target), names, n=1, cutoff=SLIP):
        remedy = suggest(target, close)
        raise UserError(f"target_class: the model has no class '{target}'. {remedy}")


def _end_if_nothing_to_find(case: Case, repeats: Output) -> None:
    goal = case.oracle.goal
    if not goal.same(goal.labels(repeats), goal.own).all():
        case.end(statuses.UNSTABLE, "the model gave this row different labels. Fix its seed")
    elif goal.reached(repeats).any():
        what = "a value in the target range" if isinstance(goal, RangeGoal) else "the target class"
        case.end(statuses.ALREADY_TARGET, f"the model gives this row {what} as it is")
    elif not case.problem.n_features:
        case.end(statuses.NOTHING_FREE, "every feature is held fixed")
    elif case.entrant is None and not case.settings.exact and not _can_move(case.problem):
        case.end(statuses.NONE_FOUND, "no legal move turned up: each one tried breaks a rule")


def _can_move(problem: Problem) -> bool:
    """It tries more points than a search would, and asks the model about none."""
    space = problem.space
    if not space.rules:
        return True

    def tried() -> Iterator[Floats]:
        yield problem.background[:CLASS_SAMPLE]
        frontier = Frontier(space, problem.max_radius, None)
        count = min(LEGAL_SAMPLE, BATCH_CELLS // problem.n_features)
        yield blind_draws(frontier, count, problem.max_radius, np.random.default_rng(0))
        yield problem.background
        coordinates, moves = sweeps.single_moves(space, LEGAL_SAMPLE // max(1, len(space.axes)))
        for part in batches(len(moves), problem.n_features):
            yield sweeps.alone(space, coordinates[part], moves[part])

    return any(space.project(offsets).any() for offsets in tried())
