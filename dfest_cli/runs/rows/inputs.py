"""Loads a job's model and table, and makes batches of its rows."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from dfest_cli.config.job import Job
from dfest_cli.config.source import Source
from dfest_cli.errors import UserError
from dfest_cli.features.selection import Segmentation, matching, segmented
from dfest_cli.problems import files
from dfest_cli.runs.rows.baseline import Baseline
from dfest_cli.runs.rows.batch import Batch
from dfest_cli.tables.columns import column_named


class Inputs:
    def __init__(self, job: Job, source: Source, trusted: tuple[str, ...]) -> None:
        self.source = source
        self.baseline = Baseline(self._folder("baseline") / job.baseline) if job.baseline else None
        self.job = job = self.baseline.terms_for(job, source) if self.baseline else job
        try:
            self.model = files.load_model(job.model, self._folder("model"), trusted)
        except UserError as error:
            raise source.error(("model",), str(error)) from None
        self.data, self.remarks = None, []
        if job.data is not None:
            reading = files.load_data(job.data, self._folder("data"), job, source)
            self.data = files.as_fitted(reading, job.data, self.model, job, source)
            self.remarks, self._written = reading.remarks, reading.literal
        self.n_rows = 0 if self.data is None else len(self.data)

    def chosen(self) -> list[int]:
        """The positions of the rows asked for."""
        job, refuse = self.job, partial(self.source.error, ("where",))
        if self.baseline:
            return list(self.baseline.results)
        positions = np.arange(self.n_rows) if job.rows is None else np.array(job.rows)
        if job.where is not None and self.data is not None and positions.max() < self.n_rows:
            rules = job.constraints if isinstance(job.constraints, dict) else {}
            orders = {
                name: each.get("order") for name, each in rules.items() if isinstance(each, dict)
            }
            positions = positions[matching(self.data, job.where, orders, refuse)[positions]]
            if not len(positions):
                raise refuse("no row meets it. Loosen it")
        if job.sample is not None and job.sample < len(positions):
            positions = np.sort(
                np.random.default_rng(job.seed).permutation(positions)[: job.sample]
            )
        return list(positions.tolist())

    def segmentations(self, positions: list[int]) -> dict[str, Segmentation]:
        found = {}
        for given in self.job.by if self.data is not None else ():
            data: Any = self.data
            name = column_named(data, given, self.source, "by")
            written = self._written[name].iloc[positions] if name in self._written else None
            refuse = partial(self.source.error, ("by",))
            found[str(name)] = segmented(data[name].iloc[positions], data[name], written, refuse)
        return found

    def table_rows(self, positions: list[int]) -> Batch:
        if self.data is None or max(positions) >= self.n_rows:
            message = f"there is no row {max(positions)}: the table has rows 0 to {self.n_rows - 1}"
            raise self.source.error(("rows",), message)
        rows = self.data.iloc[positions]
        if not self.baseline:
            return Batch.of(self.model, rows, self.data, self.job, self.source, positions)
        terms = self.baseline.audit["terms"]
        batch = Batch.of(self.model, rows, self.data, self.job, self.source, positions, terms)
        self.baseline.refuse_other_rows(batch.subject, positions, self.source)
        return replace(batch, earlier=self.baseline.results)

    def typed_row(self, cells: Mapping[str, str | None], position: int) -> Batch:
        job = self.job.model_copy(update={"id_column": None, "target_column": None})
        row = files.as_fitted(files.typed_row(cells, job), "row", self.model, job, self.source)
        job = job if self.data is None else self.job
        return Batch.of(self.model, row, self.data, job, self.source, [position])

    def _folder(self, key: str) -> Path:
        return Path() if (key,) in self.source.flags else self.source.folder
