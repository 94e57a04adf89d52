"""Number columns, and the values that a row's number may move to."""

from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from math import lcm
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api import types

from dfest_cli.cells import number
from dfest_cli.config.constraints import MaxChange
from dfest_cli.core.arrays import Floats, Mask
from dfest_cli.core.moves import Axis
from dfest_cli.core.stepped import is_on_grid, outermost_steps
from dfest_cli.errors import shortlist
from dfest_cli.features.description import Description
from dfest_cli.features.feature import Feature

FEW_VALUES = 20


@dataclass(frozen=True)
class Number(Feature):
    """
    Attributes:
        lowest, highest: the user's own bounds.
        seen: the range that holds where those are not given. It is widened to include the row.
        extent: the data's range, or all that the column can hold under `bounds: none`.
        places: the decimal places that it keeps.
        has_other_values: whether the data has values that are not among the `levels`.
    """

    base: int = 0  # values count from here, so that a float holds large whole numbers exactly
    scale: float = 1.0
    has_scale: bool = False  # A fixed number need have none.
    span: float = 1.0  # as for an `Axis`
    scale_note: str = ""
    lowest: float = -np.inf
    highest: float = np.inf
    seen: tuple[float, float] = (-np.inf, np.inf)
    extent: tuple[float, float] = (-np.inf, np.inf)
    capacity: tuple[float, float] = (-np.inf, np.inf)  # what its type can hold
    direction: str | None = None
    max_change: MaxChange | None = None
    whole: bool = False
    step: float = 0.0
    places: int | None = None
    is_decimal: bool = False  # whether its cells are of the type `Decimal`
    levels: tuple[float, ...] | None = None
    has_other_values: bool = False
    special: tuple[float, ...] = ()
    outliers: int = 0
    narrow: Any = None  # its dtype, if that is float32 or float16

    @property
    def n_values(self) -> int:
        """With only two values it is a category in all but name, as sex is when coded 1 and 2."""
        return 2 if len(self.levels or ()) == 2 else 0

    def encode(self, table: pd.DataFrame) -> Floats:
        return floats(table.iloc[:, self.columns[0]], self.base)

    def move(self, at: int, value: float) -> Axis | str:
        if self.held or not np.isfinite(value):
            return self.held or ("missing" if np.isnan(value) else "infinite")
        if value in self.special:
            return "special code"
        axis = Axis(at, self.scale, *self._room(value), narrow=self.narrow, span=self.span)
        if self.levels is not None:
            levels = np.array(self.levels)
            levels = levels[self.admits(value, levels)]
            ends = levels.min(initial=np.inf), levels.max(initial=-np.inf)
            axis = replace(axis, lowest=ends[0], highest=ends[1], levels=levels)
        elif self.step or self._finest_step:
            step, anchor = self._grid(value)
            axis = outermost_steps(replace(axis, step=step, anchor=anchor))
        if not axis.lowest <= axis.highest or axis.lowest == axis.highest == value:
            return "no room to move"
        return axis

    def admits(self, own: float, values: Floats) -> Mask:
        """Whether its constraints let a row with the value `own` take each of these."""
        lowest, highest = self._room(own)
        admitted: Mask = (lowest <= values) & (values <= highest)
        if self.levels is not None:
            admitted &= np.isin(values, self.levels)
        if self.step:
            admitted &= is_on_grid(values, self.step, own)
        if self.whole:
            admitted &= is_on_grid(values, 1, 0)
        return admitted

    def unconstrained(self) -> Self:
        """With only the limits that a real value has: the data's range, and being whole."""
        given = np.array([self.lowest, self.highest, *(self.levels or ())])
        ends = np.append(self.extent, given[np.isfinite(given)])
        return replace(
            self,
            lowest=-np.inf,
            highest=np.inf,
            seen=self.capacity if self.held else (float(ends.min()), float(ends.max())),
            direction=None,
            max_change=None,
            step=0.0,
            places=self.places if self.is_decimal else None,
            levels=None if self.has_other_values else self.levels,
        )

    def widest_axis(self, at: int, least: float, most: float) -> Axis:
        """It has every value that any row with a value from `least` to `most` may move to."""
        lowest, highest = self._bounds(least, most)
        return Axis(at, self.scale, lowest, highest, self._finest_step, narrow=self.narrow)

    def _room(self, own: float) -> tuple[float, float]:
        lowest, highest = self._bounds(own, own)
        if self.max_change:
            # In decimals, so that 20% more than 35 is 42, and not a hair less.
            start = Decimal(repr(float(own)))
            reach = self.max_change.of(start + self.base)
            lowest = max(lowest, held_by(self.narrow, float(start - reach), inward=1))
            highest = min(highest, held_by(self.narrow, float(start + reach), inward=-1))
        if self.direction == "up":
            lowest = max(lowest, own)
        if self.direction == "down":
            highest = min(highest, own)
        return lowest, highest

    def _grid(self, own: float) -> tuple[float, float]:
        """Its step, and a value that it may take. That is NaN if no step leads to a whole one."""
        if not self.step:
            return self._finest_step, 0.0
        if not self.whole:
            return self.step, own
        step, start = Fraction(repr(self.step)), Fraction(repr(float(own)))
        parts = lcm(step.denominator, start.denominator)
        if parts != step.denominator:
            return self.step, np.nan
        count = -int(start * parts) * pow(step.numerator, -1, parts) % parts
        return float(step.numerator), float(start + count * step)

    def _bounds(self, least: float, most: float) -> tuple[float, float]:
        # Where the rules ask for values beyond all the data, they win.
        lowest = self.lowest if self.lowest > -np.inf else min(self.seen[0], least, self.highest)
        highest = self.highest if self.highest < np.inf else max(self.seen[1], most, lowest)
        return lowest, highest

    @property
    def rounding(self) -> float:
        """How far a cell with decimal places may be from the value that it stands for."""
        return 0.5 / 10**self.places if self.places else 0.0

    @property
    def _finest_step(self) -> float:
        if self.whole:
            return 1.0
        return 0 if self.places is None else 1 / 10**self.places

    def cells(self, values: Floats, dtypes: list[Any]) -> list[Any]:
        dtype = numpy_dtype(dtypes[0])
        if self.base or dtype.kind == "O":
            return [np.array([self.shown(value) for value in values.tolist()], dtype=dtype)]
        return [values.astype(dtype)]

    def shown(self, value: float) -> Any:
        if self.is_decimal:
            exact = Decimal(repr(value))
            return exact if self.places is None else round(exact, self.places)
        if self.narrow and self.places is not None:
            return float(str(self.narrow(value)))  # The shortest digits that give the same cell.
        return self.base + int(value) if self.whole and value.is_integer() else self.base + value

    def value_of(self, shown: Any) -> float:
        value = float((Decimal(shown) if isinstance(shown, str) else shown) - self.base)
        return float(self.narrow(value)) if self.narrow else value

    def terms(self) -> dict[str, Any]:
        seen, levels = list(map(str, self.seen)), self.levels and list(self.levels)
        simple = {name: getattr(self, name) for name in ("scale", "whole", "held", "base")}
        if self.held:
            simple["scale"] = 1.0  # It counts in no distance.
        if self.places is not None and not self.is_decimal:
            simple["places"] = self.places
        return {"seen": seen, "levels": levels, "special": list(self.special), **simple}

    def on_terms(self, terms: dict[str, Any]) -> Self:
        if "seen" not in terms:
            return self
        lists: dict[str, Any] = {
            name: terms[name] and tuple(map(float, terms[name])) for name in ("seen", "levels")
        }
        lists["special"] = tuple(terms["special"])
        lists["places"] = self.places if self.is_decimal else terms.get("places")
        return replace(self, **terms | lists)

    def described(self) -> Description:
        def text(value: float) -> str:
            if np.isinf(value):
                return "any"
            return number(self.shown(float(value)) if self.whole else float(f"{value:.6g}"))

        lowest = self.lowest if self.lowest > -np.inf else self.seen[0]
        highest = self.highest if self.highest < np.inf else self.seen[1]
        span = f"{text(lowest)} to {text(highest)}".replace("any to any", "any")
        if self.levels is not None:
            span = shortlist(map(text, self.levels), FEW_VALUES)
        notes = [self.scale_note] if self.scale_note and not self.held else []
        if self.direction:
            notes.append(f"only {self.direction}")
        if self.max_change:
            notes.append(f"changes by at most {self.max_change}")
        if self.step or (self.places and not self.held and self.levels is None):
            notes.append(f"steps of {number(self.step or self._finest_step)}")
        if self.special:
            notes.append(f"special codes {shortlist(map(number, self.special))}")
        if self.outliers:
            notes.append(f"outliers left out: {self.outliers:,}")
        return replace(
            super().described(),
            range=span,
            scale=None if self.held else self.scale,
            notes="; ".join(notes),
            has_values_left_out=bool(self.special or self.outliers),
        )


def is_numeric(column: "pd.Series[Any]") -> bool:
    if column.dtype == object or isinstance(column.dtype, pd.ArrowDtype):
        kinds = ("decimal", "integer", "floating", "mixed-integer-float")
        return types.infer_dtype(column, skipna=True) in kinds
    return types.is_any_real_numeric_dtype(column)


def floats(column: "pd.Series[Any]", base: int = 0) -> Floats:
    """With NaN for gaps."""
    if base:
        return np.array(
            [np.nan if pd.isna(cell) else cell - base for cell in column.tolist()], float
        )
    if column.dtype == object:
        column = column.where(column.notna(), np.nan)
    return column.to_numpy(dtype=float, na_value=np.nan)


def numpy_dtype(dtype: Any) -> np.dtype[Any]:
    """For a nullable dtype, the one beneath it; object where there is none."""
    beneath = getattr(dtype, "numpy_dtype", dtype)
    return beneath if isinstance(beneath, np.dtype) else np.dtype(object)


def held_by(narrow: Any, bound: float, inward: int) -> float:
    """The bound, moved inward to a value that a narrow float can hold."""
    if narrow is None or np.isinf(bound):
        return bound
    held = narrow(bound)
    outside = (float(held) - bound) * inward < 0
    return float(np.nextafter(held, narrow(inward * np.inf)) if outside else held)
