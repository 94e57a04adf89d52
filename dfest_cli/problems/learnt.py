"""What the model's parts have learnt, column by column, where it agrees with the table."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from dfest_cli.config.names import positions_of
from dfest_cli.config.source import fold
from dfest_cli.errors import UserError
from dfest_cli.features.categories import Known, distinct
from dfest_cli.models.model import Model
from dfest_cli.models.parts import Learnt


@dataclass(frozen=True)
class LearntCategories:
    """Those of every part that takes one column as a category."""

    parts: list[Learnt]

    @property
    def values(self) -> list[Any]:
        return _union(part.values for part in self.parts)

    @property
    def direct(self) -> list[Any]:
        """The values that are sure to be cells of this column, and not made from them."""
        return _union(part.values for part in self.parts if part.direct)

    @property
    def is_text(self) -> bool:
        return any(part.is_text for part in self.parts)

    def known(self) -> Known:
        strict = [set(part.values) for part in self.parts if part.strict and part.direct]
        accepted = list(set.intersection(*strict)) if strict else None
        return Known(self.direct, accepted, is_guess=not any(part.direct for part in self.parts))

    def dtype(self, column: "pd.Series[Any]") -> pd.CategoricalDtype | None:
        """For a booster that was fitted on the `category` dtype, which a CSV cannot hold."""
        if isinstance(column.dtype, pd.CategoricalDtype):
            return None
        typed = [part for part in self.parts if part.typed]
        if not typed:
            return None
        return pd.CategoricalDtype(_union(part.values for part in typed) or distinct(column))


def learnt_categories(
    model: Model, table: pd.DataFrame, literal: dict[Any, "pd.Series[Any]"] | None = None
) -> dict[int, LearntCategories]:
    """By column. A part behind the user's own step counts only if it learnt the column's values."""
    found: dict[int, LearntCategories] = {}
    learnt = list(model.learnt(table))
    places = positions_of([each.column for each in learnt], table.columns)
    unprefixed = positions_of([str(e.column).rpartition("__")[2] for e in learnt], table.columns)
    for each, at, without_prefix in zip(learnt, places, unprefixed, strict=True):
        at = without_prefix if at is None else at
        if at is None:
            continue
        readings = [table.iloc[:, at], (literal or {}).get(table.columns[at])]
        if each.direct or any(_fits(each, cells) for cells in readings if cells is not None):
            found.setdefault(at, LearntCategories([])).parts.append(each)
    return found


def refuse_unknown_order(learnt: Mapping[int, LearntCategories], table: pd.DataFrame) -> None:
    """A booster that knows categories only by their numbers would misread any other order."""
    for at, column in learnt.items():
        goes_by_number = any(part.typed and part.direct for part in column.parts)
        has_order = column.values or isinstance(table.dtypes.iloc[at], pd.CategoricalDtype)
        if goes_by_number and not has_order:
            raise UserError(
                f"The model does not store the categories of '{table.columns[at]}', as XGBoost "
                "does only from 3.1 on, and their order decides its labels. Give a DataFrame in "
                "which that column has the `category` dtype that it was fitted on, from Python or "
                "as --data file.py:name. For text, a Parquet file keeps that dtype too."
            )


def _fits(learnt: Learnt, column: "pd.Series[Any]") -> bool:
    if not learnt.values:
        return not pd.api.types.is_float_dtype(column)
    known = {fold(value).removesuffix(".0") for value in learnt.values}
    cells = {fold(value).removesuffix(".0") for value in column.dropna().head(5000).unique()}
    return len(cells & known) > 0.8 * len(cells)


def _union(lists: Iterable[Iterable[Any]]) -> list[Any]:
    return list(dict.fromkeys(value for values in lists for value in values))
