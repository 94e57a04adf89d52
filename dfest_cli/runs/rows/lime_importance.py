"""LIME's view of a row, for the comparison in the paper's Figure 8."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dfest_cli.core.arrays import lengths
from dfest_cli.core.calls import ModelFailed
from dfest_cli.errors import describe
from dfest_cli.explainers import lime
from dfest_cli.problems.subject import Subject
from dfest_cli.stages.label import label


class Panel(NamedTuple):
    """A weight for each stored column, positive where a rise leads toward a flip; or a fault."""

    row: int
    weights: list[float] | None
    fault: str = ""

    @classmethod
    def failed(cls, row: int, fault: str) -> "Panel":
        return cls(row, None, fault)


def lime_panels(subject: Subject, rows: Sequence[int]) -> Iterator[Panel]:
    for row in rows:
        try:
            yield Panel(row, _weights(subject, row))
        except Exception as error:
            # The row's own result stands without the comparison.
            yield Panel.failed(row, describe(error))


def _weights(subject: Subject, row: int) -> list[float]:
    """LIME's samples keep the row's constraints, as all queries do."""
    case = subject.case(row)
    label([case])
    if not case.is_open:
        raise ModelFailed(case.facts.reason)
    oracle = case.oracle.lend("lime", outside_budget=True)
    radius = float(lengths(case.space.spans))
    problem = replace(case.problem, oracle=oracle, max_radius=radius)
    importance = lime.explain(problem, np.random.default_rng(0)).importance()

    schema, space = subject.schema, case.space
    weights = np.zeros(schema.rows.shape[1])
    for coordinate in range(space.n_numbers):
        column = schema.features[space.free[coordinate]].columns[0]
        weights[column] = importance[coordinate]
    return list(weights[schema.kept_columns].tolist())
