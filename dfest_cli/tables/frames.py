"""Any frame, row or array as a DataFrame, and the way back to the user's own kind."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from dfest_cli.config.source import Source


def as_frame(rows: Any, names: list[Any] | None, source: Source, key: str) -> pd.DataFrame:
    """A frame of any library, a Series, a dict, a list of dicts or an array, which gets `names`."""
    if _is_arrow(rows):
        return _from_arrow(rows)
    if isinstance(rows, pd.DataFrame):
        sparse = {
            name: t.subtype for name, t in rows.dtypes.items() if isinstance(t, pd.SparseDtype)
        }
        return _inferred(rows.astype(sparse) if sparse else rows)
    if isinstance(rows, pd.Series):
        index = None if rows.name is None else pd.Index([rows.name])
        return _inferred(
            pd.DataFrame([rows.to_numpy()], index, rows.index, dtype=rows.to_numpy().dtype)
        )
    if is_named(rows):
        return pd.DataFrame(rows if isinstance(rows, list) else [rows])
    try:
        array = rows.toarray() if hasattr(rows, "toarray") else np.asarray(rows)
        array = np.asarray(rows, dtype=object) if array.dtype.kind == "U" else array
    except ValueError:
        raise source.error((key,), "its rows differ in length") from None
    if array.ndim not in (1, 2):
        raise source.error(
            (key,),
            f"expected a DataFrame or a 2-D array, not a {type(rows).__name__} {array.shape}",
        )
    array = np.atleast_2d(array)
    if names is not None and array.shape[1] != len(names):
        raise source.error((key,), f"it has {array.shape[1]} columns for {len(names)} features")
    return pd.DataFrame(array, columns=names).infer_objects()


def is_named(rows: Any) -> bool:
    first = rows[0] if isinstance(rows, list) and rows else rows
    return isinstance(first, pd.DataFrame | pd.Series | dict) or _is_arrow(first)


def has_index(rows: Any) -> bool:
    """Whether the rows came with labels of their own. A Series has its row's label as its name."""
    return isinstance(rows, pd.DataFrame) or (isinstance(rows, pd.Series) and rows.name is not None)


def own_kind(table: Any) -> Callable[[pd.DataFrame], Any] | None:
    """For a polars or Arrow table, what makes a DataFrame one like it."""
    if not _is_arrow(table):
        return None
    import pyarrow as pa

    if type(table).__module__.startswith("polars"):
        return partial(_to_polars, dict(table.schema))
    return partial(_to_arrow, {field.name: field.type for field in pa.table(table).schema})


def _is_arrow(table: Any) -> bool:
    return hasattr(table, "__arrow_c_stream__") and not isinstance(table, pd.DataFrame | pd.Series)


def _inferred(frame: pd.DataFrame) -> pd.DataFrame:
    """Numbers held as objects get their own dtype. Text keeps the one that the model may know."""
    frame = frame.copy(deep=False)
    for at in np.flatnonzero(frame.dtypes == "object").tolist():
        if pd.api.types.infer_dtype(frame.iloc[:, at]) != "string":
            frame.isetitem(at, frame.iloc[:, at].infer_objects())  # type: ignore[arg-type]
    return frame


def _from_arrow(table: Any) -> pd.DataFrame:
    import pyarrow as pa

    arrow = pa.table(table)
    frame: pd.DataFrame = arrow.to_pandas(integer_object_nulls=True)
    for name in frame.columns[frame.dtypes == "object"]:
        if pa.types.is_integer(arrow.schema.field(name).type):  # a float would round large ones
            frame[name] = pd.array(frame[name].tolist())
    return frame


def _to_arrow(types: dict[str, Any], frame: pd.DataFrame) -> Any:
    import pyarrow as pa

    arrays = {name: pa.array(column, from_pandas=True) for name, column in frame.items()}
    return pa.table(
        {
            name: array if name not in types or _is_number(frame[name]) else array.cast(types[name])
            for name, array in arrays.items()
        }
    )


def _to_polars(types: dict[str, Any], frame: pd.DataFrame) -> Any:
    import polars

    others = {name: types[name] for name in types if name in frame and not _is_number(frame[name])}
    return polars.from_pandas(frame).cast(others)


def _is_number(column: "pd.Series[Any]") -> bool:
    """Such a column may have been widened, to hold what its constraints allow."""
    return pd.api.types.is_any_real_numeric_dtype(column)


def with_nan_for_gaps(frame: pd.DataFrame) -> pd.DataFrame:
    """With NaN wherever it has pandas' NA, and so floats for numbers. Or else the frame itself."""
    nullable = [at for at, dtype in enumerate(frame.dtypes) if _has_na(dtype)]
    if not nullable:
        return frame
    frame = frame.copy()
    for at in nullable:
        column = frame.iloc[:, at]
        if not pd.api.types.is_numeric_dtype(column):
            dtype: Any = object
        else:
            dtype = float if column.hasnans else getattr(column.dtype, "numpy_dtype", float)
        cells = (
            column.to_numpy(dtype, na_value=np.nan) if column.hasnans else column.to_numpy(dtype)
        )
        frame.isetitem(at, pd.Series(cells, frame.index, dtype))  # type: ignore[arg-type]
    return frame


def _has_na(dtype: Any) -> bool:
    return getattr(dtype, "na_value", None) is pd.NA
