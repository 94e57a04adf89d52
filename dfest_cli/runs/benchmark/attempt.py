"""Lets an explainer answer on one instance, through the stages that check what it claims."""

import numpy as np

from dfest_cli import statuses
from dfest_cli.core import BudgetExceeded, CannotRun, Explanation, Oracle, Problem
from dfest_cli.core.oracle import Track
from dfest_cli.errors import describe
from dfest_cli.explainers import REFERENCE, SEEING_INSIDE, SHARING
from dfest_cli.explainers.insight import InsideProblem, OpenProblem, SharedProblem
from dfest_cli.ground_truth.real import Real
from dfest_cli.ground_truth.table import TableRow
from dfest_cli.records.trial import Measurement
from dfest_cli.runs.benchmark.components import Component
from dfest_cli.runs.benchmark.instance import Built, Instance
from dfest_cli.runs.benchmark.stored_answers import stored_answer, stored_row, stored_truth
from dfest_cli.stages import search
from dfest_cli.stages.case import Case, Entrant
from dfest_cli.stages.pipeline import run_stages


class Attempt:
    """It runs as it is made. Only an explainer that declares that it cannot run raises.

    Attributes:
        measurement: all but the metrics. A forfeit has an empty answer, so that failing never
            scores better than admitting that no flip was found.
    """

    def __init__(
        self, explainer: Component, instance: Instance, track: Track, built: Built
    ) -> None:
        self._built = built
        self._explainer = explainer
        self._chosen = {}
        nearest = built.solution.nearest
        if nearest and nearest.lower_bound == np.inf:
            raise CannotRun("no flip of this row exists")

        self._case = case = Case(self._problem(instance, track), built.settings)
        try:
            rng = instance.rng(f"explainer {explainer.name}")
            case.entrant = Entrant(explainer.load(), rng, explainer.options["max_queries"])
            run_stages([case])
            self._chosen = {
                name: np.asarray(value).item() for name, value in case.explanation.settings.items()
            }
        except BudgetExceeded as error:
            case.end(statuses.OVERRAN, str(error))
        except CannotRun:
            raise
        except (Exception, SystemExit) as error:
            references = [instance.family.reference, explainer.reference]
            case.end(statuses.FAILED, describe(error, references))
        self.status, self.reason = case.facts.status, case.facts.reason
        self.measurement = self._measured()

    @property
    def holds_on_any_track(self) -> bool:
        oracle = self._case.oracle.lent.get(search.LENT_AS)
        return oracle is not None and not oracle.was_asked_for_scores

    def _problem(self, instance: Instance, track: Track) -> Problem:
        """This is the only place where an explainer is given more than the oracle."""
        built, model, use = self._built, self._built.model, self._explainer.use
        background = built.background.copy()
        problem = Problem(
            model.oracle(track), instance.top_k, model.max_radius, background, instance.task
        )
        if use == REFERENCE:
            return OpenProblem(**vars(problem), truth=built.truth, nearest=built.solution.nearest)
        if use in SEEING_INSIDE and isinstance(model, Real):
            return InsideProblem(**vars(problem), read_inside=model.read_inside)
        if use == SHARING and isinstance(model, TableRow):
            options = self._explainer.options
            chart = model.study.chart(options["rows"], options["max_queries"])
            return SharedProblem(**vars(problem), chart=chart)
        return problem

    def _measured(self) -> Measurement:
        case, built = self._case, self._built
        is_forfeit = self.status != statuses.OK
        answer = Explanation.empty(case.problem.n_features) if is_forfeit else case.explanation
        nearest = built.solution.nearest
        measurement = Measurement(
            has_nearness=True,
            is_forfeit=is_forfeit,
            distance=answer.distance,
            optimum=built.solution.optimum,
            best_known=nearest.distance if nearest else None,
            chosen=self._chosen,
            answer=stored_answer(answer, built),
            truth=stored_truth(answer, built.truth),
            row=stored_row(built),
        )
        if is_forfeit or case.entrant is None:
            return measurement

        oracle = case.oracle.lent[search.LENT_AS]
        seconds = case.entrant.seconds
        if isinstance(case.problem, OpenProblem):
            seconds += built.solution.seconds  # It only hands on the truth, which took this long.
        costs = {
            "queries": oracle.queries,
            "calls": oracle.calls,
            "seconds": seconds,
            "phases": oracle.phases,
            "saw": _what_it_saw(case.problem, oracle),
            "stopped": "budget" if oracle.budget.ran_out else answer.stopped,
        }
        return measurement.model_copy(update=costs)


def _what_it_saw(problem: Problem, oracle: Oracle) -> str:
    if isinstance(problem, InsideProblem | OpenProblem):
        return "inside"
    if isinstance(problem, SharedProblem):
        return "survey"
    if oracle.gave_scores:
        return "scores"
    return "labels" if oracle.queries else "nothing"
