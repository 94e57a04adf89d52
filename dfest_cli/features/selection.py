"""Choosing rows, and sorting them into segments, by any column of the table."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from dfest_cli.cells import number
from dfest_cli.config.names import position_of
from dfest_cli.config.source import flat, fold
from dfest_cli.features.categories import Category, Known, distinct, read_category
from dfest_cli.features.feature import Feature, Refuse
from dfest_cli.features.numbers import Number, floats, is_numeric
from dfest_cli.features.reading import kind_of
from dfest_cli.features.rules import Condition
from dfest_cli.features.segmentation import Segmentation

BANDS, MOST_UNBANDED = 5, 10  # a column with no more values than the second keeps them
MOST_SEGMENTS = 1000
MISSING = "(missing)"


@dataclass(frozen=True)
class _Dates(Category):
    def code_of(self, name: Any, refuse: Refuse) -> Any:
        """A date that no row has lies between two codes."""
        try:
            day = pd.to_datetime(str(name), format="ISO8601")
        except ValueError:
            raise refuse(f"'{name}' is no date. Write it as in '2027-01-31'") from None
        days = _days(pd.Series(self.levels))
        return int((days < day).sum()) - 0.5 * (not (days == day).any())


def matching(table: pd.DataFrame, text: str, orders: dict[Any, Any], refuse: Refuse) -> Any:
    """Whether each row meets the condition. `orders` ranks the values of some columns."""
    features = [
        _readable(table, at, orders, refuse)
        if fold(name) in fold(text)
        else Feature(name, (at,), "")
        for at, name in enumerate(table.columns)
    ]
    condition = Condition(text, features, refuse)
    points = np.zeros((len(table), max(condition.columns) + 1))
    for at in condition.columns:
        points[:, at] = features[at].encode(table)
    return condition.holds(points)


def _readable(table: pd.DataFrame, at: int, orders: dict[Any, Any], refuse: Refuse) -> Feature:
    column, name = table.iloc[:, at], table.columns[at]
    order = next((each for key, each in orders.items() if position_of(key, [name]) == 0), None)
    if is_numeric(column):
        return Number(name, (at,), "number")
    values = distinct(column)
    if kind_of(column) == "date" and _days(pd.Series(values)).is_monotonic_increasing:
        return _Dates(name, (at,), "date", levels=tuple(values), ranked=len(values))
    feature = read_category(Feature(name, (at,), "text"), values, [], Known())
    if getattr(column.dtype, "ordered", False):
        order = values
    if not order:
        return feature
    ranked = [feature.levels[feature.code_of(each, refuse)] for each in order]
    levels = tuple(dict.fromkeys([*ranked, *values]))
    return Category(name, (at,), "text", levels=levels, ranked=len(ranked))


def _days(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """By the clock in their own zone."""
    return pd.to_datetime(column.astype(str).str[:19], format="ISO8601", errors="coerce")


def segmented(
    rows: "pd.Series[Any]", data: "pd.Series[Any]", written: "pd.Series[Any] | None", refuse: Refuse
) -> Segmentation:
    """Bands come from all the `data`, so that they are the same for any choice of rows.

    `written` has the rows' cells as the file has them.
    """
    is_code = written is not None and written.str.match(r"\s*0\d").any()
    if is_numeric(data) and data.nunique() > MOST_UNBANDED and not is_code:
        edges = _edges(floats(data))
        names = [f"under {number(edges[0])}"]
        names += [f"{number(low)} to under {number(high)}" for low, high in pairwise(edges)]
        names += [f"{number(edges[-1])} and over"]
        values = floats(rows)
        labels = np.where(np.isnan(values), MISSING, np.take(names, np.digitize(values, edges)))
        return _coded(labels.tolist(), names)
    cells = rows if written is None else written.str.strip()
    if cells.nunique() > MOST_SEGMENTS:
        raise refuse(f"'{flat(rows.name)}' has over {MOST_SEGMENTS:,} values. Choose a coarser one")
    texts = cells.astype(object).where(cells.notna(), MISSING).map(str)
    try:
        texts_in_order = texts.iloc[rows.reset_index(drop=True).sort_values(kind="stable").index]
    except TypeError:  # text and numbers in one column
        texts_in_order = texts.sort_values()
    return _coded(texts.tolist(), texts_in_order.tolist())


def _coded(labels: Sequence[str], order: Sequence[str]) -> Segmentation:
    present = set(labels)
    names = [name for name in dict.fromkeys([*order, MISSING]) if name in present]
    places = {name: code for code, name in enumerate(names)}
    return Segmentation(names, [places[label] for label in labels])


def _edges(values: Any) -> list[float]:
    """Round numbers near the quantiles."""
    values = values[np.isfinite(values)]
    cuts = np.unique(np.quantile(values, np.arange(1, BANDS) / BANDS, method="lower"))
    if not len(cuts := cuts[cuts > values.min()]):  # most rows have the least value
        cuts = np.array([values[values > values.min()].min(initial=values.max())])
    if (gap := np.diff([values.min(), *cuts]).min()) <= 0:
        return list(cuts.tolist())
    unit = 10.0 ** np.floor(np.log10(gap))
    unit = unit * 5 if 5 * unit <= gap else unit
    return list(dict.fromkeys(float(f"{each:.12g}") for each in np.round(cuts / unit) * unit))
