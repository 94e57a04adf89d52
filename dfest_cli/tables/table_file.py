"""Reads a table from any file that pandas or Excel write by default."""

import csv
import io
import zipfile
from datetime import date
from functools import partial
from lzma import LZMAError
from pathlib import Path
from typing import Any

import pandas as pd
from pandas.api import types

from dfest_cli.config.layout import Layout
from dfest_cli.config.names import position_of
from dfest_cli.config.source import flat
from dfest_cli.core.stepped import EXACT_INTEGERS
from dfest_cli.errors import UserError, describe, shortlist, suggest
from dfest_cli.tables import sizes
from dfest_cli.tables.reading import Reading
from dfest_cli.tables.text_table import read_text

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_table(path: Path, layout: Layout) -> Reading:
    if not path.exists():
        raise UserError(f"{path}: no such file. Correct the path.")
    is_workbook = path.suffix.lower() in _WORKBOOKS
    if layout.sheet is not None and not is_workbook:
        raise UserError(f"--sheet: {path} is no workbook. Remove it.")
    try:
        if path.is_dir() or path.suffix.lower() in (".parquet", ".pq"):
            return _parquet(path)
        return _workbook(path, layout) if is_workbook else _text(path, layout)
    except UserError:
        raise
    except (
        *(ValueError, LookupError, csv.Error, pd.errors.ParserWarning),
        *(EOFError, ImportError, LZMAError, zipfile.BadZipFile),
    ) as error:
        raise UserError(
            f"{path} did not read as a table ({describe(error)}). Mend it, or check "
            "--sep, --header-line and --encoding."
        ) from None


def _parquet(path: Path) -> Reading:
    """A stored index stays the index, and its names are columns too."""
    import pyarrow as pa
    from pyarrow.parquet import ParquetDataset

    dataset = ParquetDataset(path)
    sizes.refuse_large_parquet(path, dataset)
    frame = pd.read_parquet(path)
    if not frame.size:
        raise UserError(f"{path} holds no Parquet rows. Correct the path.")
    whole = {field.name for field in dataset.schema if pa.types.is_integer(field.type)}
    for name, column in frame.select_dtypes("float").items():
        # Gaps have made these floats, which round large numbers.
        if name in whole and column.abs().max() >= EXACT_INTEGERS:
            frame[name] = pd.array(dataset.read([name])[name].to_pylist())
    frame = frame.set_axis([flat(name) for name in frame.columns], axis=1)
    for name in reversed(frame.index.names):
        if name is not None and name not in frame:
            frame.insert(0, flat(name), frame.index.get_level_values(name))  # type: ignore[arg-type]
    decimals = [name for name in frame if types.infer_dtype(frame[name]) == "decimal"]
    return Reading(frame.astype(dict.fromkeys(decimals, float)), has_index=True)


def _text(path: Path, layout: Layout) -> Reading:
    from bs4.dammit import UnicodeDammit
    from pandas.io.common import get_handle  # type: ignore[import-not-found]

    opened = partial(get_handle, path, "rb", compression="infer", is_text=False)
    if path.is_file():  # A pipe can be read only once.
        with opened() as file:
            sizes.refuse_large_text(path, file.handle)
    with opened() as file:
        content = file.handle.read()
    encodings = [layout.encoding] if layout.encoding else ["utf-8", "cp1252"]
    decoded = UnicodeDammit(content or b"\n", user_encodings=encodings)  # a BOM comes first
    text, encoding = decoded.unicode_markup or "", decoded.original_encoding or "utf-8"
    is_wanted = encoding.startswith("utf-16") or encoding in ("utf-8", *map(str.lower, encodings))
    if not is_wanted or decoded.contains_replacement_characters or "\0" in text[:10_000]:
        raise UserError(
            f"{path} is not {layout.encoding or 'UTF-8, UTF-16 or cp1252'} text. Save it as CSV "
            "in UTF-8, or name its encoding, as in --encoding shift_jis."
        )
    del content, decoded
    reading = read_text(text.encode(), layout, str(path))
    if encoding != "utf-8":
        reading.remarks.append(f"{path} was read as {encoding.removesuffix('le')}.")
    return reading


def _workbook(path: Path, layout: Layout) -> Reading:
    """A sheet goes the way of a CSV, as it has the same titles, notes and totals."""
    from python_calamine import CalamineError

    sizes.refuse_large_workbook(path)
    try:
        book = pd.ExcelFile(path, engine="calamine")
    except CalamineError as error:
        raise UserError(f"{path} did not open as a workbook ({error}). Save it again.") from None
    with book:
        names = book.sheet_names
        at = 0 if layout.sheet is None else position_of(layout.sheet, names)
        if at is None:
            raise UserError(f"{path} has no sheet '{layout.sheet}'. {suggest(layout.sheet, names)}")
        # A sheet's number would count the chart sheets too, which are not among the names.
        options: dict[str, Any] = {"header": None, "dtype": object, "keep_default_na": False}
        cells: Any = pd.read_excel(book, names[at], **options)
    text = io.BytesIO()
    cells.to_csv(text, header=False, index=False)
    place = f"{path}, sheet '{names[at]}'"
    reading = read_text(
        text.getvalue(), layout.model_copy(update={"sep": ",", "decimal": "."}), place
    )
    frame = reading.frame
    for name, column in zip(frame, reading.columns, strict=True):
        own = cells.iloc[:, column][frame.index - 1].where(frame[name].notna().to_numpy())
        if own.count() and all(isinstance(cell, date) for cell in own.dropna()):
            frame[name] = pd.to_datetime(own).array
            reading.literal.pop(name, None)
    if layout.sheet is None and len(names) > 1:
        others = shortlist(names[1:])
        reading.remarks.append(f"{place} was read. For another ({others}), give --sheet.")
    return reading
