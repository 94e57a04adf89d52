"""CSV that a spreadsheet can open without running any of it."""

import re
from typing import Any

import pandas as pd

# A lone sign, or a signed number, is no formula.
_FORMULA = re.compile(r"[\t\r]|\s*[=@]|\s*[+-](?![\d.]*(e[+-]?\d+)?$)")


def as_text(value: Any) -> Any:
    """The value, behind an apostrophe if a spreadsheet would take it for a formula."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def has_formulas(frame: pd.DataFrame) -> bool:
    return bool(_escapes(frame)) or any(as_text(name) != name for name in frame.columns)


def to_csv(frame: pd.DataFrame) -> bytes:
    safe = frame.copy()
    for name, escapes in _escapes(frame).items():
        safe[name] = frame[name].astype(object).replace(escapes)
    return safe.rename(columns=as_text).to_csv(index=False, lineterminator="\n").encode()


def _escapes(frame: pd.DataFrame) -> dict[Any, dict[str, str]]:
    found = {}
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        texts = (value for value in frame[name].unique() if isinstance(value, str))
        if escapes := {text: as_text(text) for text in texts if as_text(text) != text}:
            found[name] = escapes
    return found
