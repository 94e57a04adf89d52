"""Number columns: their scale and range, with special codes and outliers kept out of both."""

from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api import types

from dfest_cli.cells import number
from dfest_cli.config.constraints import Constraint
from dfest_cli.config.explain import ExplainSettings
from dfest_cli.config.scales import MAD, scale_name
from dfest_cli.config.values import to_number
from dfest_cli.core.arrays import Floats
from dfest_cli.core.moves import SLACK, Axis
from dfest_cli.core.stepped import EXACT_INTEGERS
from dfest_cli.errors import shortlist
from dfest_cli.features.description import Description
from dfest_cli.features.feature import Feature, Refuse

STANDARD_DEVIATIONS = 6
FEW_VALUES = 20
CODES_AT_AN_END, CODE_SEEN, OTHER_VALUES = 3, 3, 6  # at most; times at least; at least
OUTLIER_SPANS = 10


@dataclass(frozen=True)
class Number(Feature):
    """`lowest` and `highest` are rules. `seen` is the data's range; widened to include the row."""

    base: int = 0  # values count from here, so that a float holds large whole numbers exactly
    scale: float = 1.0
    span: float = 1.0  # as for an `Axis`
    scale_note: str = ""
    lowest: float = -np.inf
    highest: float = np.inf
    seen: tuple[float, float] = (-np.inf, np.inf)
    direction: str | None = None
    whole: bool = False
    step: float = 0.0
    places: int | None = None  # of a column of decimals
    levels: tuple[float, ...] | None = None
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
        lowest, highest = self._bounds(value, value)
        lowest = max(lowest, value) if self.direction == "up" else lowest
        highest = min(highest, value) if self.direction == "down" else highest
        step = self.step or self._finest_step
        anchor = value if self.step else 0.0
        levels = None
        if self.levels is not None:
            levels = np.array([each for each in self.levels if lowest <= each <= highest])
            lowest, highest, step = levels.min(initial=np.inf), levels.max(initial=-np.inf), 0
        elif step:
            lowest = max(lowest, anchor + np.ceil((lowest - anchor) / step - SLACK) * step)
            highest = min(highest, anchor + np.floor((highest - anchor) / step + SLACK) * step)
        if lowest > highest or lowest == highest == value:
            return "no room to move"
        return Axis(at, self.scale, lowest, highest, step, anchor, levels, self.narrow, self.span)

    def widest_axis(self, at: int, least: float, most: float) -> Axis:
        """It has every value that any row with a value from `least` to `most` may move to."""
        lowest, highest = self._bounds(least, most)
        return Axis(at, self.scale, lowest, highest, self._finest_step, narrow=self.narrow)

    def _bounds(self, least: float, most: float) -> tuple[float, float]:
        # Where the rules ask for values beyond all the data, they win.
        lowest = self.lowest if self.lowest > -np.inf else min(self.seen[0], least, self.highest)
        highest = self.highest if self.highest < np.inf else max(self.seen[1], most, lowest)
        return lowest, highest

    @property
    def _finest_step(self) -> float:
        if self.whole:
            return 1.0
        return 0 if self.places is None else 10**-self.places

    def cells(self, values: Floats, dtypes: list[Any]) -> list[Any]:
        dtype = numpy_dtype(dtypes[0])
        if self.base or dtype.kind == "O":
            return [np.array([self.shown(value) for value in values.tolist()], dtype=dtype)]
        return [values.astype(dtype)]

    def shown(self, value: float) -> Any:
        if self.places is not None:
            return round(Decimal(repr(value)), self.places)
        return self.base + int(value) if self.whole and value.is_integer() else self.base + value

    def value_of(self, shown: Any) -> float:
        return float((Decimal(shown) if isinstance(shown, str) else shown) - self.base)

    def terms(self) -> dict[str, Any]:
        seen, levels = list(map(str, self.seen)), self.levels and list(self.levels)
        simple = {name: getattr(self, name) for name in ("scale", "whole", "held", "base")}
        return {"seen": seen, "levels": levels, "special": list(self.special), **simple}

    def on_terms(self, terms: dict[str, Any]) -> Self:
        if "seen" not in terms:
            return self
        lists: dict[str, Any] = {
            name: terms[name] and tuple(map(float, terms[name])) for name in ("seen", "levels")
        }
        lists["special"] = tuple(terms["special"])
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
        notes = [self.scale_note] if self.scale_note else []
        if self.direction:
            notes.append(f"only {self.direction}")
        if self.step:
            notes.append(f"steps of {number(self.step)}")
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


def read_number(
    blank: Feature,
    column: "pd.Series[Any]",
    is_data: bool,
    rules: Constraint,
    settings: ExplainSettings,
    refuse: Refuse,
) -> Number:
    """`column` is the data's; without data, it has the rows, and only its type counts."""
    values, base = floats(column), 0
    kind = types.infer_dtype(column, skipna=True)
    if kind == "integer" and np.nanmax(np.abs(values), initial=0) > EXACT_INTEGERS:
        base = int(np.nanmedian(values)) // 10**15 * 10**15
        values = floats(column, base)
    values = values[np.isfinite(values)] if is_data else values[:0]
    is_whole = kind == "integer" or (len(values) > 0 and bool((values % 1 == 0).all()))
    special = _given(rules.special, base, refuse)
    levels = _given(rules.values, base, refuse)
    if special is None:
        special = tuple(code for code in special_codes(values) if code not in (levels or ()))
    values = values[~np.isin(values, special)]
    usual = without_outliers(values)
    seen = (float(usual.min()), float(usual.max())) if len(usual) else (-np.inf, np.inf)

    is_whole &= kind != "decimal" or not _places(column)
    whole = is_whole and not (rules.step or 0) % 1 and not np.any(np.mod(levels or 0, 1))
    whole = whole if rules.whole is None else rules.whole
    if levels is None and is_whole and not rules.given & {"whole", "step", "min", "max"}:
        distinct = pd.unique(usual)
        levels = tuple(np.sort(distinct).tolist()) if 1 < len(distinct) <= FEW_VALUES else None
    dtype = numpy_dtype(column.dtype)
    narrow = dtype.type if dtype.kind == "f" and dtype.itemsize < 8 else None
    unbounded = _range_of(dtype, base) if whole else (-np.inf, np.inf)
    bounded = settings.bounds is not None
    feature = Number(
        blank.name,
        blank.columns,
        "whole number" if whole else "number",
        base=base,
        lowest=_held_by(narrow, -np.inf if rules.min is None else rules.min - base, inward=1),
        highest=_held_by(narrow, np.inf if rules.max is None else rules.max - base, inward=-1),
        seen=seen if bounded and seen[0] < seen[1] and rules.values is None else unbounded,
        direction=rules.direction,
        whole=whole,
        step=rules.step or 0.0,
        places=_places(column) if kind == "decimal" else None,
        levels=levels and tuple(level for level in levels if level not in special),
        special=special,
        outliers=len(values) - len(usual),
        narrow=narrow,
    )
    if rules.fixed:
        return replace(feature, held="by constraint")
    if rules.scale is None and is_data and not seen[0] < seen[1] < np.inf:
        return replace(feature, held="constant" if len(usual) else "missing")
    if rules.scale is None and not is_data:
        raise refuse(f"with no data, '{blank.name}' needs a scale. Give one, or fix it")
    return _scaled(feature, rules.scale, scale_name(settings.scale), values, usual)


def _scaled(
    feature: Number, given: float | None, name: str | None, values: Floats, usual: Floats
) -> Number:
    """`usual` has the `values` that are no outliers. A median needs no such care."""
    six_deviations = STANDARD_DEVIATIONS * float(usual.std()) if len(usual) else 0.0
    if name is None or not six_deviations:
        return replace(feature, scale=given or six_deviations)
    spread, note = float(np.ptp(usual)), ""
    if name == MAD:
        deviations = np.abs(values - np.median(values))
        spread = float(np.median(deviations))
        if not spread and not given:
            spread = float(np.abs(usual - np.median(usual)).mean())
            note = "its MAD is 0, so its scale is the mean distance from the median"
    scale = given or spread
    return replace(feature, scale=scale, span=six_deviations / scale, scale_note=note)


def special_codes(values: Floats) -> tuple[float, ...]:
    """Whole values at either end of a column that stand apart from the rest, as -9 or 999 do."""
    distinct, counts = np.unique(values, return_counts=True)
    could_be = (distinct % 1 == 0) & (distinct != 0) & (counts >= CODE_SEEN)
    sizes = range(CODES_AT_AN_END + 1)
    ends = sorted(((low, high) for low in sizes for high in sizes), key=lambda end: -sum(end))
    for low, high in ends:
        top = len(distinct) - high
        rest = distinct[low:top]
        if top - low < OTHER_VALUES or not (could_be[:low].all() and could_be[top:].all()):
            continue
        span, last = rest[-1] - rest[0], distinct[low - 1]
        negative = last < (0 if low == 1 else -1) and rest[0] >= 0
        low_is_apart = not low or negative or rest[0] - last > span
        if low_is_apart and (not high or distinct[top] - rest[-1] > span):
            return (*distinct[:low].tolist(), *distinct[top:].tolist())
    return ()


def without_outliers(values: Floats) -> Floats:
    if not len(values):
        return values
    # In a short column, an interpolated percentile would lean on the outlier itself.
    low = np.percentile(values, 1, method="higher")
    high = np.percentile(values, 99, method="lower")
    reach = OUTLIER_SPANS * (high - low)
    return values[(values >= low - reach) & (values <= high + reach)] if reach > 0 else values


def _given(listed: list[Any] | None, base: int, refuse: Refuse) -> tuple[float, ...] | None:
    try:
        return None if listed is None else tuple(sorted(float(to_number(v) - base) for v in listed))
    except (TypeError, ValueError):
        raise refuse(f"it holds numbers, but the list has {shortlist(listed or ())}") from None


def _places(column: "pd.Series[Any]") -> int:
    exponents = (cell.as_tuple().exponent for cell in column.dropna().head(10_000))
    return max([0, *(-each for each in exponents if isinstance(each, int))])


def _range_of(dtype: np.dtype[Any], base: int) -> tuple[float, float]:
    """What the column can hold: an int8 would wrap around."""
    if dtype.kind not in "iu":
        return -np.inf, np.inf
    ends = np.iinfo(dtype)
    # A float would round the ends of 64 bits outward.
    spare = 0 if ends.bits < 64 else 2**12
    return float(ends.min - base + (spare if ends.min or base else 0)), float(
        ends.max - base - spare
    )


def _held_by(narrow: Any, bound: float, inward: int) -> float:
    """The bound, moved inward to a value that a narrow float can hold."""
    if narrow is None or np.isinf(bound):
        return bound
    held = narrow(bound)
    outside = (float(held) - bound) * inward < 0
    return float(np.nextafter(held, narrow(inward * np.inf)) if outside else held)
