"""Picks the model's features out of a table, in its order."""

import re
from typing import Any

import numpy as np
import pandas as pd

from dfest_cli.config.names import position_of, positions_of
from dfest_cli.config.source import Source
from dfest_cli.errors import shortlist, suggest


def column_named(frame: pd.DataFrame, name: Any, source: Source, key: str) -> Any:
    position = position_of(name, frame.columns)
    if position is None:
        raise source.error((key,), f"there is no column '{name}'. {suggest(name, frame.columns)}")
    return frame.columns[position]


def refuse_other_order(rows: pd.DataFrame, names: list[Any], source: Source) -> None:
    """A model with no names for its features goes by order, so the two tables must agree on it."""
    order = [at for at in positions_of(names, rows.columns) if at is not None]
    if order != sorted(order):
        raise source.error(
            ("rows",),
            "its columns are in another order than the data's, and the model has no names for "
            "them. Put both in the order that it was fitted on",
        )


def select(frame: pd.DataFrame, names: list[Any], source: Source, key: str) -> pd.DataFrame:
    columns = list(frame.columns)
    if columns == names and frame.columns.is_unique:
        return frame
    positions = positions_of(names, columns)
    if None in positions:
        as_identifiers = positions_of(names, map(_as_identifier, columns))
        positions = [
            a if a is not None else b for a, b in zip(positions, as_identifiers, strict=True)
        ]
    if missing := [name for name, at in zip(names, positions, strict=True) if at is None]:
        spare = [name for at, name in enumerate(columns) if at not in positions]
        raise source.error(
            (key,),
            f"the model needs exactly one column named {shortlist(missing)}. "
            f"The table's other columns are: {shortlist(spare) or 'none'}. Add or rename it",
        )
    return frame.iloc[:, np.array(positions)]


def _as_identifier(name: Any) -> str:
    """As an ONNX converter spells a column's name."""
    return re.sub(r"[^\w+]|^(?=\d)", "_", str(name))
