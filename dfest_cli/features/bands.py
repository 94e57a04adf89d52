"""Cuts a column of numbers or dates into ranges."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dfest_cli.cells import number
from dfest_cli.config.source import fold
from dfest_cli.config.values import to_number
from dfest_cli.core.arrays import Floats
from dfest_cli.features.dates import seconds, typed_date
from dfest_cli.features.feature import Refuse

USUAL_BANDS = 5
MOST_MONTHS = 24  # Dates that span more months than this fall into years.
_PERIODS = {"month": "%Y-%m", "year": "%Y"}


class Banded(NamedTuple):
    """The name of each row's band, or None for a gap; and all the names in order."""

    labels: list[str | None]
    order: list[str]


def number_bands(
    values: Floats, data: Floats, special: Sequence[float], cuts: Sequence[Any], refuse: Refuse
) -> Banded:
    """Without `cuts`, they lie near the quantiles of the data. A special code stands alone."""
    edges = sorted({_as_edge(cut, refuse) for cut in cuts})
    edges = edges or _round_quantiles(data[~np.isin(data, special)])
    texts = list(map(number, edges))
    names = [f"under {texts[0]}", *_between(texts), f"{texts[-1]} and over"]

    labels = _labels(values, edges, names)
    codes = {code: f"code {number(code)}" for code in special}
    labels = [codes.get(value, label) for value, label in zip(values.tolist(), labels, strict=True)]
    return Banded(labels, [*names, *codes.values()])


def date_bands(
    dates: "pd.Series[Any]", data: "pd.Series[Any]", cuts: Sequence[Any], refuse: Refuse
) -> Banded:
    """`cuts` are dates, or one of the words `month` and `year`."""
    period = fold(cuts[0]).removesuffix("s") if len(cuts) == 1 else None
    if not cuts:
        span = data.max().to_period("M") - data.min().to_period("M")
        period = "month" if span.n < MOST_MONTHS else "year"
    if period in _PERIODS:
        labels = [None if pd.isna(each) else each for each in dates.dt.strftime(_PERIODS[period])]
        return Banded(labels, sorted(filter(None, labels)))

    by_edge = {float(seconds(typed_date(cut, refuse).clock)[0]): str(cut) for cut in cuts}
    edges = sorted(by_edge)
    texts = [by_edge[edge] for edge in edges]
    names = [f"before {texts[0]}", *_between(texts, "before"), f"from {texts[-1]}"]
    return Banded(_labels(seconds(dates), edges, names), names)


def _as_edge(cut: Any, refuse: Refuse) -> float:
    try:
        edge = float(to_number(cut))
    except (TypeError, ValueError, OverflowError):
        edge = np.nan
    if not np.isfinite(edge):
        raise refuse(f"'{cut}' is no number to cut at. Write each in digits, as in 25,40,60")
    return edge


def _between(edges: Sequence[str], word: str = "under") -> list[str]:
    return [f"{low} to {word} {high}" for low, high in pairwise(edges)]


def _labels(values: Floats, edges: Sequence[float], names: Sequence[str]) -> list[str | None]:
    places = zip(np.digitize(values, np.array(edges, float)), np.isnan(values), strict=True)
    return [None if is_gap else names[place] for place, is_gap in places]


def _round_quantiles(values: Floats) -> list[float]:
    values = values[np.isfinite(values)]
    least = values.min()
    cuts = np.unique(np.quantile(values, np.arange(1, USUAL_BANDS) / USUAL_BANDS, method="lower"))
    cuts = cuts[cuts > least]
    if not len(cuts):  # Most rows have the least value.
        cuts = np.array([values[values > least].min(initial=values.max())])
    gap = np.diff([least, *cuts]).min()
    if gap <= 0:
        return list(cuts.tolist())
    unit = 10.0 ** np.floor(np.log10(gap))
    unit = unit * 5 if 5 * unit <= gap else unit
    return list(dict.fromkeys(float(f"{each:.12g}") for each in np.round(cuts / unit) * unit))
