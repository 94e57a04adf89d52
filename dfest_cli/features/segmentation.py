"""Rows sorted into segments by one column."""

from typing import NamedTuple


class Segmentation(NamedTuple):
    names: list[str]
    codes: list[int]  # For each row, the place of its segment among the names.
