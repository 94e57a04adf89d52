"""A feature in words."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Description:
    """How a column was read, for the report. It is stored, so it holds no row's text."""

    name: str
    kind: str
    range: str = ""
    scale: float | None = None
    fixed: str = ""  # Why it never moves, if it does not.
    notes: str = ""
    has_values_left_out: bool = False  # Whether special codes or outliers were kept from its scale.
