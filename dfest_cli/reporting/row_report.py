"""Every file that the records of explained rows give.

The files cover every record. The terminal and the audit speak of the last command's selection.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from dfest_cli.errors import shortlist
from dfest_cli.features.description import Description
from dfest_cli.records.manifest import Manifest
from dfest_cli.records.row import RowRecord
from dfest_cli.reporting import row_figures, row_tables
from dfest_cli.reporting.audit import Audit
from dfest_cli.reporting.drawing import Picture, figure_files, font_remarks
from dfest_cli.reporting.page import page
from dfest_cli.reporting.report import Report
from dfest_cli.reporting.spreadsheet import has_formulas, to_csv
from dfest_cli.reporting.table import Table
from dfest_cli.results.frames import points_frame, rows_frame
from dfest_cli.results.row import RowResult

ROWS_IN_FULL = 3  # More rows than this are summed up as a batch.
PRINTED_LINES = 5


def build(records: Sequence[RowRecord], manifest: Manifest) -> Report:
    results = {record.key: record.result for record in records}
    everything = list(results.values())
    selection = manifest.audit
    if selection and not all(key in results for key in selection.keys):
        # An unfinished run's segments would mislead.
        selection = None
    selected = [results[key] for key in selection.keys] if selection else everything
    audit = Audit(selected, selection, manifest.is_regression)

    parts = _parts(audit, selected, everything, manifest)
    pictures = [part for part in parts if isinstance(part, Picture)]
    lead, headlines = _tally(selected), []
    if _is_batch(selected):
        lead, headlines = f"{lead} {audit.meaning()}", audit.figures()
    points = points_frame(everything)
    files = {
        "rows.csv": to_csv(rows_frame(everything)),
        "points.csv": to_csv(points),
        "report.html": page(manifest.name, lead, parts, manifest.versions, headlines),
        **audit.files,
        **figure_files(pictures),
    }

    remarks = [*manifest.reading, *_surprises(manifest.features), *font_remarks(pictures)]
    remarks.append(_tally(selected))
    if n_earlier := len(everything) - len(selected):
        remarks.append(f"rows.csv and points.csv also cover {n_earlier:,} explained earlier.")
    if has_formulas(points):
        files["points.parquet"] = points.infer_objects().to_parquet(index=False)
        remarks.append(
            "Text that a spreadsheet would run as a formula has an apostrophe before it in "
            "points.csv. Feed points.parquet to the model instead."
        )
    return Report("row", files, _printed(audit, selected, manifest), remarks)


def _is_batch(selected: Sequence[RowResult]) -> bool:
    return len(selected) > ROWS_IN_FULL


def _printed(audit: Audit, selected: list[RowResult], manifest: Manifest) -> list[Table | str]:
    printed: list[Table | str]
    if _is_batch(selected):
        whole = [audit.segments_table(in_full=False), *audit.changes[:1]]
        lists = [
            row_tables.fragile_table(selected),
            row_tables.recurring_table(selected, manifest),
            *audit.changes[1:],
            row_tables.trouble_table(selected),
        ]
        shortened = [replace(table, rows=table.rows[:PRINTED_LINES]) for table in lists]
        printed = [table for table in (*whole, *shortened) if table.rows]
    else:
        printed = [repr(result) for result in selected]
        if audit.differing_rows and audit.differing_rows.rows:
            printed.append(audit.differing_rows)
    if audit.changes:
        printed.append("\n".join(f"{each.value} {each.meaning}" for each in audit.figures()))
    return printed


def _parts(
    audit: Audit, selected: list[RowResult], everything: list[RowResult], manifest: Manifest
) -> list[Table | Picture]:
    """The sections of the page, in order."""
    parts: list[Table | Picture]
    detailed = [result for result in everything if result.row in manifest.lime]
    if _is_batch(selected):
        parts = [
            audit.curves(),
            audit.segments_table(in_full=True),
            *audit.changes,
            *audit.causes(),
            audit.categories_table(),
            row_tables.recurring_table(selected, manifest),
            audit.rows_table(),
        ]
    else:
        parts = [row_tables.fragile_table(everything), *audit.changes]
        detailed = list(dict.fromkeys([*selected, *detailed]))

    # Format 1 did not describe its features. All that moved in it were numbers.
    numbers = {feature.name for feature in manifest.features if "number" in feature.kind}
    numbers = numbers or set(everything[0].origin)
    for result in detailed:
        parts.append(row_tables.detail_table(result))
        if result.row in manifest.lime:
            parts += row_figures.draw(result, manifest.lime[result.row], numbers)
    return [
        *parts,
        row_tables.trouble_table(selected),
        row_tables.held_table(selected),
        row_tables.columns_table(manifest.features),
        audit.provenance_table(),
    ]


def _tally(results: Sequence[RowResult]) -> str:
    statuses = Counter(result.status for result in results)
    counts = ", ".join(f"{count:,} {status}" for status, count in statuses.items())
    return f"{len(results):,} {'row' if len(results) == 1 else 'rows'}: {counts}."


def _surprises(features: Sequence[Description]) -> list[str]:
    """The readings that a user might not expect."""
    remarks = []
    if groups := [each.name for each in features if each.kind == "one-hot"]:
        remarks.append(f"Dummy columns move as one category: {shortlist(groups)}.")
    if odd := [f"{each.name} ({each.notes})" for each in features if each.has_values_left_out]:
        remarks.append(f"Kept out of scales and bounds: {shortlist(odd)}.")
    return remarks
