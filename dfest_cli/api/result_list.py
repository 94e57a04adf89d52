"""What `explain` returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from dfest_cli.config.audit import AuditSettings, Grouping
from dfest_cli.config.source import Source
from dfest_cli.config.validation import validate
from dfest_cli.errors import UserError
from dfest_cli.features.grouping import Grouper
from dfest_cli.records.manifest import Selection
from dfest_cli.records.row import RowRecord
from dfest_cli.results.frames import points_frame, rows_frame
from dfest_cli.results.row import RowResult
from dfest_cli.runs.rows.baseline import Baseline
from dfest_cli.runs.rows.catalogue import LIBRARIES
from dfest_cli.runs.storage.provenance import versions

if TYPE_CHECKING:
    from dfest_cli.reporting.audit import Audit

MOST_VIEWED = 12  # A table in a notebook has at most so many lines.


@dataclass(frozen=True, eq=False)
class Run:
    """All that one call of `explain` found and used. It does not hold the model.

    Attributes:
        columns: by position, the name of each column that results speak of.
    """

    results: Sequence[RowResult]
    selection: Selection
    grouper: Grouper
    columns: Mapping[int, Any]
    is_regression: bool

    def with_named_cells(self, results: Sequence[RowResult]) -> list[RowResult]:
        """In the form that stored results have."""
        return [result.with_columns(self.columns) for result in results]

    def as_baseline(self) -> Baseline:
        results = self.with_named_cells(self.results)
        return Baseline(self.selection, [RowRecord("", result) for result in results])


class ResultList(list[RowResult]):
    """A result for each row. Its tables and its page are those that the command writes."""

    def __init__(self, run: Run) -> None:
        super().__init__(run.results)
        self.run = run

    def to_frame(self) -> pd.DataFrame:
        """As rows.csv."""
        return rows_frame(self).infer_objects()

    def points(self) -> pd.DataFrame:
        """As points.csv: a line for each flip, with the whole row as the model was sent it."""
        return points_frame(self.run.with_named_cells(self)).infer_objects()

    def segments(
        self, by: Any = None, within: float | None = None, *, cross: Any = None, bands: Any = None
    ) -> pd.DataFrame:
        """As segments.csv. What is left out here is as `explain` was given it."""
        return self._audit(by=by, within=within, cross=cross, bands=bands).segments

    def categories(self) -> pd.DataFrame:
        """As categories.csv."""
        return self._audit().categories

    def comparison(self) -> pd.DataFrame:
        """As comparison.csv."""
        return pd.DataFrame(self._compared().segment_changes)

    def check(self, **tolerances: float) -> bool:
        """Whether `dfest check` would pass. Where that exits 2, this raises `UserError`."""
        from dfest_cli.reporting.audit_gate import tolerances_of

        judgement: Any = self._compared().judgement
        judgement = replace(judgement, tolerances=tolerances_of(tolerances))
        judgement.require_a_verdict()
        return not judgement.faults

    def report(
        self,
        path: str | PathLike[str],
        by: Any = None,
        within: float | None = None,
        *,
        cross: Any = None,
        bands: Any = None,
    ) -> Path:
        """Writes report.html to this file, or into this folder. The rest is as for `segments`."""
        from dfest_cli.reporting.row_page import RowPage

        file = Path(path)
        if file.is_dir() or not file.suffix:
            file /= "report.html"
        audit = self._audit(by=by, within=within, cross=cross, bands=bands)
        audit = replace(audit, results=self.run.with_named_cells(audit.results))
        drawn = [result.row for result in audit.results if result.interactions][:1]
        page = RowPage(audit, audit.results, dict.fromkeys(drawn))
        html = page.html(audit.findings.scope.model, versions(*LIBRARIES))
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(html)
        return file

    def __repr__(self) -> str:
        from dfest_cli.reporting.summary import opening_of

        audit = self._audit()
        return str(opening_of(audit)) if audit.is_batch else super().__repr__()

    def _repr_html_(self) -> str:
        from dfest_cli.reporting.page import view
        from dfest_cli.reporting.summary import main_tables, opening_of

        audit = self._audit()
        if audit.is_batch:
            tables = [table.shortened(MOST_VIEWED) for table in main_tables(audit)]
            return view(opening_of(audit), tables)
        return view(opening_of(audit), []) + "".join(result._repr_html_() for result in self)

    def _compared(self) -> "Audit":
        if self.run.selection.baseline_scope is None:
            raise UserError("these results have no baseline. Give explain one, with baseline=")
        return self._audit()

    def _audit(self, **summing_up: Any) -> "Audit":
        """It speaks of all the rows that were explained, whatever is done to the list."""
        from dfest_cli.reporting.audit import Audit

        run = self.run
        given = {name: value for name, value in summing_up.items() if value is not None}
        if isinstance(given.get("by"), str):
            given["by"] = [given["by"]]  # It is one name, even with a comma in it.
        settings = validate(AuditSettings, given, Source())
        selection = run.selection
        if given.keys() & Grouping.model_fields.keys():
            selection = selection.model_copy(update={"by": run.grouper.segmentations(settings)})
        if "within" in given:
            selection = selection.model_copy(update={"within": settings.within})

        features = [each.described() for each in run.grouper.features if not each.is_dropped]
        return Audit(run.results, selection, features, run.is_regression)
