"""A held-out row of a real table, as the ground truth of a benchmark's trials."""

from dataclasses import replace
from typing import TYPE_CHECKING

from dfest_cli import statuses
from dfest_cli.core import CannotRun, Predictor, Problem
from dfest_cli.core.calls import answer_alone
from dfest_cli.errors import UserError
from dfest_cli.ground_truth.real import Real
from dfest_cli.stages.label import label, labels_match_scores

if TYPE_CHECKING:
    from dfest_cli.problems.study import Study


def row_of(study: "Study", seed: int) -> Real:
    subject = study.subject
    n_rows = len(subject.schema.rows)
    if seed >= n_rows:
        raise CannotRun(f"the table has {n_rows:,} held-out rows, so seeds stop below that")
    case = subject.case(seed)
    label([case])
    if case.facts.status in statuses.FAULTS:
        raise UserError(case.facts.reason)
    if not case.is_open:
        raise CannotRun(case.facts.reason)

    problem = case.problem
    return Real(
        _with_true_margins(subject.model.predictor(), problem),
        problem.space,
        problem.goal,
        problem.max_radius,
        problem.background,
        subject.model.read_inside,
        subject.settings.model_copy(update={"exact_seconds": study.options.exact_seconds}),
    )


def _with_true_margins(model: Predictor, problem: Problem) -> Predictor:
    """An explainer fails for a false flip, so scores stand for labels only where that is sure."""
    if model.score is None or model.score == model.decide:
        return model
    if not problem.oracle.has_scores:
        return replace(model, score=None)
    is_sure = model.labels_follow_scores and answer_alone(labels_match_scores(problem))
    return replace(model, labels_follow_scores=bool(is_sure))
