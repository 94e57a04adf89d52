"""What models have in common that come with a statement of their input, or behind an address."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api import types

from dfest_cli.tables.frames import with_nan_for_gaps

TEXT = np.dtype(object)


class Packaged:
    """A model that is opaque to dfest. Its `predict` takes a DataFrame, and nothing else.

    Attributes:
        name: what a message calls it.
        batch_size: the most rows to send in one call, unless the user says otherwise.
    """

    name = "this model"
    n_outputs_ = 1
    batch_size: int | None = None


@dataclass(frozen=True)
class Signature:
    """The dtype of each column that a model takes, in order, and their names if it has any."""

    dtypes: list[np.dtype[Any]]
    names: list[str] | None = None

    def cast(self, frame: pd.DataFrame) -> pd.DataFrame:
        """A column that would lose a gap or a fraction is left as it is, for the model to judge."""
        frame = with_nan_for_gaps(frame).copy(deep=False)
        for at, (own, wanted) in enumerate(zip(frame.dtypes, self.dtypes, strict=True)):
            if own != wanted and types.is_numeric_dtype(own):
                frame.isetitem(at, _numbers_as(wanted, frame.iloc[:, at]))  # type: ignore[arg-type]
        return frame


class Loaded(NamedTuple):
    model: Any
    signature: Signature | None = None


def cause_in(message: str) -> str:
    """MLflow quotes the whole table that it was sent before it says what is wrong with it."""
    return message.rpartition(". Error: ")[2].rpartition("\nError: ")[2]


def _numbers_as(dtype: np.dtype[Any], column: "pd.Series[Any]") -> "pd.Series[Any]":
    if dtype == TEXT:
        return column.map(lambda cell: str(cell).removesuffix(".0"), na_action="ignore")
    if dtype.kind == "f":
        return column.astype(dtype)
    if dtype.kind not in "biu" or not np.isfinite(column).all():
        return column
    cast = column.astype(dtype)
    return cast if (cast == column).all() else column
