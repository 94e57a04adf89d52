"""What `explain` and `report` share: explain the rows that a folder lacks, then report."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from dfest_cli import findings
from dfest_cli.analysis.config import load_job
from dfest_cli.analysis.inputs import load_batch
from dfest_cli.analysis.keys import library_versions, row_keys
from dfest_cli.cli import terminal
from dfest_cli.cli.resume import conclude, finish
from dfest_cli.errors import describe
from dfest_cli.reporting import row_report
from dfest_cli.storage.folder import Folder, locked
from dfest_cli.storage.journal import Record
from dfest_cli.tabular.batch import Batch, explain_rows

KIND = "explain"
OUTPUTS = ["rows.csv", "points.csv", "report.html"]
ROWS_IN_FULL = 3
FAULTS = (findings.FAILED, findings.UNSTABLE)


@terminal.each_warning_once()
def run_analysis(
    path: Path | None, flags: Mapping[str, Any], *, out: Path | None, jobs: int, fresh: bool
) -> None:
    job, source = load_job(path, flags)
    batch = load_batch(job, source)
    model_file = Path(batch.classifier.given.place.partition(".py:")[0])
    name = path.stem if path else model_file.stem
    out = out or Path("results", name)
    keys = row_keys(batch)

    def work(waiting: list[int]) -> Iterator[Record]:
        key_of = dict(zip(batch.positions, keys, strict=True))
        for result in explain_rows(batch.part(waiting), jobs):
            yield {"key": key_of[result.row], **result.to_record()}

    with locked(out):
        origin = path or f"{job.model} on {job.data or 'one row'}"
        folder = Folder.claim(out, KIND, origin, keys, OUTPUTS)
        folder.manifest.update(name=name, versions=library_versions())
        records = finish(folder, keys, work, unit="row", faults=FAULTS, fresh=fresh)
        drawn = [row for row, record in enumerate(records) if record["interactions"]][: job.figures]
        folder.update(lime={str(batch.positions[row]): _lime(batch, row) for row in drawn})
        report_on(folder, records)


def report_on(folder: Folder, records: Sequence[Record]) -> None:
    """Write the files, print what was found, and exit 1 if the model failed on any row."""
    results = [findings.RowResult.from_record(record) for record in records]
    files = row_report.build(results, folder.manifest)
    folder.write(files)
    if len(results) <= ROWS_IN_FULL:
        for result in results:
            click.echo(terminal.wrapped(repr(result)) + "\n")
    else:
        terminal.show(row_report.overview(results))
    terminal.remark(row_report.tally(results))
    terminal.remark(f"Wrote {folder.path / 'report.html'}, with rows.csv and points.csv beside it.")
    if "points.parquet" in files:
        terminal.remark(
            "Text that a spreadsheet would run as a formula has an apostrophe before it in "
            "points.csv. Feed points.parquet to the model instead."
        )
    conclude(folder, records, "row", FAULTS)


def _lime(batch: Batch, row: int) -> list[float] | None:
    from dfest_cli.analysis.lime_importance import lime_weights

    try:
        return lime_weights(batch, row)
    except Exception as error:  # the row's own result stands without the comparison
        terminal.remark(f"Row {batch.positions[row]} has no LIME panel: {describe(error)}")
        return None
