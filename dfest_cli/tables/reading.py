"""What comes of reading a file."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd


@dataclass
class Reading:
    """`frame` is tidy: no stray spaces, `NA` a gap, `007` a number. Its index counts lines.

    `literal` has the cells as they were written, for the columns that may be meant otherwise.
    """

    frame: pd.DataFrame
    literal: dict[Any, "pd.Series[Any]"] = field(default_factory=dict)
    columns: list[int] = field(default_factory=list)  # The place of each in the file.
    has_index: bool = False  # Whether the index is the table's own.
    remarks: list[str] = field(default_factory=list)
    repeats: dict[Any, Any] = field(default_factory=dict)  # The heading of each renamed column.
