"""Columns that the reader left as text although they hold numbers: mend them, or refuse."""

import re
from pathlib import Path
from typing import Any

import pandas as pd
from pandas.api import types

from dfest_cli.config.values import looks_like_number
from dfest_cli.errors import UserError

SAMPLE = 2000
_MARKS = ".,' \u00a0\u202f\u2019"
_NUMBER_LIKE = rf"[\s$€£¥(+\-\u2212]*[.,]?\d[\d{_MARKS}]*([eE][+-]?\d+)?[\s%$€£¥)\-]*"
_DECIMAL_COMMA = rf"\s*[+-]?[\d{_MARKS.replace(',', '')}]*,\d+([eE][+-]?\d+)?\s*"
_MAYBE_THOUSANDS = r"\s*[+-]?[1-9]\d{0,2},\d{3}\s*"
_TWO_READINGS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def numbers_as_text(frame: pd.DataFrame) -> dict[Any, "pd.Series[str]"]:
    """The filled cells of each text column in which most cells look like numbers."""
    found = {}
    for name, column in frame.items():
        if types.infer_dtype(column) == "string":
            sample = column.iloc[:: 1 + len(column) // SAMPLE].dropna().astype(object)
            if sample.str.fullmatch(_NUMBER_LIKE).mean() >= 0.5:
                found[name] = column.dropna().astype(object)
    return found


def decimal_mark(frame: pd.DataFrame) -> str | None:
    """The mark that some number settles, in a table read with decimal points. 1,234 does not."""
    texts = [cells.head(SAMPLE).str for cells in numbers_as_text(frame).values()]
    if any((c.fullmatch(_DECIMAL_COMMA) & ~c.fullmatch(_MAYBE_THOUSANDS)).any() for c in texts):
        return ","
    if any(c.fullmatch(r"\s*[+-]?[1-9]\d{0,2}(\.\d{3}){2,}\s*").any() for c in texts):
        return ","  # points between thousands
    fractions = frame.head(SAMPLE).select_dtypes("float") % 1 > 0
    has_points = fractions.any(axis=None) or any(c.contains(r",\d{3}\.\d").any() for c in texts)
    return "." if has_points else None


def refuse_unsettled_points(literal: pd.DataFrame, names: list[Any], place: str) -> None:
    """Beside semicolons, 45.000 is as likely 45000 as 45, unless another number shows which."""
    first = None
    for at, column in literal.items():
        pointed = column[column.str.contains(".", regex=False, na=False)].str.strip()
        if not pointed.str.fullmatch(_TWO_READINGS.pattern).all():
            return
        if len(pointed) and not first:
            first = f"line {pointed.index[0]}: '{pointed.iloc[0]}' in '{names[int(str(at))]}'"
    if first:
        raise UserError(
            f"{place}, {first} may have decimals or thousands, and no other number shows which. "
            "Give the decimal mark, with --decimal . or --decimal ,"
        )


def ungrouped(cells: "pd.Series[str]", decimal: str | None) -> "pd.Series[Any] | None":
    """The cells as numbers, if all that hid them was grouped digits or typographic signs."""
    # Until the decimal mark is settled, a point or a comma cannot be taken for a separator.
    separators = "' \u2019" + {".": ",", ",": ".", None: ""}[decimal]
    plain = cells.str.normalize("NFKC").str.strip().str.replace("\u2212", "-")
    grouped = plain.str.match(rf"[+-]?[1-9]\d{{0,2}}([{separators}]\d{{3}})+(?![\d{separators}])")
    plain = plain.where(~grouped, plain.str.replace(f"[{separators}]", "", regex=True))
    if decimal == "," and plain.str.contains(".", regex=False).any():
        return None
    plain = plain.str.replace(decimal or ".", ".", regex=False)
    try:
        return pd.to_numeric(plain) if plain.map(looks_like_number).all() else None
    except ValueError:
        return None  # Before pandas 3, no number holds an ID of over 64 bits. It stays text.


def refuse_numbers_read_as_text(frame: pd.DataFrame, path: Path | str) -> None:
    """Such a column would be taken for a category, and the explanation would quietly be wrong."""
    for name, cells in numbers_as_text(frame).items():
        wordy = cells[~cells.str.fullmatch(_NUMBER_LIKE)]
        unusual = cells[~cells.map(looks_like_number)]
        line, cell = next(iter(next(each for each in (wordy, unusual, cells) if len(each)).items()))
        if not re.search(r"[1-9]", cell):
            remedy = f"If it marks a gap, add --missing '{cell}'; else correct or remove the line"
        elif _TWO_READINGS.fullmatch(cell):
            remedy = "Say whether its mark is for decimals, with --decimal . or --decimal ,"
        else:
            remedy = "Save them as plain numbers, with one decimal mark and no units or currency"
        raise UserError(
            f"{path}, line {line}: the column '{name}' looks like numbers, but '{cell}' was not "
            f"read as one. {remedy}. If the column is text, add --text-columns '{name}'."
        )
