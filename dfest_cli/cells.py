"""Users' own names, cells and labels, as people read them and as JSON holds them."""

from collections.abc import Iterable
from math import isinf, isnan
from typing import Any

import numpy as np

USUAL_DIGITS = 6
ALL_DIGITS = 17  # With so many, no two floats look alike.


def display_name(feature: Any) -> str:
    """A feature's name. An array's columns have only numbers, which would read as values."""
    if isinstance(feature, tuple):
        return " ".join(map(str, feature)).strip()
    return feature if isinstance(feature, str) else f"x{feature}"


def display_label(label: Any, before: Any = None) -> str:
    """A class, or a regressor's value with enough digits to differ from the one `before`."""
    if not isinstance(label, float) or label.is_integer():
        return str(label)
    text = f"{label:.{USUAL_DIGITS}g}"
    if before is not None and text == f"{before:.{USUAL_DIGITS}g}":
        text = f"{label:.{ALL_DIGITS}g}"
    return number(float(text))


def listed(words: Iterable[str]) -> str:
    """As in "a, b and c"."""
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last


def number(value: Any) -> str:
    """With grouped digits, and without a needless `.0`."""
    return f"{value:,}".removesuffix(".0")


def plain(value: Any) -> Any:
    """A cell or label as JSON holds it: None where it is missing, and text where it is unusual."""
    if isinstance(value, np.number | np.bool_ | np.str_):
        value = value.item()
    if isinstance(value, float):
        if isnan(value):
            return None
        return str(value) if isinf(value) else value
    if value is None or isinstance(value, int | str):
        return value
    text = str(value)
    return None if text in ("<NA>", "NaT") else text
