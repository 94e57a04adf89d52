"""Explains rows side by side, so that they share each call to the model."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeVar

import pandas as pd

from dfest_cli.config.explain import ExplainSettings
from dfest_cli.config.names import position_of
from dfest_cli.config.source import Source
from dfest_cli.models.model import Model
from dfest_cli.problems.subject import Subject, as_frames, prepare
from dfest_cli.results import RowResult
from dfest_cli.runs.rows.row import Row, explain_rows
from dfest_cli.runs.workers import Job, Workers
from dfest_cli.statuses import FAILED
from dfest_cli.tables.frames import is_named

Result = TypeVar("Result")
Item = TypeVar("Item")
MOST_SHARING, MOST_SHARED_CELLS = 128, 8192  # rows in a group, and their coordinates in all
MOST_PROVED = 8  # as each may take a minute


@dataclass(frozen=True, eq=False)
class Batch:
    """Rows with their positions and IDs, and all that a worker needs."""

    subject: Subject
    positions: list[int]
    ids: list[Any]
    gives_arrays: bool  # as points, where the rows came as an array
    earlier: Mapping[int, RowResult] = field(default_factory=dict)  # a baseline's, by position

    @classmethod
    def of(
        cls,
        model: Model,
        rows: Any,
        data: Any,
        settings: ExplainSettings,
        source: Source,
        positions: Sequence[int] | None = None,
        terms: Mapping[str, Any] | None = None,
    ) -> Self:
        subject = prepare(model, rows, data, settings, source, terms)
        if settings.exact:
            subject.caller.inside(subject.schema.rows[:1])  # refuses a model before any work
        frame = as_frames(model, rows, data, source)[0]
        id_at = position_of(settings.id_column, frame.columns)
        ids: list[Any] = [None] * len(frame) if id_at is None else frame.iloc[:, id_at].tolist()
        if (
            id_at is None
            and positions is None
            and not frame.index.equals(pd.RangeIndex(len(frame)))
        ):
            ids = frame.index.tolist()
        return cls(subject, list(positions or range(len(frame))), ids, not is_named(rows))

    def run(
        self,
        workers: Workers,
        do: Callable[[Sequence[Item]], Iterable[Result]],
        items: Sequence[Item],
        lost: Callable[[Item, str], Result],
    ) -> Iterator[Result]:
        """In groups large enough to share calls, and small enough for progress and memory."""
        fitting = MOST_SHARED_CELLS // self.subject.schema.width
        fitting = min(fitting, MOST_PROVED) if self.subject.settings.exact else fitting
        size = max(1, min(MOST_SHARING, fitting, -(-len(items) // workers.jobs)))
        groups = [items[start : start + size] for start in range(0, len(items), size)]
        return workers.run(Job(do, lost, self.subject.caller.model.load), groups)

    def explain(self, rows: Sequence[int]) -> list[RowResult]:
        """A result for every row, whatever the model does."""
        return explain_rows(
            [
                Row(self.subject, row, self._blank(row), self.earlier.get(self.positions[row]))
                for row in rows
            ]
        )

    def lost(self, row: int, reason: str) -> RowResult:
        return replace(self._blank(row), reason=reason)

    def _blank(self, row: int) -> RowResult:
        schema = self.subject.schema
        dtype = float if schema.is_all_floats else object
        origin: Any = pd.Series(schema.cells(row), schema.rows.columns, dtype)
        if self.gives_arrays:
            origin = origin.infer_objects().to_numpy(copy=True)
        return RowResult(self.positions[row], FAILED, 0, origin, id=self.ids[row])
