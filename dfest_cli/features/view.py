"""A table as its owner sees it. Conditions and segments both read this, and so agree."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from dfest_cli.core.stepped import EXACT_INTEGERS
from dfest_cli.features.kinds import kind_of
from dfest_cli.features.numbers import floats, is_numeric

Column = pd.Series
MOST_UNBANDED = 10  # A number with no more values than this keeps them.


@dataclass(frozen=True, eq=False)
class TableView:
    """`written` has, for some columns, the cells as the table's file has them."""

    frame: pd.DataFrame
    written: Mapping[Any, "Column[Any]"] = field(default_factory=dict)

    def column(self, name: Any) -> "Column[Any]":
        """`NA` stays a country, `007` keeps its zeros, and a long ID has all of its digits."""
        column: Column[Any] = self.frame[name]
        if name not in self.written:
            return column
        written: Column[Any] = self.written[name].str.strip().set_axis(column.index)
        written = written.where(written != "")
        if is_numeric(column):
            written = written.where(column.notna())
            return written if _are_names(written, column) else column
        if types.infer_dtype(column) == "boolean" or kind_of(column) == "date":
            return column
        # The table has its text in the spelling that the model has learnt.
        mended = column.astype(str).str.strip().where(column.notna())
        return mended.astype(object).fillna(written.astype(object))


def has_long_numbers(column: "Column[Any]") -> bool:
    """Whether a float would round some of its whole numbers."""
    return types.infer_dtype(column) == "integer" and _is_long(column)


def _is_long(column: "Column[Any]") -> bool:
    return bool((np.abs(floats(column)) >= EXACT_INTEGERS).any())


def _are_names(written: "Column[Any]", numbers: "Column[Any]") -> bool:
    """Whether the cells say more than their numbers do."""
    if written.str.match(r"0\d").any():
        return True
    is_rounded = types.is_float_dtype(numbers) and _is_long(numbers)
    if is_rounded and written.dropna().str.fullmatch(r"\d+").all():
        return True
    # Versions 1.1 and 1.10 are two. Among many values they are one amount, as 1 and 1.0 are.
    fractions = floats(numbers) % 1 > 0
    if numbers.nunique() > MOST_UNBANDED or not written[fractions].str.fullmatch(r"\d+\.\d+").all():
        return False
    return written[fractions].nunique() > numbers[fractions].nunique()
