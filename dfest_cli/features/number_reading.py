"""Reads a number column's scale, range and steps. Special codes and outliers count for none."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from dfest_cli.config.constraints import Constraint
from dfest_cli.config.explain import ExplainSettings
from dfest_cli.config.scales import MAD, scale_name
from dfest_cli.config.values import to_number
from dfest_cli.core.arrays import Floats
from dfest_cli.core.stepped import EXACT_INTEGERS
from dfest_cli.errors import shortlist
from dfest_cli.features.feature import BY_CONSTRAINT, Feature, Refuse
from dfest_cli.features.numbers import FEW_VALUES, Number, floats, held_by, numpy_dtype

STANDARD_DEVIATIONS = 6
CODES_AT_AN_END, CODE_SEEN, OTHER_VALUES = 3, 3, 6  # at most; times at least; at least
OUTLIER_SPANS = 10
MOST_PLACES = 6  # A column with more has not been rounded for people.
VALUES_AN_EXCEPTION = 50  # One distinct value in so many may have any digits, as a filled gap has.
NOISE_IN_LAST_BITS = 4  # A sum of cents, such as 0.1 + 0.2, is off by no more.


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

    is_decimal = kind == "decimal"
    is_whole &= not is_decimal or not _places_of_decimals(column)
    whole = is_whole and not (rules.step or 0) % 1 and not np.any(np.mod(levels or 0, 1))
    whole = whole if rules.whole is None else rules.whole
    if levels is None and is_whole and not rules.given & {"whole", "step", "min", "max"}:
        distinct = pd.unique(usual)
        levels = tuple(np.sort(distinct).tolist()) if 1 < len(distinct) <= FEW_VALUES else None
    dtype = numpy_dtype(column.dtype)
    narrow = dtype.type if dtype.kind == "f" and dtype.itemsize < 8 else None
    unbounded = _range_of(dtype, base) if whole else (-np.inf, np.inf)
    extent = seen if settings.bounds is not None and seen[0] < seen[1] else unbounded
    places = None
    if is_decimal and rules.whole is not False:
        places = _places_of_decimals(column)
    elif settings.places and not whole and rules.whole is None:
        places = places_of(values, narrow or np.float64)
    feature = Number(
        blank.name,
        blank.columns,
        "whole number" if whole else "number",
        base=base,
        lowest=held_by(narrow, -np.inf if rules.min is None else rules.min - base, inward=1),
        highest=held_by(narrow, np.inf if rules.max is None else rules.max - base, inward=-1),
        seen=extent if rules.values is None else unbounded,
        extent=extent,
        capacity=unbounded,
        max_change=rules.max_change,
        direction=rules.direction,
        whole=whole,
        step=rules.step or 0.0,
        places=places,
        is_decimal=is_decimal,
        levels=levels and tuple(level for level in levels if level not in special),
        has_other_values=levels is not None and not np.isin(usual, levels).all(),
        special=special,
        outliers=len(values) - len(usual),
        narrow=narrow,
    )
    if rules.fixed:
        feature = replace(feature, held=BY_CONSTRAINT)
        if not seen[0] < seen[1] < np.inf:
            return feature
    if rules.scale is None and is_data and not seen[0] < seen[1] < np.inf:
        return replace(feature, held="constant" if len(usual) else "missing")
    if rules.scale is None and not is_data:
        raise refuse(f"with no data, '{blank.name}' needs a scale. Give one, or fix it")
    return _scaled(feature, rules.scale, scale_name(settings.scale), values, usual)


def _scaled(
    feature: Number, given: float | None, name: str | None, values: Floats, usual: Floats
) -> Number:
    """`usual` has the `values` that are no outliers. A median needs no such care."""
    feature = replace(feature, has_scale=True)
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


def places_of(values: Floats, dtype: Any) -> int | None:
    """The decimal places of a column of floats, or None if it has not been rounded."""
    waiting = np.unique(values)
    n_exceptions = len(waiting) // VALUES_AN_EXCEPTION
    digits = np.finfo(dtype)
    # Where a float has few digits to spare, any value looks rounded.
    largest = 1 / float(digits.eps) / (1000 if digits.bits == 64 else 1)
    most = None
    for places in range(MOST_PLACES + 1):
        scaled = waiting * 10.0**places
        nearest = (np.rint(scaled) / 10.0**places).astype(dtype)
        noise = NOISE_IN_LAST_BITS * np.spacing(np.abs(waiting))
        is_round = (np.abs(nearest - waiting) <= noise) & (np.abs(scaled) < largest)
        if is_round.any():
            most = places
        waiting = waiting[~is_round]
    return most if len(waiting) <= n_exceptions else None


def _places_of_decimals(column: "pd.Series[Any]") -> int:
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
