"""Rows as points, each row's space, and points as the table that the model is sent."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from dfest_cli.config.names import positions_of
from dfest_cli.core import Space
from dfest_cli.core.arrays import Floats, Indices
from dfest_cli.core.cost import EUCLIDEAN, Cost
from dfest_cli.core.moves import Axis, Rule, Swaps
from dfest_cli.core.stepped import EXACT_INTEGERS
from dfest_cli.features.categories import Category
from dfest_cli.features.change import Change, Swap
from dfest_cli.features.derived import Derivation, followed, is_allowed
from dfest_cli.features.feature import DERIVED, DROPPED, Feature
from dfest_cli.features.formulas import Formula
from dfest_cli.features.numbers import Number, numpy_dtype
from dfest_cli.features.rules import Condition, worked_out

_UNTRIED = (DROPPED, DERIVED)  # Such a feature neither moves nor is held fixed.


@dataclass(frozen=True, eq=False)
class Schema:
    """A point has a value for each feature, and last the number of the row that it is from."""

    features: list[Feature]
    conditions: Sequence[Condition]
    rows: pd.DataFrame
    cost: Cost = EUCLIDEAN
    derivations: Sequence[Derivation] = ()

    @cached_property
    def points(self) -> Floats:
        return np.column_stack([self.encode(self.rows)[:, :-1], np.arange(len(self.rows))])

    @cached_property
    def kept(self) -> list[Feature]:
        """The features that results speak of: all but those that the model drops."""
        return [feature for feature in self.features if not feature.is_dropped]

    @cached_property
    def categories(self) -> dict[int, Feature]:
        """By their places in a point, the kept features whose values only name things."""
        places = enumerate(self.features)
        return {at: each for at, each in places if each.n_values and each.held not in _UNTRIED}

    @cached_property
    def kept_columns(self) -> list[int]:
        return sorted(column for feature in self.kept for column in feature.columns)

    @cached_property
    def kept_names(self) -> dict[int, Any]:
        """The name of each of those columns, by its position."""
        return {column: self.rows.columns[column] for column in self.kept_columns}

    @cached_property
    def deciding_columns(self) -> list[int]:
        """Those that a result depends on: the kept ones, and any that a rule reads."""
        read = [self.features[at] for condition in self.conditions for at in condition.columns]
        read += [self.features[at] for each in self.conditions for at in each.old_columns]
        return sorted({column for feature in (*self.kept, *read) for column in feature.columns})

    @cached_property
    def width(self) -> int:
        """The most coordinates that an offset has."""
        return max(1, sum(feature.n_coordinates for feature in self.kept))

    def encode(self, table: pd.DataFrame) -> Floats:
        return np.column_stack(
            [*(each.encode(table) for each in self.features), np.zeros(len(table))]
        )

    def known_cells(self, table: pd.DataFrame) -> Floats:
        """As `encode`, with gaps for what no result may lean on: special codes, dropped columns."""
        points = self.encode(table)
        for at, feature in enumerate(self.features):
            if feature.is_dropped:
                points[:, at] = np.nan
            elif isinstance(feature, Number):
                points[np.isin(points[:, at], feature.special), at] = np.nan
        return points

    def of_rows(self, rows: pd.DataFrame) -> "Schema":
        """The same features, for other rows with the same columns."""
        return replace(self, rows=with_room(rows, self.features))

    def space(self, row: int) -> Space:
        point = self.points[row]
        moves = {at: move for at, move in self._moves(row) if not isinstance(move, str)}
        rules = [rule for rule in self._rules(point) if any(at in moves for at in rule.columns)]
        return Space(
            point,
            list(moves.values()),
            rules,
            self.cost,
            follow=partial(followed, self.derivations, self.points) if self.derivations else None,
            unconstrained=lambda: self._unconstrained.space(row),
        )

    def held(self, row: int) -> dict[Any, str]:
        """The reason for each feature that this row keeps fixed."""
        reasons = {at: move for at, move in self._moves(row) if isinstance(move, str)}
        return {self.features[at].name: why for at, why in reasons.items() if why not in _UNTRIED}

    def with_inputs(self, columns: Iterable[int]) -> list[int]:
        """These places in a point, and all that those follow."""
        found = set(columns)
        for derivation in reversed(self.derivations):
            if derivation.at in found:
                found.update(derivation.inputs)
        return sorted(found)

    def varied(self, **changes: Any) -> "Schema":
        """With other constraints on the same rows, which need not be encoded again."""
        schema = replace(self, **changes)
        vars(schema)["points"] = self.points
        return schema

    def with_feature(self, at: int, feature: Feature) -> "Schema":
        return self.varied(features=[*self.features[:at], feature, *self.features[at + 1 :]])

    def _moves(self, row: int) -> Iterator[tuple[int, Axis | Swaps | str]]:
        for at, feature in enumerate(self.features):
            yield at, feature.move(at, self.points[row, at])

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
        """What it means for the row that the feature in this place of a point gets this value."""
        feature = self.features[at]
        own = float(self.points[row, at])
        column = feature.columns[0]
        change = Change(feature.name, feature.shown(own), feature.shown(value), column)
        if isinstance(feature, Category):
            new_cells = feature.cells(np.array([value]), self._dtypes(feature))
            values = [cells.tolist()[0] for cells in new_cells]
            return Swap.of(change, list(zip(feature.columns, values, strict=True)))
        if abs(own) > EXACT_INTEGERS:
            # A float has rounded so large a number, and the table has it exactly.
            return change._replace(before=int(self._columns[column][row]))
        return change

    def point_after(self, row: int, changes: Sequence[Change]) -> Floats | None:
        """The reverse of `change`, by the features' names, so it suits another model's changes.

        Those of features that this model ignores are left out. It is None if a value is unknown.
        """
        point: Floats = self.points[row].copy()
        names = [feature.name for feature in self.features]
        places = positions_of([change.feature for change in changes], names)
        for change, at in zip(changes, places, strict=True):
            if at is None or self.features[at].is_dropped:
                continue
            try:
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
    def _unconstrained(self) -> "Schema":
        features = [f.unconstrained() if isinstance(f, Number) else f for f in self.features]
        return self.varied(features=features, conditions=())

    def _rules(self, row: Floats) -> Iterator[Rule]:
        def for_row(formula: Formula) -> Callable[[Floats], Any]:
            return partial(worked_out, formula, row[None])

        for condition in self.conditions:
            for columns, truth, gap, band in condition.balances:
                yield Rule(self.with_inputs(columns), for_row(truth), for_row(gap), band)
            if not (condition.is_one_comparison and condition.balances):
                yield Rule(self.with_inputs(condition.columns), for_row(condition.truth))
        for each in self.derivations:
            yield Rule(self.with_inputs([each.at]), partial(is_allowed, each, self.features, row))
        yield from self._rules_of_codes

    @cached_property
    def _rules_of_codes(self) -> list[Rule]:
        rules = []
        for at, feature in enumerate(self.features):
            if isinstance(feature, Number) and feature.levels is None and not feature.held:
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
        if feature.held in ("", DERIVED) and (dtype := _roomy(feature, column.dtype)) is not None:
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
