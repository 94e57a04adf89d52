"""What `explain` returns."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import pandas as pd

from dfest_cli.config.job import WITHIN, AuditSettings
from dfest_cli.config.names import position_of
from dfest_cli.config.source import Source
from dfest_cli.config.validation import validate
from dfest_cli.features.selection import segmented
from dfest_cli.outcome import Outcome
from dfest_cli.reporting.row_tables import rows_frame
from dfest_cli.reporting.segments import segments_frame
from dfest_cli.results import RowResult
from dfest_cli.tables.columns import column_named


class ResultList(list[RowResult]):
    """A result a row. Its tables are those that the command writes."""

    def __init__(
        self, results: Iterable[RowResult], rows: pd.DataFrame, data: pd.DataFrame | None
    ) -> None:
        super().__init__(results)
        self._rows, self._data = rows, rows if data is None else data

    def to_frame(self) -> pd.DataFrame:
        """As rows.csv."""
        return rows_frame(self).infer_objects()

    def segments(self, by: Any = (), within: float = WITHIN) -> pd.DataFrame:
        """As segments.csv. `by` is a column of the rows, or a list of them."""
        source, found = Source(), {}
        within = validate(AuditSettings, {"within": within}, source).within
        for given in by if isinstance(by, list) or by == () else [by]:
            name = column_named(self._rows, given, source, "by")
            at, own = position_of(name, self._data.columns), self._rows[name]
            rows = own.iloc[[result.row for result in self]]
            data = own if at is None else self._data.iloc[:, at]
            found[name] = segmented(rows, data, None, partial(source.error, ("by",)))
        return segments_frame(list(map(Outcome.of, self)), found, within)
