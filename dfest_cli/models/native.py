"""A library's own booster, dressed as a scikit-learn estimator."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from dfest_cli.core.arrays import Floats


class NativeRegressor:
    _estimator_type = "regressor"
    n_outputs_ = 1

    def __init__(self, call: Callable[[Any], Floats], names: list[str] | None, count: int) -> None:
        self.call, self.feature_names_in_, self.n_features_in_ = call, names, count

    def predict(self, rows: Any) -> Any:
        return self.call(rows)


class NativeClassifier(NativeRegressor):
    """With one output, `call` gives the second class's probability; else a column a class."""

    _estimator_type = "classifier"

    def with_classes(self, count: int) -> "NativeClassifier":
        self.classes_, self._is_binary = np.arange(max(2, count)), count < 2
        return self

    def predict_proba(self, rows: Any) -> Floats:
        answer = self.call(rows).astype(float)
        return np.column_stack([1 - answer, answer]) if self._is_binary else answer

    def predict(self, rows: Any) -> Any:
        answer = self.call(rows)
        return (
            (answer > 0.5).astype(int) if self._is_binary else self.classes_[answer.argmax(axis=1)]
        )


def category_columns(rows: Any) -> list[int]:
    dtypes = rows.dtypes if isinstance(rows, pd.DataFrame) else ()
    return [at for at, dtype in enumerate(dtypes) if isinstance(dtype, pd.CategoricalDtype)]


def as_codes(rows: Any, categories: Mapping[int, Sequence[Any]]) -> Any:
    """The rows as a booster's trees see them: a category is its place among those learnt."""
    if not isinstance(rows, pd.DataFrame):
        return rows
    rows = rows.copy()
    for at, values in categories.items():
        column = rows.iloc[:, at]
        codes = pd.Index(values).get_indexer(pd.Index(column)) if values else column.cat.codes
        rows.isetitem(at, np.where(codes < 0, np.nan, codes))
    return rows.to_numpy(dtype=float, na_value=np.nan)
