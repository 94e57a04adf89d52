"""Reads a CSV or Parquet file as people save them, and refuses what is ambiguous."""

import csv
import io
import re
import warnings
from collections.abc import Collection
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Literal

import pandas as pd
from pandas.api import types
from pydantic import BeforeValidator, Field

from dfest_cli.errors import UserError, describe
from dfest_cli.settings.source import fold
from dfest_cli.settings.validation import Settings
from dfest_cli.settings.values import Names, Whole, looks_like_number

HEAD_LINES = 60
# From 3.1 on, pandas reads floats to the last bit without being asked.
_PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))
EXACT_FLOATS: dict[str, Any] = {"float_precision": "round_trip"} if _PANDAS < (3, 1) else {}
_NUMBER_LIKE = r"[\s$€£¥(+\-\u2212]*[.,]?\d[\d\s.,'\u2019]*([eE][+-]?\d+)?[\s%$€£¥)\-]*"
_MAYBE_THOUSANDS = r"[+-]?[1-9]\d{0,2},\d{3}"
_NAMED = {"tab": "\t", "\\t": "\t", "space": " "}
Character = Annotated[
    str, Field(min_length=1, max_length=1), BeforeValidator(lambda v: _NAMED.get(str(v), v))
]


class Layout(Settings):
    sep: Character | None = None
    decimal: Literal[".", ","] | None = None
    thousands: Character | None = None
    encoding: str = "utf-8-sig"
    header_line: Annotated[Whole, Field(ge=1)] | None = None
    missing: Names = []
    text_columns: Names = []


def read_table(path: Path, layout: Layout, as_text: Collection[str] = ()) -> pd.DataFrame:
    """The table, indexed by line number. Columns named in `as_text` keep their leading zeros."""
    if not path.is_file():
        raise UserError(f"{path}: no such file. Correct the path.")
    try:
        if path.suffix.lower() in (".parquet", ".pq"):
            return _read_parquet(path)
        return _read_csv(path, layout, {fold(name) for name in (*as_text, *layout.text_columns)})
    except UnicodeError:
        raise UserError(
            f"{path} is not {layout.encoding.removesuffix('-sig')} text. Save it as CSV in UTF-8, "
            "or name its encoding, as in --encoding cp1252 or --encoding utf-16."
        ) from None
    except UserError:
        raise
    except (ValueError, LookupError, csv.Error, pd.errors.ParserWarning) as error:
        raise UserError(
            f"{path} did not read as a table ({describe(error)}). Mend that line, or check "
            "--sep, --header-line and --encoding."
        ) from None


def refuse_numbers_read_as_text(frame: pd.DataFrame, layout: Layout, path: Path | str) -> None:
    """Such a column would be held fixed, and the explanation would quietly be wrong."""
    declared = set(map(fold, layout.text_columns))
    for name, cells in _numbers_as_text(frame).items():
        if fold(name) in declared:
            continue
        wordy = cells[~cells.str.fullmatch(_NUMBER_LIKE)]
        unusual = cells[~cells.map(looks_like_number)]
        line, cell = next(iter(next(each for each in (wordy, unusual, cells) if len(each)).items()))
        if not re.search(r"\d", cell):
            remedy = f"If it marks a gap, add --missing '{cell}'"
        elif re.search(r"\d[.,' \u00a0\u2019]\d", cell) and re.fullmatch(
            r"[+-]?[\d.,' \u00a0\u2019]+", cell
        ):
            remedy = "Say how its numbers are written, with --decimal and --thousands"
        else:
            remedy = "Save them as plain numbers, with no units or signs of currency"
        raise UserError(
            f"{path}, line {line}: the column '{name}' looks like numbers, but '{cell}' was not "
            f"read as one. {remedy}. If the column is text, add --text-columns '{name}'."
        )


def _read_parquet(path: Path) -> pd.DataFrame:
    frame = pd.read_parquet(path)
    frame = frame.reset_index(drop=not any(frame.index.names)).rename(columns=str)
    decimals = [name for name in frame if types.infer_dtype(frame[name]) == "decimal"]
    return frame.astype(dict.fromkeys(decimals, float)).set_axis(range(1, len(frame) + 1))


def _read_csv(path: Path, layout: Layout, text_columns: set[str]) -> pd.DataFrame:
    with path.open(encoding=layout.encoding, newline="") as file:
        head = list(islice(file, HEAD_LINES + (layout.header_line or 0)))
    sep = layout.sep or _separator(head)
    records = [
        [cell.strip() for cell in record]
        for record in csv.reader(head, delimiter=sep, skipinitialspace=True)
    ]
    header = layout.header_line or _header_line(records, path)
    names = records[header - 1]
    if repeated := next((name for name in names if name and names.count(name) > 1), None):
        raise UserError(f"{path}, line {header}: two columns are named '{repeated}'. Rename one.")

    def read(decimal: str, blank: Collection[int]) -> pd.DataFrame:
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            frame: pd.DataFrame = pd.read_csv(
                path,
                sep=sep,
                decimal=decimal,
                thousands=layout.thousands,
                encoding=layout.encoding,
                skiprows=[*range(header), *(line - 1 for line in blank)],
                names=range(len(names)),
                index_col=False,
                dtype={at: str for at, name in enumerate(names) if fold(name) in text_columns},
                na_values=layout.missing,
                skipinitialspace=True,
                skip_blank_lines=False,
                low_memory=False,
                **EXACT_FLOATS,
            )
        lines = pd.RangeIndex(header + 1, header + 1 + len(frame) + len(blank))
        return frame.set_axis(lines.difference(list(blank)))

    frame = read(layout.decimal or ".", ())
    if blank := frame.index[frame.isna().all(axis=1)].tolist():
        frame = read(layout.decimal or ".", blank)  # again, or whole numbers would be floats
    if sep != "," and not layout.decimal and not layout.thousands and _has_decimal_commas(frame):
        frame = read(",", blank)
    if not len(frame):
        raise UserError(f"{path} has a header on line {header}, and no rows below it.")
    for at in frame:
        if types.infer_dtype(frame[at]) == "string":
            frame[at] = _stripped(frame[at], layout, fold(names[at]) in text_columns)
    kept = [at for at, name in enumerate(names) if name or frame[at].notna().any()]
    return frame[kept].set_axis([names[at] or f"Unnamed: {at}" for at in kept], axis=1)


def _stripped(column: "pd.Series[str]", layout: Layout, is_text: bool) -> "pd.Series[Any]":
    """Read again if it had stray spaces, which may have hidden a `True` or an `NA`."""
    stripped = column.str.strip()
    if is_text or stripped.equals(column):
        return stripped
    text = io.StringIO(stripped.to_csv(header=["cells"]))
    return pd.read_csv(text, index_col=0, na_values=layout.missing, low_memory=False)["cells"]


def _separator(head: list[str]) -> str:
    sniffer = csv.Sniffer()
    sniffer.preferred = ["\t", ";", "|", ","]  # beside any of the others, a comma is a decimal
    lines = [line.rstrip("\r\n")[:20_000] for line in head if line.strip()]
    for sample in (lines[len(lines) // 2 :][-10:], lines[:1]):  # the end is clear of any title
        try:
            return sniffer.sniff("\n".join(sample), "".join(sniffer.preferred)).delimiter
        except csv.Error:
            continue
    return ","


def _header_line(records: list[list[str]], path: Path) -> int:
    """A title fills a cell or two; the header is the first line that is about as full as any."""
    filled = [sum(map(bool, record)) for record in records]
    if not any(filled):
        raise UserError(f"{path} is empty.")
    enough = max(min(2, max(filled)), max(filled) - 1)  # a saved index has no name
    return next(line for line, count in enumerate(filled, start=1) if count >= enough)


def _numbers_as_text(frame: pd.DataFrame) -> dict[Any, "pd.Series[str]"]:
    """The filled cells of each text column in which most cells look like numbers."""
    found = {}
    for name, column in frame.items():
        if types.infer_dtype(column) == "string":
            cells = column.dropna().astype(object)
            if cells.iloc[:: 1 + len(cells) // 2000].str.fullmatch(_NUMBER_LIKE).mean() >= 0.5:
                found[name] = cells
    return found


def _has_decimal_commas(frame: pd.DataFrame) -> bool:
    """Whether some number has a comma that cannot be a thousands separator."""
    return any(
        (
            cells.str.fullmatch(r"\s*[+-]?\d*,\d+([eE][+-]?\d+)?\s*")
            & ~cells.str.fullmatch(_MAYBE_THOUSANDS)
        ).any()
        for cells in (cells.head(2000) for cells in _numbers_as_text(frame).values())
    )
