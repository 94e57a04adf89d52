"""One row on its way through the stages."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from dfest_cli.config.explain import ExplainSettings
from dfest_cli.core import Explanation, Oracle, Problem, Space
from dfest_cli.core.arrays import Floats
from dfest_cli.core.calls import Dialogue, ModelFailed, answer_together
from dfest_cli.core.flips import FlipPool
from dfest_cli.core.inside import Inside
from dfest_cli.features.lifts import Lift
from dfest_cli.features.usual.judge import Judge
from dfest_cli.search.advice.ranges import Range
from dfest_cli.search.guides.chart import Chart
from dfest_cli.stages.facts import Facts, SurveyShare
from dfest_cli.statuses import FAILED


@dataclass
class Entrant:
    """An explainer on trial in a benchmark. Only its own work counts, in queries and seconds."""

    explain: Callable[[Problem, np.random.Generator], object]
    rng: np.random.Generator
    max_queries: int | None
    seconds: float = 0.0


class EarlierFlips(NamedTuple):
    """A baseline's flips as (n, columns) points, simplest first, and what the first one gave."""

    points: Floats
    label: Any


class Survey(NamedTuple):
    """What a batch has found out about its model, and each row's part in that."""

    chart: Chart
    share: SurveyShare


@dataclass(eq=False)
class Case:
    """A problem, and what the stages have found so far: an `explanation` and the `facts`.

    Attributes:
        entrant: in a benchmark, the explainer that searches in place of dfest's own search.
        categories: by its column in a point, the name of each category.
        read_inside: reads the model for the exact solver, and if it `may_read`, for the search.
        chart: what the batch's survey has found.
        judge: says which points are unusual, if there is data enough.
        lifts: each of the user's constraints, as the space that the row would have without it.
        data_ends: by column and value, each end of the data's range that bounds a number.
        routes: (n, d) flips that may become options.
        options, ranges: those that the model has confirmed, and for each its ranges by column.
        highest: the margin and the offset of the search's best point.
        watch: is shown the offsets and the margins of each call that the search makes.
        scores_are_in_doubt: whether only a sample says that the labels follow the scores.
        kept_for_second_try: the queries that the first search and its checks then leave.
        solved: the solver's flip, as a point. An offset cannot name every value exactly.
        retries_from_labels: `verify` sets it when no flip found from scores holds. The case then
            stays open, and `second_try` in `pipeline.py` searches it again.
    """

    problem: Problem
    settings: ExplainSettings
    entrant: Entrant | None = None
    categories: Mapping[int, Any] = field(default_factory=dict)
    read_inside: Callable[[], Inside] | None = None
    may_read: bool = True
    earlier: EarlierFlips | None = None
    judge: Judge | None = None
    lifts: Sequence[Lift] = ()
    data_ends: Mapping[tuple[int, float], str] = field(default_factory=dict)
    watch: Callable[[Floats, Floats], None] | None = None

    explanation: Explanation = field(init=False)
    facts: Facts = field(init=False, default_factory=Facts)
    routes: Floats = field(init=False)
    options: FlipPool | None = field(init=False, default=None)
    ranges: list[dict[int, Range]] = field(init=False, default_factory=list)
    highest: tuple[float, Floats] = field(init=False)
    chart: Chart | None = field(init=False, default=None)
    solved: Floats | None = field(init=False, default=None)
    retries_from_labels: bool = field(init=False, default=False)
    scores_are_in_doubt: bool = field(init=False, default=False)
    kept_for_second_try: int = field(init=False, default=0)

    def __post_init__(self) -> None:
        self.explanation = Explanation.empty(self.problem.n_features)
        self.routes = self.explanation.offsets
        self.highest = -np.inf, np.zeros(self.problem.n_features)

    @property
    def oracle(self) -> Oracle:
        return self.problem.oracle

    @property
    def space(self) -> Space:
        return self.problem.space

    @cached_property
    def usual_space(self) -> Space:
        """Its space, with only the points that would not be marked as unusual."""
        return self.held_to_usual(is_strict=False)

    def held_to_usual(self, is_strict: bool) -> Space:
        if self.judge is None or self.settings.plausible:
            return self.space
        return self.space.under(self.judge.rules(is_strict))

    @property
    def is_open(self) -> bool:
        """Whether its fate is still to be decided."""
        return not self.facts.status

    def join(self, survey: Survey | None) -> None:
        """Pays for the row's share of the survey, which then guides its search."""
        if survey and survey.share.queries:
            self.oracle.pay(survey.share.queries)
            self.chart = survey.chart
            self.facts.survey = survey.share

    def end(self, status: str, reason: str = "") -> None:
        self.facts.status = status
        self.facts.reason = reason

    @contextmanager
    def failing_alone(self) -> Iterator[None]:
        """If the model fails inside this block, so does this row, and the others go on."""
        try:
            yield
        except ModelFailed as failure:
            self.end(FAILED, str(failure))


def side_by_side(step: Callable[[Case], Dialogue[None]], cases: Iterable[Case]) -> None:
    """Takes each case through a step, with their questions joined into shared calls."""

    def guarded(case: Case) -> Dialogue[None]:
        with case.failing_alone():
            yield from step(case)

    answer_together([guarded(case) for case in cases])
