"""Rows as points, each row's space, and points as the table that the model is sent."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from dfest_cli.config.names import positions_of
from dfest_cli.core import Space
from dfest_cli.core.arrays import Floats, Indices
from dfest_cli.core.space import Rule
from dfest_cli.features.categories import Category
from dfest_cli.features.change import Change, Swap
from dfest_cli.features.feature import Feature
from dfest_cli.features.numbers import Number, numpy_dtype
from dfest_cli.features.rules import Condition


@dataclass(frozen=True, eq=False)
class Schema:
    """A point has a value for each feature, and last the number of the row that it is from."""

    features: list[Feature]
    conditions: Sequence[Condition]
    rows: pd.DataFrame

    @cached_property
    def points(self) -> Floats:
        return np.column_stack([self.encode(self.rows)[:, :-1], np.arange(len(self.rows))])

    @cached_property
    def width(self) -> int:
        """The most coordinates that an offset has."""
        return sum(len(getattr(f, "allowed", ())) * (not f.held) or 1 for f in self.features)

    def encode(self, table: pd.DataFrame) -> Floats:
        return np.column_stack(
            [*(each.encode(table) for each in self.features), np.zeros(len(table))]
        )

    def space(self, row: int) -> tuple[Space, dict[Any, str]]:
        """With the reason for each feature that it holds fixed."""
        point = self.points[row]
        moves = [each.move(at, point[at]) for at, each in enumerate(self.features)]
        held = {f.name: m for f, m in zip(self.features, moves, strict=True) if isinstance(m, str)}
        rules = [
            rule for rule in self._rules if not all(isinstance(moves[at], str) for at in rule[0])
        ]
        return Space(point, [move for move in moves if not isinstance(move, str)], rules), held

    def frame(self, points: Floats) -> pd.DataFrame:
        """In the table's own dtypes, and with each row's own index."""
        owners = points[:, -1].astype(np.intp)
        index, names = self.rows.index.take(owners), self.rows.columns
        if self.is_all_floats:
            return pd.DataFrame(points[:, :-1], index, names, copy=True)
        changed = (points != self.points[owners]) & ~np.isnan(points)
        made: dict[int, Any] = {}
        for at, feature in enumerate(self.features):
            made |= self._made(feature, owners, changed[:, at].nonzero()[0], points[:, at])
        frame = pd.DataFrame({at: made[at] for at in range(len(names))}, copy=False)
        frame.index, frame.columns = index, names
        return frame

    def cells(self, row: int) -> list[Any]:
        return [column[row] for column in self._columns]

    def change(self, row: int, at: int, value: float) -> Change:
        feature, own = self.features[at], float(self.points[row, at])
        ends = feature.name, feature.shown(own), feature.shown(value), feature.columns[0]
        if not isinstance(feature, Category):
            is_large = isinstance(feature, Number) and abs(own) > 2**53
            cell = self._columns[feature.columns[0]][row]
            return Change(*ends)._replace(before=int(cell)) if is_large else Change(*ends)
        cells = feature.cells(np.array([value]), self._dtypes(feature))
        return Swap.of(
            Change(*ends), [(c, v.tolist()[0]) for c, v in zip(feature.columns, cells, strict=True)]
        )

    def changed(self, row: int, changes: Sequence[Change]) -> Floats:
        """The reverse of `change`."""
        point: Floats = self.points[row].copy()
        for change in changes:
            at = self._feature_at[change.column]
            point[at] = self.features[at].value_of(change.after)
        return point

    def carried_over(self, row: int, changes: Sequence[Change]) -> Floats | None:
        """As `changed`, for another model's changes, less those that this one ignores."""
        point: Floats = self.points[row].copy()
        places = positions_of([each.feature for each in changes], [f.name for f in self.features])
        try:
            for change, at in zip(changes, places, strict=True):
                if at is not None:
                    point[at] = self.features[at].value_of(change.after)
        except (ValueError, ArithmeticError, NotImplementedError):
            return None
        return point

    @cached_property
    def is_all_floats(self) -> bool:
        as_they_are = all(isinstance(feature, Number) for feature in self.features)
        return as_they_are and all(dtype == np.float64 for dtype in self.rows.dtypes)

    def _made(self, feature: Feature, owners: Indices, which: Indices, values: Floats) -> Any:
        """Untouched cells come from the table itself, exactly as they are."""
        columns = [self._columns[at].take(owners) for at in feature.columns]
        if len(which):
            new = feature.cells(values[which], self._dtypes(feature))
            for column, cells in zip(columns, new, strict=True):
                column[which] = cells
        columns = [
            pd.Series(each, dtype=object) if each.dtype == object else each for each in columns
        ]
        return dict(zip(feature.columns, columns, strict=True))

    def _dtypes(self, feature: Feature) -> list[Any]:
        return [self._columns[at].dtype for at in feature.columns]

    @cached_property
    def _columns(self) -> list[Any]:
        columns = (column for _, column in self.rows.items())
        return [c.to_numpy() if isinstance(c.dtype, np.dtype) else c.array for c in columns]

    @cached_property
    def _feature_at(self) -> dict[int, int]:
        return {feature.columns[0]: at for at, feature in enumerate(self.features)}

    @cached_property
    def _rules(self) -> list[Rule]:
        rules = [Rule(each.columns, each.holds) for each in self.conditions]
        for at, feature in enumerate(self.features):
            if isinstance(feature, Number) and feature.levels is None:
                lowest = feature.lowest if feature.lowest > -np.inf else feature.seen[0]
                highest = feature.highest if feature.highest < np.inf else feature.seen[1]
                own = self.points[:, at][~np.isin(self.points[:, at], feature.special)]
                lowest, highest = np.nanmin([lowest, *own]), np.nanmax([highest, *own])
                if within := [code for code in feature.special if lowest <= code <= highest]:
                    rules.append(Rule([at], partial(_is_no_code, at, within)))
        return rules


def with_room(rows: pd.DataFrame, features: Sequence[Feature]) -> pd.DataFrame:
    """The rows in dtypes that hold every value that their features may take."""
    rows = rows.copy()
    for feature in features:
        at = feature.columns[0]
        column = rows.iloc[:, at]
        if not feature.held and (dtype := _roomy(feature, column.dtype)) is not None:
            rows.isetitem(at, column.astype(dtype).array)
    return rows


def _roomy(feature: Feature, dtype: Any) -> Any:
    if isinstance(feature, Category) and isinstance(dtype, pd.CategoricalDtype):
        new = [
            feature.levels[c] for c in feature.allowed if feature.levels[c] not in dtype.categories
        ]
        return pd.CategoricalDtype([*dtype.categories, *new], dtype.ordered) if new else None
    if isinstance(feature, Number) and types.is_integer_dtype(dtype):
        is_nullable = not isinstance(dtype, np.dtype)
        if not feature.whole:
            return "Float64" if is_nullable else float
        ends = np.iinfo(numpy_dtype(dtype))
        wanted = np.array([feature.lowest, feature.highest, *feature.seen, *(feature.levels or ())])
        wanted = wanted[np.isfinite(wanted)] + float(feature.base)
        if ((wanted < ends.min) | (wanted > ends.max)).any() and not feature.base:
            return "Int64" if is_nullable else np.int64
    return None


def _is_no_code(at: int, codes: list[float], points: Floats) -> Any:
    return ~np.isin(points[:, at], codes)
