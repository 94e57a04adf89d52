"""Picks the rows to which a model gives some decision."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from dfest_cli.config.explain import ExplainSettings
from dfest_cli.config.source import Source, fold
from dfest_cli.core.calls import ModelFailed
from dfest_cli.core.goal import RangeGoal
from dfest_cli.core.labels import named_among
from dfest_cli.errors import shortlist
from dfest_cli.models.caller import Caller
from dfest_cli.models.model import Model
from dfest_cli.problems.forms import caller_of
from dfest_cli.problems.learnt import learnt_categories
from dfest_cli.problems.matching import model_columns

# Each call asks about twice as many rows as the last, so that a small sample takes few queries.
FIRST_CALL = 256
LARGEST_CALL = 65_536


class Decisions:
    """The model's label for rows of a table, asked for only as far as they are needed."""

    def __init__(
        self, model: Model, table: pd.DataFrame, settings: ExplainSettings, source: Source
    ) -> None:
        self._source = source
        self._features, _ = model_columns(model, table, None, settings, source)
        learnt = learnt_categories(model, self._features)
        self._caller: Caller = caller_of(model, self._features, learnt, table, settings, source)
        if isinstance(self._caller.goal, RangeGoal):
            fault = "a regressor has none. Remove it: rows in the range are counted apart"
            raise source.error(("decision",), fault)

    def first_with(
        self, decision: str, names: Mapping[str, str], positions: Sequence[int], most: int
    ) -> list[int]:
        """Those of the positions with this label, or with the label of this name, in order."""
        by_name = {fold(name): label for label, name in names.items()}
        its_label = by_name.get(fold(decision), decision)
        labels: list[Any] = []
        chosen: list[int] = []
        size = FIRST_CALL
        while len(labels) < len(positions) and len(chosen) < most:
            labels += self._labels(positions[len(labels) : len(labels) + size])
            size = min(2 * size, LARGEST_CALL)
            given = set(labels)
            wanted = named_among(given, decision) or named_among(given, its_label)
            chosen = [positions[at] for at, label in enumerate(labels) if label in wanted]
        if not chosen:
            seen = shortlist(sorted(map(str, set(labels))))
            fault = f"the model gives '{decision}' to none of the rows. It gives: {seen}"
            raise self._source.error(("decision",), fault)
        return chosen[:most]

    def _labels(self, positions: Sequence[int]) -> list[Any]:
        try:
            output = self._caller.output(self._features.iloc[list(positions)].copy())
        except ModelFailed as failure:
            if len(positions) == 1:
                fault = f"the model gives row {positions[0]} none ({failure})"
                remedy = "Mend that, or leave the row out with `where`"
                raise self._source.error(("decision",), f"{fault}. {remedy}") from None
            middle = len(positions) // 2
            return self._labels(positions[:middle]) + self._labels(positions[middle:])
        return list(self._caller.goal.labels(output).tolist())
