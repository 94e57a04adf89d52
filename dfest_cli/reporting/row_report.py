"""Every file that the records of explained rows give.

The files cover every record. The terminal and the audit speak of the last command's selection.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from dfest_cli.core.labels import is_same_class
from dfest_cli.errors import shortlist
from dfest_cli.features.description import Description
from dfest_cli.records.manifest import Manifest
from dfest_cli.records.row import RowRecord
from dfest_cli.reporting import audit_tables, row_tables, summary
from dfest_cli.reporting.audit import Audit
from dfest_cli.reporting.differences import differences_table
from dfest_cli.reporting.drawing import figure_files, font_remarks
from dfest_cli.reporting.report import Report
from dfest_cli.reporting.row_page import RowPage
from dfest_cli.reporting.spreadsheet import has_formulas, to_csv
from dfest_cli.reporting.table import Table
from dfest_cli.results.frames import points_frame, rows_frame
from dfest_cli.results.row import RowResult


def build(records: Sequence[RowRecord], manifest: Manifest) -> Report:
    selection = manifest.audit
    names = selection.class_names if selection else {}
    results = {record.key: replace(record.result, class_names=names) for record in records}
    everything = list(results.values())
    if selection and not all(key in results for key in selection.keys):
        # An unfinished run's segments would mislead.
        selection = None
    selected = [results[key] for key in selection.keys] if selection else everything
    audit = Audit(selected, selection, manifest.features, manifest.is_regression)

    page = RowPage(audit, everything, manifest.lime, manifest.synergy_is_instability)
    points = points_frame(everything)
    files = {
        "rows.csv": to_csv(rows_frame(everything)),
        "points.csv": to_csv(points),
        "report.html": page.html(manifest.name, manifest.versions),
        **{name: to_csv(frame) for name, frame in audit.frames().items()},
        **figure_files(page.pictures),
    }

    remarks = [*manifest.reading, *_surprises(manifest.features), *font_remarks(page.pictures)]
    remarks += _unused_names(selected, names)
    remarks.append(_tally(selected))
    if n_earlier := len(everything) - len(selected):
        remarks.append(f"rows.csv and points.csv also cover {n_earlier:,} explained earlier.")
    if has_formulas(points):
        files["points.parquet"] = points.infer_objects().to_parquet(index=False)
        remarks.append(
            "Text that a spreadsheet would run as a formula has an apostrophe before it in "
            "points.csv. Feed points.parquet to the model instead."
        )
    return Report("row", files, _printed(audit, manifest), remarks)


def _printed(audit: Audit, manifest: Manifest) -> list[Table | str]:
    """The answer comes last, where a terminal leaves it in view."""
    printed: list[Table | str] = []
    if audit.is_batch:
        tables = [
            *summary.main_tables(audit),
            audit_tables.categories_table(audit).shortened(summary.SHORT),
            row_tables.recurring_table(audit, manifest.synergy_is_instability, summary.SHORT),
            row_tables.options_table(audit.results, summary.SHORT),
            *(table.shortened(summary.SHORT) for table in summary.change_tables(audit)),
            row_tables.trouble_table(audit.results).shortened(summary.SHORT),
        ]
    else:
        printed += map(repr, audit.results)
        tables = [differences_table(audit.differences, audit.results)]
    printed += [table for table in tables if table.rows]
    if audit.is_batch or audit.judgement:
        printed.append(str(summary.opening_of(audit)))
    return printed


def _tally(results: Sequence[RowResult]) -> str:
    statuses = Counter(result.status for result in results)
    counts = ", ".join(f"{count:,} {status}" for status, count in statuses.items())
    return f"{len(results):,} {'row' if len(results) == 1 else 'rows'}: {counts}."


def _unused_names(results: Sequence[RowResult], names: Mapping[str, str]) -> list[str]:
    labels = {result.label for result in results if result.label is not None}
    if not names or any(is_same_class(label, given) for label in labels for given in names):
        return []
    seen = shortlist(sorted(map(str, labels)))
    return [f"--class-names names none of the rows' classes, which are: {seen}."]


def _surprises(features: Sequence[Description]) -> list[str]:
    """The readings that a user might not expect."""
    remarks = []
    if groups := [each.name for each in features if each.kind == "one-hot"]:
        remarks.append(f"Dummy columns move as one category: {shortlist(groups)}.")
    if odd := [f"{each.name} ({each.notes})" for each in features if each.has_values_left_out]:
        remarks.append(f"Kept out of scales and bounds: {shortlist(odd)}.")
    return remarks
