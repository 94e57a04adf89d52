"""Explains rows in lockstep, so that they share each call to the model."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dfest_cli import findings
from dfest_cli.core.arrays import Floats, Indices, batches
from dfest_cli.core.labels import Labels
from dfest_cli.findings import RowResult
from dfest_cli.search.steps import Lockstep
from dfest_cli.tabular.features import Feature, numbers, numpy_dtype
from dfest_cli.tabular.model import Classifier
from dfest_cli.tabular.row import RowTask
from dfest_cli.tabular.row_space import RowSpace
from dfest_cli.tabular.settings import ExplainSettings
from dfest_cli.workers import Work

CALL_CELLS = 2**22


@dataclass(frozen=True, eq=False)
class Batch:
    """Rows of the model's features, with their positions and IDs, and all that a worker needs."""

    classifier: Classifier
    features: list[Feature]
    background: Floats  # sampled rows, with NaN for whatever is no number
    settings: ExplainSettings
    rows: pd.DataFrame
    positions: list[int]
    ids: list[Any]
    gives_arrays: bool  # as points, where the rows came as an array

    def part(self, which: slice | list[int]) -> "Batch":
        chosen = np.arange(len(self.rows))[which].tolist()
        positions, ids = [self.positions[i] for i in chosen], [self.ids[i] for i in chosen]
        return replace(self, rows=self.rows.iloc[chosen], positions=positions, ids=ids)

    def parts(self, jobs: int) -> list["Batch"]:
        """Large enough to share calls, and small enough for progress and for memory."""
        size = max(1, min(128, 8192 // len(self.features), -(-len(self.rows) // jobs)))
        return [self.part(which) for which in batches(len(self.rows), 1, size)]

    def explain(self) -> list[RowResult]:
        """A result for every row, whatever the model does."""
        tasks = [self.task(row) for row in range(len(self.rows))]
        lockstep = Lockstep([task.steps() for task in tasks])
        queries = [0] * len(tasks)
        while lockstep.asking:
            for asked in list(self._calls(lockstep.asking)):
                for row, answer, sent in self._answers(asked, tasks):
                    queries[row] += sent
                    if isinstance(answer, str):
                        del lockstep.asking[row]
                        lockstep.results[row] = replace(tasks[row].blank, reason=answer)
                    else:
                        lockstep.answer(row, answer)
        return [replace(each, queries=n) for each, n in zip(lockstep.results, queries, strict=True)]

    def lost(self, reason: str) -> list[RowResult]:
        return [replace(self._blank(row), reason=reason) for row in range(len(self.rows))]

    def task(self, row: int) -> RowTask:
        space = RowSpace(self.features, self._numbers[row])
        return RowTask(space, self._blank(row), self.settings, self.background)

    def frame(self, asked: Mapping[int, tuple[Indices, Floats]]) -> pd.DataFrame:
        """The rows with new values for their free features, in the table's own dtypes."""
        owners = np.repeat(list(asked), [len(values) for _, values in asked.values()])
        table = self._numbers[owners]
        start = 0
        for free, values in asked.values():
            columns = slice(None) if len(free) == table.shape[1] else free
            table[start : start + len(values), columns] = values
            start += len(values)
        if self._all_floats:
            return pd.DataFrame(table, columns=self.rows.columns, copy=False)
        made = {at: self._column(at, owners, table[:, at]) for at in range(table.shape[1])}
        return pd.DataFrame(made, copy=False).set_axis(self.rows.columns, axis=1)

    def _column(self, at: int, owners: Indices, values: Floats) -> Any:
        """Untouched cells come from the table itself: a large integer would not survive a float."""
        given = self._columns[at].take(owners)
        if not self.features[at].held:
            changed = (values != self._numbers[owners, at]) & ~np.isnan(values)
            given[changed] = values[changed].astype(numpy_dtype(given.dtype))
        return pd.Series(given, dtype=object) if given.dtype == object else given

    def _calls(self, asking: Mapping[int, Floats]) -> Iterator[dict[int, Floats]]:
        call: dict[int, Floats] = {}
        cells = 0
        for row, values in asking.items():
            call[row] = values
            cells += len(values) * len(self.features)
            if cells >= CALL_CELLS:
                yield call
                call, cells = {}, 0
        if call:
            yield call

    def _answers(
        self, asked: dict[int, Floats], tasks: list[RowTask]
    ) -> Iterator[tuple[int, Labels | str, int]]:
        """(row, its labels or why it has none, queries sent). A failed call is halved."""
        frame = self.frame({row: (tasks[row].space.free, values) for row, values in asked.items()})
        try:
            labels = self.classifier.labels(frame)
        except (Exception, SystemExit) as error:
            rows = list(asked)
            if len(rows) == 1:
                yield rows[0], self.classifier.fault(error), len(frame)
                return
            for half in (rows[: len(rows) // 2], rows[len(rows) // 2 :]):
                for row, answer, sent in self._answers({row: asked[row] for row in half}, tasks):
                    yield row, answer, sent + len(asked[row])
            return
        start = 0
        for row, values in asked.items():
            yield row, labels[start : start + len(values)], len(values)
            start += len(values)

    def _blank(self, row: int) -> RowResult:
        cells = [column[row] for column in self._columns]
        origin: Any = pd.Series(cells, self.rows.columns, float if self._all_floats else object)
        if self.gives_arrays:
            origin = origin.infer_objects().to_numpy(copy=True)
        return RowResult(self.positions[row], findings.FAILED, 0, origin, id=self.ids[row])

    @cached_property
    def _columns(self) -> list[Any]:
        columns = (column for _, column in self.rows.items())
        return [
            each.to_numpy() if isinstance(each.dtype, np.dtype) else each.array for each in columns
        ]

    @cached_property
    def _numbers(self) -> Floats:
        return as_numbers(self.rows)

    @cached_property
    def _all_floats(self) -> bool:
        return all(dtype == np.float64 for dtype in self.rows.dtypes)


def as_numbers(frame: pd.DataFrame) -> Floats:
    table = np.full(frame.shape, np.nan)
    for at, (_, column) in enumerate(frame.items()):
        if (values := numbers(column)) is not None:
            table[:, at] = values
    return table


def explain_rows(batch: Batch, jobs: int) -> Iterator[RowResult]:
    """Results as they finish."""
    for results in Work(Batch.explain, Batch.lost).run(
        [[part] for part in batch.parts(jobs)], jobs
    ):
        yield from results
