"""An analyst's rows, as a plan for the runner. Rows explained earlier stay in the folder."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from dfest_cli.config.job import load_job
from dfest_cli.errors import UserError
from dfest_cli.records.row import RowRecord, TypedCells
from dfest_cli.results.segments import Segmentations
from dfest_cli.runs.plan import Plan, Stale
from dfest_cli.runs.rows import notes
from dfest_cli.runs.rows.batch import Batch
from dfest_cli.runs.rows.catalogue import Catalogue
from dfest_cli.runs.rows.job_files import JobFiles
from dfest_cli.runs.rows.review import NoAnswer, Review
from dfest_cli.runs.storage.folder import Folder
from dfest_cli.runs.workers import Workers


class Rows(Plan[RowRecord]):
    kind = "explain"
    unit = "row"
    outputs = ["rows.csv", "points.csv", "segments.csv", "report.html"]

    def __init__(
        self, path: Path | None, flags: Mapping[str, Any], trusted: tuple[str, ...]
    ) -> None:
        files = JobFiles(*load_job(path, flags), trusted)
        job = files.job
        self._files = files
        self._catalogue = Catalogue(files)
        self._segmentations: Segmentations = {}
        self._once_answered: list[str] = []
        self._folder: Folder[RowRecord]

        model_file = files.model.given.place.partition(".py:")[0]
        if files.model.given.is_served:
            model_file = files.model_name
        self.name = (path or Path(model_file)).stem
        self.origin = path or f"{files.model_name} on {job.data or 'one row'}"
        self.read_only = files.baseline_folder
        if job.row is None:
            positions = files.chosen_positions()
            self.asked = self._catalogue.add_table_rows(positions)
            self._segmentations = files.segmentations(self._catalogue[self.asked[0]].batch)
        else:
            self.asked = [self._catalogue.add_typed_row(job.row, files.n_rows)]

    def take_over(self, folder: Folder[RowRecord]) -> list[str]:
        """Stored rows of the same model, data and settings stay covered, beside those asked for."""
        self._folder = folder
        keys_today = self._list_stored_rows(folder)
        earlier = [key for key, key_today in keys_today.items() if key == key_today]
        self._once_answered = [keys_today[key] for key in keys_today if folder.is_finished(key)]
        typed = self._files.job.row
        if typed is not None and self.asked[0] not in folder.stored:
            self._renumber_typed_row(typed, earlier)
        if set(earlier) <= set(self.asked):
            return self.asked
        return sorted({*self.asked, *earlier}, key=lambda key: self._catalogue[key].position)

    def why_not_to_reuse(self, folder: Folder[RowRecord]) -> str | None:
        """A gate rests on such a run, and no check could see all that the code has loaded."""
        has_finished = all(key in folder.stored for key in self.asked)
        if self._files.baseline and self._files.model.given.is_code and has_finished:
            return (
                "Under --baseline, a finished run on a function, a folder or a service is not "
                "reused. Every row runs."
            )
        return None

    def review(
        self, finished: Mapping[str, RowRecord], to_redo: Collection[str], workers: Workers
    ) -> list[Stale]:
        review = Review(
            self._catalogue,
            self.asked,
            finished,
            to_redo,
            self._once_answered,
            self._folder.manifest.charts,
            workers,
        )
        try:
            difference = review.difference()
        except NoAnswer as silence:
            raise self.outage("The model", str(silence)) from None
        if difference is None:
            return []
        return [
            Stale(list(finished), f"The model has changed: {difference}. No stored row is reused.")
        ]

    def work(self, keys: Sequence[str], workers: Workers) -> Iterator[RowRecord]:
        for batch, key_of_row in self._catalogue.by_batch(keys).items():
            key_at = {batch.positions[row]: key for row, key in key_of_row.items()}
            names = batch.subject.schema.kept_names
            for result in self._surveyed(batch, workers).results(list(key_of_row), workers):
                key = key_at[result.row]
                yield RowRecord.of(key, result.with_columns(names), self._catalogue[key].typed)

    def drop_stale_notes(self, folder: Folder[RowRecord], planned: Collection[str]) -> None:
        notes.drop_stale(folder, planned)
        notes.drop_stale_charts(folder, planned, self._catalogue)

    def add_notes(self, folder: Folder[RowRecord], workers: Workers) -> None:
        files, catalogue = self._files, self._catalogue
        notes.add_figures(folder, catalogue, self.asked, files.job.figures, workers)
        batch = catalogue[self.asked[0]].batch
        notes.add_selection(folder, files, batch, self.asked, self._segmentations, workers)

    def _surveyed(self, batch: Batch, workers: Workers) -> Batch:
        """A new survey is saved before any row runs, so that a resume need not repeat it."""
        charts = self._folder.manifest.charts
        key = self._catalogue.chart_key(batch, batch.survey_size)
        batch = batch.surveyed(workers, charts.get(key))
        if batch.survey and batch.survey.chart.queries and key not in charts:
            charts[key] = batch.survey.chart
            self._folder.save()
        return batch

    def _list_stored_rows(self, folder: Folder[RowRecord]) -> dict[str, str]:
        """Adds the other stored rows to the catalogue. It gives the key that each has today.

        A row still applies if that is its stored key.
        """
        catalogue = self._catalogue
        first_asked = catalogue[self.asked[0]]
        others = [record for key, record in folder.stored.items() if key not in catalogue]

        from_table = [record for record in others if record.typed is None]
        from_table = [record for record in from_table if record.result.row < self._files.n_rows]
        positions = sorted({record.result.row for record in from_table})
        key_at = dict(zip(positions, catalogue.add_table_rows(positions), strict=True))
        keys_today = {record.key: key_at[record.result.row] for record in from_table}

        for record in others:
            if record.typed is not None:
                # It may have been typed for another model or table.
                with suppress(UserError):
                    keys_today[record.key] = catalogue.add_stored_typed_row(
                        record.typed, record.result.row, first_asked
                    )

        columns = first_asked.schema.rows.columns
        return {
            key: key_today
            for key, key_today in keys_today.items()
            if catalogue[key_today].schema.rows.columns.equals(columns)
        }

    def _renumber_typed_row(self, cells: TypedCells, earlier: list[str]) -> None:
        """Rows given by hand are numbered on from the table's last, and then keep their number."""
        listed = [self._catalogue[key] for key in earlier]
        typed = self._catalogue[self.asked[0]].typed
        same = [each.position for each in listed if each.typed == typed]
        last = max([self._files.n_rows - 1, *(each.position for each in listed)])
        self.asked = [self._catalogue.add_typed_row(cells, same[0] if same else last + 1)]
