"""The key of each row that a command deals with, and the batch that holds it."""

import hashlib
from collections.abc import Iterable
from dataclasses import astuple
from typing import Any, NamedTuple

import pandas as pd

from dfest_cli.cells import plain
from dfest_cli.config.explain import result_settings
from dfest_cli.config.names import position_of
from dfest_cli.features.schema import Schema
from dfest_cli.records.row import RowRecord, TypedCells
from dfest_cli.runs.keys import keys_for
from dfest_cli.runs.rows.batch import Batch
from dfest_cli.runs.rows.job_files import JobFiles
from dfest_cli.runs.storage.provenance import digest, versions

LIBRARIES = ("pandas", "scikit-learn")


class Listing(NamedTuple):
    """Where the row with some key is found.

    Attributes:
        row: its number in the batch, from 0. Its `position` is its place in the user's table.
        typed: the cells that are stored with it, if it was given by hand.
    """

    batch: Batch
    row: int
    typed: TypedCells | None

    @property
    def position(self) -> int:
        return self.batch.positions[self.row]

    @property
    def schema(self) -> Schema:
        return self.batch.subject.schema


class Catalogue(dict[str, Listing]):
    """By key. Each `add_` method makes a batch, lists its rows, and gives their keys."""

    def __init__(self, files: JobFiles) -> None:
        super().__init__()
        self._files = files
        self._shared: dict[Batch, list[Any]] = {}

    def add_table_rows(self, positions: list[int]) -> list[str]:
        if not positions:
            return []
        return self._add(self._files.table_rows(positions), typed=None)

    def add_typed_row(self, cells: TypedCells, position: int) -> str:
        batch = self._files.typed_row(cells, position)
        schema = batch.subject.schema
        # The row has no other home, so the cells that its result depends on are stored with it.
        names = [*schema.rows.columns[schema.deciding_columns], self._files.job.id_column]
        kept = {name: cell for name, cell in cells.items() if position_of(name, names) is not None}
        return self._add(batch, kept)[0]

    def add_stored_typed_row(self, cells: TypedCells, position: int, like: Listing) -> str:
        """The model may want the columns that it drops, so those are borrowed from another row."""
        schema = like.schema
        borrowed: dict[str, str | None] = {}
        for column, cell in enumerate(schema.cells(like.row)):
            name = str(schema.rows.columns[column])
            if column not in schema.deciding_columns and position_of(name, cells) is None:
                borrowed[name] = None if plain(cell) is None else str(cell)
        return self.add_typed_row({**cells, **borrowed}, position)

    def by_batch(self, keys: Iterable[str]) -> dict[Batch, dict[int, str]]:
        """For each batch, the key of each of its rows that is among these."""
        found: dict[Batch, dict[int, str]] = {}
        for key in keys:
            found.setdefault(self[key].batch, {})[self[key].row] = key
        return found

    def chart_key(self, batch: Batch, size: int) -> str:
        """That of a survey of this size. Like a row's, it changes with all that it depends on."""
        return keys_for(self._shared[batch], [("survey", size)])[0]

    def chart_key_of(self, record: RowRecord) -> str | None:
        """That of the survey that a listed row took part in, if any."""
        share = record.result.survey
        return self.chart_key(self[record.key].batch, share.size) if share else None

    def _add(self, batch: Batch, typed: TypedCells | None) -> list[str]:
        hashes = _cell_hashes(batch.subject.schema)
        identities = zip(batch.positions, batch.ids, hashes, strict=True)
        self._shared[batch] = self._shared_by(batch)
        keys = keys_for(self._shared[batch], identities)
        for row, key in enumerate(keys):
            self.setdefault(key, Listing(batch, row, typed))
        return keys

    def _shared_by(self, batch: Batch) -> list[Any]:
        """A key changes with the model, the settings, the baseline and all taken from the data."""
        subject, baseline = batch.subject, self._files.baseline
        return [
            versions(*LIBRARIES),
            self._files.model.given.fingerprint,
            result_settings(subject.settings),
            [astuple(feature) for feature in subject.schema.kept],
            hashlib.sha256(subject.background.tobytes()).hexdigest(),
            hashlib.sha256(subject.sample.points.tobytes()).hexdigest() if subject.sample else None,
            digest([record.to_json() for record in baseline.records]) if baseline else None,
        ]


def _cell_hashes(schema: Schema) -> list[int]:
    if not schema.deciding_columns:
        return [0] * len(schema.rows)
    cells = schema.rows.iloc[:, schema.deciding_columns].astype(str)
    return list(pd.util.hash_pandas_object(cells, index=False).tolist())
