"""Measures a stored answer against the truth."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, fields
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from dfest_cli.config import references
from dfest_cli.core import Explanation, Truth
from dfest_cli.core.arrays import Labels
from dfest_cli.errors import UserError
from dfest_cli.ground_truth.table import TableRow
from dfest_cli.metrics import METRICS
from dfest_cli.runs.benchmark.components import Component
from dfest_cli.runs.benchmark.instance import Built

if TYPE_CHECKING:
    import pandas as pd

Scores = dict[str, float | None]


def built_in_scores(answer: Explanation, truth: Truth, task: str) -> Scores:
    suited = [metric for metric in METRICS if metric.suits(task)]
    return {metric.name: _or_empty(metric.function(answer, truth)) for metric in suited}


def own_scores(
    metrics: Sequence[Component], answer: Explanation, truth: Truth, built: Built
) -> Scores:
    scores = {}
    for metric in metrics:
        # Each gets copies, so that one that changes the answer or a table cannot spoil the rest.
        arguments = deepcopy(answer), truth
        if isinstance(built.model, TableRow):
            arguments = _on_a_table(*arguments, built.model)
        value = references.load(metric.reference)(*arguments)
        if not isinstance(value, Real | np.bool_) or np.isinf(float(value)):
            raise UserError(f"the metric {metric.name} gave {value!r:.60}, not a finite number")
        scores[metric.name] = _or_empty(float(value))
    return scores


@dataclass(frozen=True, eq=False, kw_only=True)
class TableExplanation(Explanation):
    table_row: TableRow

    @cached_property
    def points(self) -> "pd.DataFrame":
        """The flips in the table's own columns, nearest first."""
        schema = self.table_row.study.subject.schema
        return schema.frame(self.pool.points).reset_index(drop=True)


@dataclass(frozen=True, eq=False, kw_only=True)
class TableTruth(Truth):
    table_row: TableRow

    @cached_property
    def data(self) -> "pd.DataFrame":
        return self.table_row.study.data.copy()

    @cached_property
    def row(self) -> "pd.Series[Any]":
        return self.table_row.study.subject.schema.rows.iloc[self.table_row.number].copy()

    def predict(self, frame: "pd.DataFrame") -> Labels:
        return self.table_row.study.predict(frame)


def _on_a_table(answer: Explanation, truth: Truth, row: TableRow) -> tuple[Explanation, Truth]:
    def fields_of(instance: Any) -> dict[str, Any]:
        return {field.name: getattr(instance, field.name) for field in fields(instance)}

    return (
        TableExplanation(**fields_of(answer), table_row=row),
        TableTruth(**fields_of(truth), table_row=row),
    )


def _or_empty(value: float) -> float | None:
    return None if np.isnan(value) else value
