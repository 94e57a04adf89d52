"""What the report of an analyst's rows needs besides their records. It goes into the manifest."""

from collections.abc import Collection, Sequence
from functools import partial

from dfest_cli.config.explain import result_settings
from dfest_cli.config.job import CHOICE_OF_ROWS, MOST_FIGURES
from dfest_cli.core.goal import RangeGoal
from dfest_cli.records.row import RowRecord
from dfest_cli.results.segments import Segmentations
from dfest_cli.runs.rows.batch import Batch
from dfest_cli.runs.rows.catalogue import LIBRARIES, Catalogue
from dfest_cli.runs.rows.job_files import JobFiles
from dfest_cli.runs.rows.lime_importance import Panel, lime_panels
from dfest_cli.runs.rows.second_look import second_looks
from dfest_cli.runs.rows.selection import selection_of
from dfest_cli.runs.storage.folder import Folder
from dfest_cli.runs.storage.provenance import versions
from dfest_cli.runs.workers import Workers


def drop_stale(folder: Folder[RowRecord], planned: Collection[str]) -> None:
    """LIME's weights and a second look go with the record that they were measured beside."""
    manifest = folder.manifest
    still_stored = set(planned) & folder.stored.keys()
    rows = {folder.stored[key].result.row for key in still_stored & set(manifest.drawn)}
    manifest.lime = {row: weights for row, weights in manifest.lime.items() if row in rows}
    looks = manifest.second_looks
    manifest.second_looks = {key: look for key, look in looks.items() if key in still_stored}


def drop_stale_charts(
    folder: Folder[RowRecord], planned: Collection[str], catalogue: Catalogue
) -> None:
    """Only a stored row that has passed the review shows that a chart is still the model's."""
    used = {
        catalogue.chart_key_of(folder.stored[key]) for key in planned if folder.is_finished(key)
    }
    charts = folder.manifest.charts
    folder.manifest.charts = {key: chart for key, chart in charts.items() if key in used}


def add_figures(
    folder: Folder[RowRecord],
    catalogue: Catalogue,
    asked: Sequence[str],
    count: int,
    workers: Workers,
) -> None:
    """The first `count` rows asked for and those drawn before, with LIME's view of each."""
    manifest = folder.manifest
    drawable = {key for key in manifest.planned if folder.stored[key].result.interactions}
    wanted = [key for key in asked if key in drawable][:count]
    earlier = [key for key in manifest.drawn if key in drawable]
    drawn = list(dict.fromkeys([*wanted, *earlier]))[:MOST_FIGURES]

    weights = {key: manifest.lime.get(catalogue[key].position) for key in earlier}
    missing = [key for key in drawn if weights.get(key) is None]
    for batch, key_of_row in catalogue.by_batch(missing).items():
        draw = partial(lime_panels, batch.subject)
        for panel in batch.on_workers(workers, draw, list(key_of_row), Panel.failed):
            weights[key_of_row[panel.row]] = panel.weights
            if panel.weights is None:
                workers.remark(f"Row {batch.positions[panel.row]} has no LIME panel: {panel.fault}")

    manifest.drawn = drawn
    manifest.lime = {catalogue[key].position: weights[key] for key in drawn}


def add_selection(
    folder: Folder[RowRecord],
    files: JobFiles,
    batch: Batch,
    asked: list[str],
    segmentations: Segmentations,
    workers: Workers,
) -> None:
    """Which rows were asked for, on what terms, and how their table was read."""
    manifest, job = folder.manifest, files.job
    key_at = dict(zip(batch.positions, asked, strict=True))
    stored = manifest.second_looks
    known = {position: stored[key] for position, key in key_at.items() if key in stored}
    results = [folder.stored[key].result for key in asked]
    looks = second_looks(batch, results, job, workers, known)
    manifest.second_looks |= {key_at[position]: look for position, look in looks.items()}

    manifest.versions = versions(*LIBRARIES)
    manifest.features = [feature.described() for feature in batch.subject.schema.kept]
    manifest.reading = files.remarks
    manifest.is_regression = isinstance(batch.subject.model.goal, RangeGoal)
    manifest.audit = selection_of(
        batch,
        job,
        segmentations,
        looks,
        files.baseline,
        keys=asked,
        choice=job.model_dump(mode="json", include=CHOICE_OF_ROWS),
        settings=result_settings(job),
        sources=_sources(files),
    )


def _sources(files: JobFiles) -> dict[str, str]:
    job = files.job
    sources = {"model": files.model_name}
    if not files.model.given.is_served:
        sources["model"] += f" (SHA-256 {files.model.given.fingerprint[:16]})"
    if job.data:
        sources["data"] = f"{job.data} ({files.n_rows:,} rows)"
    if job.baseline:
        sources["baseline"] = job.baseline
    return sources
