"""Columns of dates, as conditions and segments read them. No search moves a date."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dfest_cli.core.arrays import Floats
from dfest_cli.features.categories import Category
from dfest_cli.features.feature import Refuse
from dfest_cli.features.kinds import kind_of

MONTHS_A_YEAR = 12
_OFFSET = r"(:\d\d(?:\.\d+)?) ?(?:Z|[+-]\d\d(?::?\d\d)?)$"
_YEAR_LAST = (
    r"^(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)[-/.](?P<year>\d{4}|\d\d)(?P<time>.*)"
)
_MONTH_OR_YEAR = re.compile(r"\s*\d{4}(-\d\d)?\s*")
_LAST_OF_THIS_CENTURY = 68  # Of a year in two digits, as POSIX has it.


class Times(NamedTuple):
    """For each cell, as a date with no zone; NaT where there is none.

    Attributes:
        clock: what the clock in its own zone showed.
        utc: the same moment in UTC, if the cell gives an offset.
    """

    clock: "pd.Series[Any]"
    utc: "pd.Series[Any]"


def times_of(column: "pd.Series[Any]") -> Times | None:
    """None unless it holds dates, in an order of day and month that is beyond doubt."""
    if kind_of(column) != "date":
        return None
    codes, values = pd.factorize(column, use_na_sentinel=False)
    times = _parsed(_year_first(pd.Series(values).astype(str).str.strip()))
    if times.clock.isna().all():
        return None
    return Times(times.clock.iloc[codes], times.utc.iloc[codes])


def typed_date(text: Any, refuse: Refuse) -> Times:
    """A date from a condition or an option, as a column of one."""
    times = _parsed(pd.Series([str(text).strip()]))
    if times.clock.isna().any() or not str(text).strip()[:4].isdigit():
        raise refuse(f"'{text}' is no date. Write it as in '2027-01-31'")
    return times


def seconds(dates: "pd.Series[Any]") -> Floats:
    """Since 1970, with NaN for a gap."""
    since = dates.to_numpy("datetime64[us]") - np.datetime64(0, "us")
    return np.asarray(since / np.timedelta64(1, "s"))


@dataclass(frozen=True, kw_only=True)
class Dates(Category):
    """`times` has those of its levels."""

    times: Times

    def against(self, other: Any, is_equality: bool, refuse: Refuse) -> tuple[Floats, Floats]:
        """Numbers that compare as its levels do with a typed date, or with those of `Dates`."""
        theirs = other.times if isinstance(other, Dates) else typed_date(other, refuse)
        if self.times.utc.notna().any() and theirs.utc.notna().any():
            return seconds(self.times.utc), seconds(theirs.utc)
        if theirs.utc.notna().any() and not isinstance(other, Dates):
            raise refuse(f"the dates in '{self.name}' have no zone. Leave the offset out")

        clock = self.times.clock
        if is_equality and not isinstance(other, Dates) and _MONTH_OR_YEAR.fullmatch(str(other)):
            # That is the name of a segment, and so it means all of its days.
            clock = clock.dt.to_period("M" if "-" in str(other) else "Y").dt.start_time
        return seconds(clock), seconds(theirs.clock)


def _parsed(texts: "pd.Series[Any]") -> Times:
    def dates(cells: "pd.Series[Any]") -> "pd.Series[Any]":
        zoned = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True)
        return zoned.dt.tz_localize(None)

    without_offset = texts.str.replace(_OFFSET, r"\1", regex=True)
    return Times(dates(without_offset), dates(texts.where(texts != without_offset)))


def _year_first(texts: "pd.Series[Any]") -> "pd.Series[Any]":
    """Dates such as 31/01/2027 as ISO has them. Where the day could be either, they stay."""
    if not texts.str.match(r"\d\d?[-/.]").any():
        return texts
    parts = texts.str.extract(_YEAR_LAST)
    first, second, year = (pd.to_numeric(parts[name]) for name in ("first", "second", "year"))
    day_is_first = (first > MONTHS_A_YEAR).any() or (parts["mark"] == ".").any()
    if day_is_first == (second > MONTHS_A_YEAR).any():
        return texts
    day, month = ("first", "second") if day_is_first else ("second", "first")
    century = np.select([year >= 100, year > _LAST_OF_THIS_CENTURY], [0, 1900], 2000)
    years = (year + century).astype("Int64").astype(str)
    return (years + "-" + parts[month] + "-" + parts[day] + parts["time"]).fillna(texts)
