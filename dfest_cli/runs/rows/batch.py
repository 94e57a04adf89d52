"""Rows that were prepared together. Workers take them in groups, which share the model's calls."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import ceil
from typing import Any, Self

import numpy as np
import pandas as pd

from dfest_cli.problems.subject import Subject
from dfest_cli.problems.surveying import chart_of, survey_size
from dfest_cli.results.building import result_of
from dfest_cli.results.row import RowResult
from dfest_cli.runs.workers import Workers
from dfest_cli.runs.workers.task import Item, Result, Task
from dfest_cli.search.guides.chart import Chart
from dfest_cli.search.nearest.team import WIDEST_GROUP
from dfest_cli.stages.case import Case, EarlierFlips, Survey
from dfest_cli.stages.facts import SurveyShare
from dfest_cli.stages.pipeline import run_stages
from dfest_cli.statuses import FAILED

# A group is large enough to share calls, and small enough for progress and memory.
MOST_ROWS = 128
MOST_PROVED_ROWS = 8  # The solver may take a minute for each.


@dataclass(frozen=True, eq=False)
class Batch:
    """All that a worker needs. A `row` in its methods is a number in the batch, from 0.

    Attributes:
        positions: where each row is in the user's table.
        gives_arrays: whether results hold their rows as arrays, as they were given.
        earlier: a baseline's results, by position.
        survey: what its rows have found out about the model together.
    """

    subject: Subject
    positions: Sequence[int]
    ids: Sequence[Any]
    gives_arrays: bool = False
    earlier: Mapping[int, RowResult] = field(default_factory=dict)
    survey: Survey | None = None

    def __post_init__(self) -> None:
        if self.subject.settings.exact:
            # A model that the solver cannot read is refused before any work.
            self.subject.model.read_inside()

    def against(self, earlier: Mapping[int, RowResult]) -> Self:
        """A search that reads the model finds more, so it does only if the baseline's did."""
        may_read = any(result.read_model for result in earlier.values())
        return replace(self, subject=replace(self.subject, may_read=may_read), earlier=earlier)

    @property
    def survey_size(self) -> int:
        subject = self.subject
        return survey_size(
            subject, len(self.positions), subject.max_queries(len(subject.schema.kept))
        )

    def surveyed(self, workers: Workers, chart: Chart | None = None) -> Self:
        """With a survey, if its rows repay one. `chart` is what that found in an earlier run."""
        size = self.survey_size
        if not size:
            return self
        if chart is None:
            (chart,) = self.on_workers(workers, self._charts, [size], _no_chart)
        share = SurveyShare(size, chart.share_of_one(len(self.positions)))
        return replace(self, survey=Survey(chart, share))

    def results(self, rows: Sequence[int], workers: Workers) -> Iterator[RowResult]:
        """A result for every row, whatever the model does, in the order in which they finish."""
        return self.on_workers(workers, self._explain, rows, self._lost)

    def on_workers(
        self,
        workers: Workers,
        do: Callable[[Sequence[Item]], Iterable[Result]],
        items: Sequence[Item],
        lost: Callable[[Item, str], Result],
    ) -> Iterator[Result]:
        """Does some work for each of its rows, in groups."""
        size = min(
            MOST_PROVED_ROWS if self.subject.settings.exact else MOST_ROWS,
            WIDEST_GROUP // self.subject.schema.width,
            ceil(len(items) / workers.jobs),
        )
        size = max(1, size)
        groups = [items[start : start + size] for start in range(0, len(items), size)]
        return workers.run(Task(do, lost, self.subject.model.load), groups)

    def _charts(self, sizes: Sequence[int]) -> list[Chart]:
        return [chart_of(self.subject, size) for size in sizes]

    def _explain(self, rows: Sequence[int]) -> list[RowResult]:
        cases = [self._case(row) for row in rows]
        run_stages(cases)
        return [
            result_of(case, self._blank(row), self.subject.schema, row)
            for row, case in zip(rows, cases, strict=True)
        ]

    def _case(self, row: int) -> Case:
        case = self.subject.case(row)
        case.join(self.survey)
        earlier = self.earlier.get(self.positions[row])
        if earlier and earlier.nearest:
            flips = [*earlier.simplest, earlier.nearest]
            points = [self.subject.schema.point_after(row, flip.changes) for flip in flips]
            # A flip to a value that this model does not know stands as the row itself: no flip.
            known = [case.space.row if point is None else point for point in points]
            case.earlier = EarlierFlips(np.array(known), flips[0].label)
        return case

    def _lost(self, row: int, reason: str) -> RowResult:
        return replace(self._blank(row), status=FAILED, reason=reason)

    def _blank(self, row: int) -> RowResult:
        schema = self.subject.schema
        dtype = float if schema.is_all_floats else object
        origin: Any = pd.Series(schema.cells(row), schema.rows.columns, dtype)
        if self.gives_arrays:
            origin = origin.infer_objects().to_numpy(copy=True)
        return RowResult(row=self.positions[row], origin=origin, id=self.ids[row])


def _no_chart(size: int, reason: str) -> Chart:
    """A survey that crashed or ran out of time may have asked all that it could."""
    return Chart(size)
