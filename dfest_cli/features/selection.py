"""Choosing rows by a condition on any columns of the table."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from dfest_cli.config.names import position_of
from dfest_cli.config.source import fold
from dfest_cli.core.arrays import Mask
from dfest_cli.features.categories import Category, Known, distinct, read_category
from dfest_cli.features.dates import Dates, times_of
from dfest_cli.features.feature import Feature, Refuse
from dfest_cli.features.kinds import kind_of
from dfest_cli.features.numbers import Number, is_numeric
from dfest_cli.features.rules import Condition
from dfest_cli.features.view import TableView, has_long_numbers


def matching(view: TableView, text: str, orders: Mapping[Any, Any], refuse: Refuse) -> Mask:
    """Whether each row meets the condition. `orders` ranks the values of some columns."""
    table = view.frame.copy(deep=False)
    features = []
    for at, name in enumerate(table.columns):
        feature = Feature(name, (at,), "")
        # Reading a column takes time, so those that the text cannot name are passed over.
        if fold(name) in fold(text):
            table[name] = view.column(name)
            feature = _readable(feature, table[name], orders, refuse)
        features.append(feature)

    condition = Condition(text, features, refuse)
    points = np.zeros((len(table), max(condition.columns) + 1))
    for at in condition.columns:
        points[:, at] = features[at].encode(table)
    return condition.holds(points)


def _readable(
    blank: Feature, column: "pd.Series[Any]", orders: Mapping[Any, Any], refuse: Refuse
) -> Feature:
    name, place = blank.name, blank.columns
    if is_numeric(column) and not has_long_numbers(column):
        return Number(name, place, "number")
    if kind_of(column) == "other":
        return Feature(name, place, "nested")
    values = distinct(column)
    if times := times_of(pd.Series(values, dtype=object)):
        return Dates(name, place, "date", levels=tuple(values), times=times)

    feature = read_category(Feature(name, place, "text"), values, [], Known())
    order = next((each for key, each in orders.items() if position_of(key, [name]) == 0), None)
    if getattr(column.dtype, "ordered", False):
        order = values
    if not order:
        return feature
    ranked = [feature.levels[feature.code_of(each, refuse)] for each in order]
    levels = tuple(dict.fromkeys([*ranked, *values]))
    return Category(name, place, "text", levels=levels, ranked=len(ranked))
