"""Totals and notes among a table's rows. No row of data is taken for one."""

import re
from typing import Any

import numpy as np
import pandas as pd

from dfest_cli.config.layout import Layout
from dfest_cli.errors import UserError

MOST_LINES = 30
_TOTAL = re.compile(
    r"\W*((grand|sub|overall)[ -]?)?(totals?|totale|totaal|sum|summe|suma|somme|gesamt\w*|average|"
    r"mean|mittelwert|moyenne|итого|合计|总计|合計)( g[eé]n[eé]ral)?\W*",
    re.IGNORECASE,
)


def find(frame: pd.DataFrame, layout: Layout, place: str) -> list[int]:
    """The lines at the end that hold no row. `frame` is indexed by line, without the empty ones."""
    if layout.footer_lines is not None:
        return list(frame.index[max(0, len(frame) - layout.footer_lines) :])
    end = len(frame)
    while end > max(1, len(frame) - MOST_LINES) and _is_note(frame, end - 1):
        end -= 1
    first = end  # several totals may stand together, as a sum and a mean do
    while first > max(1, end - MOST_LINES) and _is_labelled(frame, first - 1):
        first -= 1
    for at in range(first, end):
        if not _matches(frame.iloc[:first], frame.iloc[at], with_means=True)[0]:
            raise UserError(
                f"{place}, line {frame.index[at]} is named as a total, but its numbers are none. "
                f"Leave it out with --footer-lines {len(frame) - first}, or keep it with "
                "--footer-lines 0."
            )
    if first == end > 3 and _is_bare_total(frame.iloc[: end - 1], frame.iloc[end - 1]):
        first -= 1
    return list(frame.index[first:])


def _is_note(frame: pd.DataFrame, at: int) -> bool:
    """Words alone in the first column, unlike the cells above them or set off by an empty line."""
    line, cell = frame.iloc[at], frame.iat[at, 0]
    if frame.shape[1] < 2 or line.count() != 1 or not isinstance(cell, str):
        return False
    full = frame.iloc[max(0, at - 2000) : at].dropna(thresh=2)
    above = full.iloc[:, 0].dropna().astype(str)
    if not len(above) or cell in set(above) or _shape(cell) in set(above.map(_shape)):
        return False
    is_set_off = frame.index[at] - full.index[-1] > (frame.index[: at + 1] > full.index[-1]).sum()
    is_wordy = len(cell.split()) > max(len(each.split()) for each in above) or ":" in cell
    among_numbers = pd.to_numeric(above, errors="coerce").notna().all()
    return bool(is_set_off or is_wordy or (among_numbers and _shape(cell) != "9"))


def _shape(cell: str) -> str:
    return re.sub(r"[\d.,+-]+", "9", re.sub(r"[^\W\d]+", "a", cell.strip()))


def _is_labelled(frame: pd.DataFrame, at: int) -> bool:
    for name, cell in frame.iloc[at].items():
        if isinstance(cell, str) and _TOTAL.fullmatch(cell):
            return bool((frame[name] == cell).sum() == 1)  # else it is one of the column's values
    return False


def _is_bare_total(above: pd.DataFrame, line: "pd.Series[Any]") -> bool:
    equal, compared = _matches(above, line, with_means=False)
    is_a_value = any(
        isinstance(cell, str) and (above[name] == cell).any() for name, cell in line.items()
    )
    has_gaps = bool((line.isna() & above.notna().all()).any())
    enough = equal == compared > 1 or (
        equal >= max(1, compared / 2) and has_gaps and len(above) > 9
    )
    return enough and not is_a_value


def _matches(above: pd.DataFrame, line: "pd.Series[Any]", with_means: bool) -> tuple[int, int]:
    """Of the line's numbers, how many sum up their column, and how many could."""
    equal = compared = 0
    for name, cell in pd.to_numeric(line, errors="coerce").dropna().items():
        column = pd.to_numeric(above[name], errors="coerce").dropna().astype(float)
        if with_means or np.count_nonzero(column) > 1:
            compared += 1
            is_mean = with_means and np.isclose(cell, column.mean(), rtol=1e-2, atol=0)
            equal += bool(is_mean or np.isclose(cell, column.sum(), rtol=1e-6, atol=0))
    return equal, compared
