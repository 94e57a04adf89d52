"""The settings that settle how a table's file is read."""

from functools import partial
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from dfest_cli.config.about import About, Flag, Topic
from dfest_cli.config.validation import Settings
from dfest_cli.config.values import Names, Whole

_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}


def _separator(value: Any) -> Any:
    return _SEPARATORS.get(str(value), value)


Separator = Annotated[str, Field(min_length=1, max_length=1), BeforeValidator(_separator)]
LineNumber = Annotated[Whole, Field(ge=1, le=10_000)]
LineCount = Annotated[Whole, Field(ge=0)]
_about = partial(About, Topic.COLUMNS, in_benchmarks=True)


class Layout(Settings):
    sheet: Annotated[str | None, _about("Excel: the sheet.", "NAME", usual="the first")] = None
    sep: Annotated[Separator | None, _about("CSV: the separator, or `tab`.", "CHAR")] = None
    decimal: Annotated[Literal[".", ","] | None, _about("CSV: the decimal mark.", "CHAR")] = None
    encoding: Annotated[str | None, _about("CSV: if not UTF-8, UTF-16 or cp1252.", "NAME")] = None
    header_line: Annotated[
        LineNumber | None, _about("CSV: the line with the column names, from 1.", "N")
    ] = None
    no_header: Annotated[bool, _about("CSV: there are no column names.")] = False
    footer_lines: Annotated[
        LineCount | None, _about("CSV: lines at the end that are no rows.", "N")
    ] = None
    missing: Annotated[Names, _about("CSV: marks of gaps.", "WORDS", Flag.LIST)] = []
    text_columns: Annotated[
        Names, _about("Columns to take exactly as written.", "NAMES", Flag.LIST)
    ] = []
    tidy_columns: Annotated[
        Names, _about("Columns without spaces, in which NA is a gap.", "NAMES", Flag.LIST)
    ] = []
    date_columns: Annotated[
        Names, _about("Columns that the model takes as dates.", "NAMES", Flag.LIST)
    ] = []
    timezone: Annotated[str | None, _about("Of those dates, as in Europe/Paris.", "ZONE")] = None
