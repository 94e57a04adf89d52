"""What `explain` returns."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import pandas as pd

from dfest_cli.config.job import WITHIN, AuditSettings
from dfest_cli.config.names import position_of
from dfest_cli.config.source import Source
from dfest_cli.config.validation import validate
from dfest_cli.features.segmentation import Segmentation
from dfest_cli.features.selection import segmented
from dfest_cli.results.frames import rows_frame
from dfest_cli.results.outcome import Outcome
from dfest_cli.results.row import RowResult
from dfest_cli.results.segments import segments_frame
from dfest_cli.tables.columns import column_named


class ResultList(list[RowResult]):
    """A result for each row. Its tables are those that the command writes."""

    def __init__(
        self, results: Iterable[RowResult], rows: pd.DataFrame, data: pd.DataFrame | None
    ) -> None:
        super().__init__(results)
        self._rows = rows
        self._data = rows if data is None else data

    def to_frame(self) -> pd.DataFrame:
        """As rows.csv."""
        return rows_frame(self).infer_objects()

    def segments(self, by: Any = (), within: float = WITHIN) -> pd.DataFrame:
        """As segments.csv. `by` is a column of the rows, or a list of them."""
        within = validate(AuditSettings, {"within": within}, Source()).within
        # Any other tuple is the name of one column with two levels.
        given = by if isinstance(by, list) or by == () else [by]
        names = [column_named(self._rows, each, Source(), "by") for each in given]
        segmentations = {name: self._segmentation(name) for name in names}
        return segments_frame([Outcome.of(result) for result in self], segmentations, within)

    def _segmentation(self, name: Any) -> Segmentation:
        column = self._rows[name]
        explained = column.iloc[[result.row for result in self]]
        in_data = position_of(name, self._data.columns)
        for_bands = column if in_data is None else self._data.iloc[:, in_data]
        return segmented(explained, for_bands, None, partial(Source().error, ("by",)))
