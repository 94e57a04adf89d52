"""A row of a real table, as the ground truth of a benchmark's trials."""

from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

from dfest_cli import statuses
from dfest_cli.core import CannotRun, Predictor, Problem
from dfest_cli.core.calls import answer_alone
from dfest_cli.core.goal import RangeGoal
from dfest_cli.errors import UserError
from dfest_cli.ground_truth.real import Real
from dfest_cli.stages.case import Case
from dfest_cli.stages.label import label, labels_match_scores

if TYPE_CHECKING:
    from dfest_cli.problems.study import Study


class TableRow(Real):
    """The row that a seed picks. `number` is its place among the study's rows."""

    def __init__(self, study: "Study", seed: int) -> None:
        self.study = study
        self.number = _lacking_the_target(study).at(seed)
        subject = study.subject
        case = _labelled(study, self.number)
        if case.facts.status in statuses.FAULTS:
            raise UserError(case.facts.reason)
        if not case.is_open:
            raise CannotRun(case.facts.reason)

        problem = case.problem
        super().__init__(
            _with_true_margins(subject.model.predictor(), problem),
            problem.space,
            problem.goal,
            problem.max_radius,
            problem.background,
            subject.model.read_inside,
            subject.settings.model_copy(update={"exact_seconds": study.options.exact_seconds}),
        )


class _RowsToExplain:
    """Those of a study that lack the target. The model is asked only as far as the seeds reach."""

    def __init__(self, study: "Study") -> None:
        self._study = study
        self._found: list[int] = []
        self._n_asked = 0
        goal = study.subject.model.goal
        if goal.target is None and not isinstance(goal, RangeGoal):
            self._n_asked = len(study.subject.schema.rows)
            self._found = list(range(self._n_asked))

    def at(self, seed: int) -> int:
        study = self._study
        n_rows = len(study.subject.schema.rows)
        while len(self._found) <= seed and self._n_asked < n_rows:
            if _labelled(study, self._n_asked).facts.status != statuses.ALREADY_TARGET:
                self._found.append(self._n_asked)
            self._n_asked += 1
        if seed >= len(self._found):
            kind = "rows" if study.options.rows else "held-out rows"
            if len(self._found) < n_rows:
                kind += " that lack the target"
            raise CannotRun(f"the table has {len(self._found):,} {kind}, so seeds stop below that")
        return self._found[seed]


_lacking_the_target = lru_cache(maxsize=1)(_RowsToExplain)


def _labelled(study: "Study", number: int) -> Case:
    case = study.subject.case(number)
    label([case])
    return case


def _with_true_margins(model: Predictor, problem: Problem) -> Predictor:
    """An explainer fails for a false flip, so scores stand for labels only where that is sure."""
    if model.score is None or model.score == model.decide:
        return model
    if not problem.oracle.has_scores:
        return replace(model, score=None)
    is_sure = model.labels_follow_scores and answer_alone(labels_match_scores(problem))
    return replace(model, labels_follow_scores=bool(is_sure))
