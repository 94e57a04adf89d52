"""Makes the rows to explain and the data two tables of one kind, with the model's columns."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from dfest_cli import limits
from dfest_cli.config.explain import ExplainSettings
from dfest_cli.config.names import position_of
from dfest_cli.config.source import Source
from dfest_cli.features.numbers import is_numeric
from dfest_cli.models.model import Model
from dfest_cli.problems.names import feature_names
from dfest_cli.tables import columns, frames


def as_frames(
    model: Model, rows: Any, data: Any, source: Source
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """An array takes the model's names, or else those of the other table."""
    names = model.feature_names
    if data is not None and frames.is_named(data):
        data = frames.as_frame(data, None, source, "data")
        names = names or list(data.columns)
    rows = frames.as_frame(rows, names, source, "rows")
    if len(rows) > limits.EXPLAINED_ROWS:
        message = f"{len(rows):,} rows pass the limit of {limits.EXPLAINED_ROWS:,}. Choose fewer"
        raise source.error(("rows",), message)
    if data is not None and not isinstance(data, pd.DataFrame):
        data = frames.as_frame(data, names or list(rows.columns), source, "data")
    if data is not None and not len(data):
        raise source.error(("data",), "it has no rows")
    return rows, data


def ids_of(rows: pd.DataFrame, id_column: Any, has_own_index: bool = False) -> list[Any]:
    """Each row's cell in the ID column, or else its index label if the user gave the index."""
    at = position_of(id_column, rows.columns)
    if at is not None:
        return list(rows.iloc[:, at].tolist())
    return list(rows.index.tolist()) if has_own_index else [None] * len(rows)


def model_columns(
    model: Model,
    rows: pd.DataFrame,
    data: pd.DataFrame | None,
    settings: ExplainSettings,
    source: Source,
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """Both tables with just the model's columns, in its order and in the data's dtypes."""
    names = feature_names(model, rows if data is None else data, settings, source)
    if model.n_features is not None and model.feature_names is None:
        columns.refuse_other_order(rows, names, source)
    rows = columns.select(rows, names, source, "rows")
    if data is None:
        return rows, None
    data = columns.select(data, names, source, "data")
    return _in_dtypes_of(data, rows.set_axis(data.columns, axis=1)), data


def _in_dtypes_of(data: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """A row cut from a table, or read from text, loses dtypes that the model was fitted on."""
    rows = rows.copy()
    for at, (own, dtype) in enumerate(zip(rows.dtypes, data.dtypes, strict=True)):
        if own != dtype and (cast := _cast(rows.iloc[:, at], dtype)) is not None:
            rows.isetitem(at, cast)  # type: ignore[arg-type]
    return rows


def _cast(column: "pd.Series[Any]", dtype: Any) -> "pd.Series[Any] | None":
    """The column in this dtype, if every cell keeps its value there."""
    if isinstance(dtype, pd.CategoricalDtype):
        new = [value for value in column.dropna().unique() if value not in dtype.categories]
        return column.astype(pd.CategoricalDtype([*dtype.categories, *new], dtype.ordered))
    gaps = column.isna()
    if isinstance(dtype, np.dtype) and dtype.kind in "biu" and gaps.any():
        return None if is_numeric(column) else column.where(~gaps, np.nan).infer_objects()
    is_text = types.is_string_dtype(dtype) and dtype != np.dtype(object)
    if is_text and is_numeric(column) and not gaps.all():
        return None
    try:
        cast = (column.astype(object).where(~gaps, None) if gaps.any() else column).astype(dtype)
    except (TypeError, ValueError, OverflowError):
        return None
    return cast if cast[~gaps.to_numpy()].tolist() == column[~gaps.to_numpy()].tolist() else None
