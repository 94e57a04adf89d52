"""What a column holds, where that is not numbers."""

from typing import Any

import pandas as pd
from pandas.api import types

NEARLY_ALL = 0.9  # of the cells differ, in a column of names or IDs
_DATE = (
    r"\s*(\d{4}([-/.]\d\d?){2}|\d\d?([-/.])\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d)([T ]\d\d?:\d\d.*)?\s*"
)


def kind_of(column: "pd.Series[Any]") -> str:
    kind = types.infer_dtype(column, skipna=True)
    if kind == "empty" or not column.count():
        return "missing"
    if any(word in kind for word in ("date", "time", "period")):
        return "date"
    sample = column.dropna().head(200).astype(object)
    if not all(map(types.is_hashable, sample)):
        return "other"
    if kind == "string" and sample.str.fullmatch(_DATE).mean() > NEARLY_ALL:
        return "date"
    return "category" if kind == "categorical" else "text"
