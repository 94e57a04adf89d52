"""Loads a job's model, table and baseline, and makes batches of its rows."""

from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dfest_cli import limits
from dfest_cli.config.job import Job
from dfest_cli.config.names import positions_of
from dfest_cli.config.source import Source
from dfest_cli.errors import UserError
from dfest_cli.features.grouping import Grouper
from dfest_cli.features.selection import matching
from dfest_cli.features.view import TableView
from dfest_cli.models.onnx import Graph
from dfest_cli.models.served import without_secrets
from dfest_cli.problems import files
from dfest_cli.problems.decisions import Decisions
from dfest_cli.problems.matching import ids_of
from dfest_cli.problems.subject import prepare
from dfest_cli.records.row import TypedCells
from dfest_cli.results.segments import Segmentations
from dfest_cli.runs.rows.baseline import Baseline, refuse_other_rows
from dfest_cli.runs.rows.batch import Batch


class JobFiles:
    """
    Attributes:
        job: with the baseline's settings, if there is one.
        data: the whole table, or None if the job has only a row given by hand.
        remarks: on how the table's file was read.
    """

    def __init__(self, job: Job, source: Source, trusted: tuple[str, ...]) -> None:
        self._source = source
        self.baseline: Baseline | None = None
        self.baseline_folder: Path | None = None
        if job.baseline:
            self.baseline_folder = self._folder_of("baseline") / job.baseline
            self.baseline = Baseline.at(self.baseline_folder)
            job = self.baseline.on_its_terms(job, source)
        self.job = job

        try:
            self.model = files.load_model(job.model, self._folder_of("model"), trusted)
        except UserError as error:
            raise source.error(("model",), str(error)) from None

        if self.baseline:
            self._name_exported_columns(list(self.baseline.results[0].origin))

        self.data: pd.DataFrame | None = None
        self.remarks: list[str] = []
        if job.data is not None:
            reading = files.load_data(job.data, self._folder_of("data"), job, source)
            self.data = files.as_fitted(reading, job.data, self.model, job, source)
            self.remarks = reading.remarks
            self._as_written = reading.literal

    @property
    def model_name(self) -> str:
        """As the user gave it, and fit to be stored."""
        return without_secrets(self.job.model) if self.model.given.is_served else self.job.model

    @property
    def n_rows(self) -> int:
        return 0 if self.data is None else len(self.data)

    def chosen_positions(self) -> list[int]:
        job = self.job
        if self.baseline:
            return self.baseline.selection.rows
        positions = np.arange(self.n_rows) if job.rows is None else np.array(job.rows)
        self._refuse_missing_rows(positions.tolist())
        if job.where is not None:
            positions = positions[self._meets(job.where)[positions]]
            if not len(positions):
                raise self._source.error(("where",), "no row meets it. Loosen it")

        is_sampled = job.sample is not None and job.sample < len(positions)
        if is_sampled:
            positions = np.random.default_rng(job.seed).permutation(positions)
        chosen: list[int] = positions.tolist()
        if job.decision is not None:
            decisions = Decisions(self.model, self._table, job, self._source)
            # One row past the limit is enough to have them all refused.
            most = job.sample or limits.EXPLAINED_ROWS + 1
            chosen = decisions.first_with(job.decision, job.class_names, chosen, most)
        return sorted(chosen[: job.sample]) if is_sampled else chosen

    def segmentations(self, batch: Batch) -> Segmentations:
        features = batch.subject.schema.features
        grouper = Grouper(self._view, batch.positions, self._view, features, self._source)
        return grouper.segmentations(self.job)

    def table_rows(self, positions: list[int]) -> Batch:
        self._refuse_missing_rows(positions)
        rows = self._table.iloc[positions]
        ids = ids_of(rows, self.job.id_column)
        if self.baseline is None:
            return Batch(
                prepare(self.model, rows, self.data, self.job, self._source), positions, ids
            )

        terms = self.baseline.selection.terms
        subject = prepare(self.model, rows, self.data, self.job, self._source, terms)
        earlier = {result.row: result for result in self.baseline.results}
        refuse_other_rows(earlier, subject.schema, positions, self._source)
        return Batch(subject, positions, ids).against(earlier)

    def typed_row(self, cells: TypedCells, position: int) -> Batch:
        # A row given by hand need not have the columns that are no features.
        for_the_row = self.job.model_copy(update={"id_column": None, "target_column": None})
        reading = files.typed_row(cells, for_the_row)
        one_row = files.as_fitted(reading, "row", self.model, for_the_row, self._source)
        job = for_the_row if self.data is None else self.job
        subject = prepare(self.model, one_row, self.data, job, self._source)
        return Batch(subject, [position], ids_of(one_row, job.id_column))

    @property
    def _table(self) -> pd.DataFrame:
        if self.data is None:
            raise self._source.error(("data",), "give a table")
        return self.data

    @cached_property
    def _view(self) -> TableView:
        tidied = positions_of(self.job.tidy_columns, self._table.columns)
        tidy_names = {self._table.columns[at] for at in tidied if at is not None}
        written = {name: each for name, each in self._as_written.items() if name not in tidy_names}
        return TableView(self._table, written)

    def _name_exported_columns(self, of_baseline: list[str]) -> None:
        """An export with one input has lost its original's names, and kept their order."""
        model = self.model
        is_nameless = isinstance(model.estimator, Graph) and model.feature_names is None
        if is_nameless and model.n_features == len(of_baseline) and not self.job.no_header:
            model.feature_names = of_baseline

    def _meets(self, condition: str) -> Any:
        """A condition may compare the values of a category that a constraint has put in order."""
        orders = {}
        if isinstance(self.job.constraints, dict):
            for name, rules in self.job.constraints.items():
                if isinstance(rules, dict):
                    orders[name] = rules.get("order")
        return matching(self._view, condition, orders, partial(self._source.error, ("where",)))

    def _refuse_missing_rows(self, positions: Sequence[int]) -> None:
        if max(positions) >= self.n_rows:
            message = f"there is no row {max(positions)}: the table has rows 0 to {self.n_rows - 1}"
            raise self._source.error(("rows",), message)

    def _folder_of(self, key: str) -> Path:
        """A flag's path starts from the working folder, and a config's from its own folder."""
        return Path() if (key,) in self._source.flags else self._source.folder
