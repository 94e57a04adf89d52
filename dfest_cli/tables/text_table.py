"""Reads delimited text as people save it, and refuses what is ambiguous."""

import io
import warnings
from dataclasses import dataclass
from itertools import islice
from typing import Any

import pandas as pd
from pandas.api import types

from dfest_cli.config.layout import Layout
from dfest_cli.config.source import fold
from dfest_cli.errors import UserError, shortlist
from dfest_cli.tables import cells, footer, header
from dfest_cli.tables.reading import Reading

# From 3.1 on, pandas reads floats to the last bit without being asked.
_PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))
EXACT_FLOATS: dict[str, Any] = {"float_precision": "round_trip"} if _PANDAS < (3, 1) else {}


@dataclass
class _Parser:
    content: bytes
    sep: str
    first_line: int
    width: int
    missing: list[str]
    left_out: list[int]

    def read(self, **options: Any) -> pd.DataFrame:
        """Indexed by line number."""
        options = {"skipinitialspace": True, "na_values": ["", *self.missing], **options}
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            frame: pd.DataFrame = pd.read_csv(
                io.BytesIO(self.content),
                sep=self.sep,
                skiprows=[*range(self.first_line - 1), *(line - 1 for line in self.left_out)],
                names=range(self.width),
                index_col=False,
                skip_blank_lines=False,
                low_memory=False,
                **EXACT_FLOATS,
                **options,
            )
        lines = pd.RangeIndex(self.first_line, self.first_line + len(frame) + len(self.left_out))
        return frame.set_axis(lines.difference(self.left_out))

    def literal(self, columns: list[Any], **options: Any) -> pd.DataFrame:
        if not columns:
            return pd.DataFrame()
        # Before a quote, a space must go, or a separator inside the quotes would split the cell.
        skip = f'{self.sep} "'.encode() in self.content
        options = {"dtype": str, "keep_default_na": False, "skipinitialspace": skip, **options}
        return self.read(usecols=columns, **options)


def read_text(content: bytes, layout: Layout, place: str) -> Reading:
    lines = io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")
    head = list(islice(lines, header.HEAD_LINES + (layout.header_line or 0)))
    sep = layout.sep or header.separator(head)
    first_line, headings = header.find(head, sep, layout, place)
    repeats = header.repeats(headings)
    names = [repeats.get(at, heading) for at, heading in enumerate(headings)]
    parser = _Parser(content, sep, first_line, len(names), layout.missing, [])
    texts = [at for at, name in enumerate(names) if fold(name) in map(fold, layout.text_columns)]

    frame = parser.read(decimal=layout.decimal or ".")
    decimal = layout.decimal or cells.decimal_mark(frame.drop(columns=texts))
    if decimal != "," and sep == ";" and not layout.decimal:
        with_points = frame.drop(columns=texts).select_dtypes("float").columns.tolist()
        cells.refuse_unsettled_points(parser.literal(with_points), names, place)
    elif decimal == "," and not layout.decimal:
        frame = parser.read(decimal=decimal)
    _ungroup(frame, texts, decimal)
    empty = frame.index[frame.isna().all(axis=1)]
    if len(empty):  # a line of `NA` is a row
        written = parser.literal(list(frame), na_values=[""]).loc[empty].fillna("")
        empty = empty[written.apply(lambda column: column.str.strip() == "").all(axis=1)]
    notes = footer.find(frame.drop(index=empty), layout, place)
    if left_out := sorted([*empty, *notes]):  # their gaps have made whole numbers floats
        parser.left_out = left_out
        frame = parser.read(decimal=decimal or ".")
        _ungroup(frame, texts, decimal)
    if not len(frame):
        raise UserError(f"{place} has a header on line {first_line - 1}, and no rows below it.")

    literal = parser.literal([at for at in frame if at in texts or _may_be_text(frame[at])])
    for at in literal:
        frame[at] = _tidy(frame[at], literal[at], layout)
    kept = [at for at, name in enumerate(names) if name != "" or frame[at].notna().any()]
    names = [f"Unnamed: {at}" if name == "" else name for at, name in enumerate(names)]
    remarks = []
    if notes:
        remarks.append(f"{place}: left out as a total or a note: line {shortlist(notes)}.")
    if repeats:
        remarks.append(f"{place}: repeated headings were read as {shortlist(repeats.values())}.")
    return Reading(
        frame[kept].set_axis([names[at] for at in kept], axis=1),
        {names[at]: literal[at] for at in kept if at in literal},
        kept,
        remarks=remarks,
        repeats={name: headings[at] for at, name in repeats.items()},
    )


def _ungroup(frame: pd.DataFrame, texts: list[int], decimal: str | None) -> None:
    for at, text in cells.numbers_as_text(frame.drop(columns=texts)).items():
        if (numbers := cells.ungrouped(text, decimal)) is not None:
            frame[at] = numbers


def _may_be_text(column: "pd.Series[Any]") -> bool:
    """Codes such as 007 and 1.10 repeat or are whole, and measurements are neither."""
    if not types.is_float_dtype(column):
        return True
    sample = column.dropna().head(cells.SAMPLE)
    return bool((sample % 1 == 0).all()) or sample.nunique() <= 50


def _tidy(column: "pd.Series[Any]", literal: "pd.Series[Any]", layout: Layout) -> "pd.Series[Any]":
    if types.is_float_dtype(column) and column.abs().max() > 2**53:
        whole = literal.str.strip().where(column.notna())
        if whole.dropna().str.fullmatch(r"[+-]?\d{1,19}").all():  # gaps made them floats
            exact = [int(cell) if isinstance(cell, str) else None for cell in whole]
            return pd.Series(pd.array(exact), column.index)
    if types.infer_dtype(column) != "string":
        return column
    stripped = column.str.strip()
    if stripped.equals(column):
        return column
    # Read again, as the spaces may have hidden a `True` or an `NA`.
    text = io.StringIO(stripped.to_csv(header=["cells"]))
    return pd.read_csv(text, index_col=0, na_values=layout.missing, low_memory=False)["cells"]
