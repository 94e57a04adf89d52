"""An analyst's rows, as a plan for the runner. Rows explained earlier stay in the folder."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import astuple
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from dfest_cli.config.job import load_job
from dfest_cli.config.source import flat
from dfest_cli.errors import UserError
from dfest_cli.features.feature import Feature
from dfest_cli.outcome import Outcome
from dfest_cli.runs.keys import keys_for
from dfest_cli.runs.rows.baseline import CHOICE, TERMS
from dfest_cli.runs.rows.batch import Batch
from dfest_cli.runs.rows.inputs import Inputs
from dfest_cli.runs.rows.lime_importance import lime_weights
from dfest_cli.runs.rows.recheck import differences
from dfest_cli.runs.runner import Plan
from dfest_cli.runs.storage.folder import Folder
from dfest_cli.runs.storage.journal import Record
from dfest_cli.runs.storage.provenance import digest, versions
from dfest_cli.runs.workers import Workers

LIBRARIES = ("pandas", "scikit-learn")
MOST_DRAWN = 100


class Rows(Plan):
    kind, unit, outputs = (
        "explain",
        "row",
        ["rows.csv", "points.csv", "segments.csv", "report.html"],
    )

    def __init__(
        self, path: Path | None, flags: Mapping[str, Any], trusted: tuple[str, ...]
    ) -> None:
        self._inputs = inputs = Inputs(*load_job(path, flags), trusted)
        job = inputs.job
        self.name = path.stem if path else Path(inputs.model.given.place.partition(".py:")[0]).stem
        self.origin = path or f"{job.model} on {job.data or 'one row'}"
        self._places: dict[str, tuple[Batch, int]] = {}
        self._typed: dict[str, Any] = {}  # by key, the cells of rows given by hand
        self._by: dict[str, Any] = {}
        self.read_only = inputs.baseline.path if inputs.baseline else None
        if job.row is None:
            self.asked = self._add(inputs.table_rows(chosen := inputs.chosen()))
            self._by = inputs.segmentations(chosen)
        else:
            self.asked = self._add_typed(job.row, inputs.n_rows)

    def covered(self, folder: Folder) -> list[str]:
        """With the rows asked for, every stored one of the same model, data and settings."""
        inputs = self._inputs
        others = {key: each for key, each in folder.stored.items() if key not in self._places}
        typed = {key: each for key, each in others.items() if "typed" in each}
        rows = {each["row"] for key, each in others.items() if key not in typed}
        if positions := sorted(row for row in rows if row < inputs.n_rows):
            self._add(inputs.table_rows(positions))
        for record in typed.values():
            with suppress(UserError):  # it was typed for another model or table
                self._add_typed(record["typed"], record["row"])
        columns = list(self._places[self.asked[0]][0].subject.schema.rows.columns)
        kept = {
            key: each["row"]
            for key, each in others.items()
            if key in self._places
            and list(self._places[key][0].subject.schema.rows.columns) == columns
        }
        if inputs.job.row is not None and self.asked[0] not in folder.stored:
            # Rows given by hand are numbered on from the table's last.
            same = [row for key, row in kept.items() if self._typed.get(key) == inputs.job.row]
            number = same[0] if same else max([inputs.n_rows - 1, *kept.values()]) + 1
            self.asked = self._add_typed(inputs.job.row, number)
        if not kept.keys() - set(self.asked):
            return self.asked
        return sorted({*self.asked, *kept}, key=self._position)

    def outdated(
        self, stored: Mapping[str, Record], workers: Workers
    ) -> Iterator[tuple[Iterable[str], str]]:
        found: list[str] = []
        for batch, rows in self._by_batch(stored).items():
            items = [(row, stored[key]) for row, key in rows.items()]
            found += batch.run(workers, partial(differences, batch), items, _lost_check)
        if difference := min(filter(None, found), default=None):
            yield stored, f"The model has changed: {difference}. No stored row is reused."

    def work(self, keys: Sequence[str], workers: Workers) -> Iterator[Record]:
        key_of = {self._position(key): key for key in keys}
        for batch, rows in self._by_batch(keys).items():
            for result in batch.run(workers, batch.explain, list(rows), batch.lost):
                key = key_of[result.row]
                typed = {"typed": self._typed[key]} if key in self._typed else {}
                yield {"key": key, **result.to_record(), **typed}

    def notes(self, folder: Folder, redone: Sequence[str], workers: Workers) -> dict[str, Any]:
        """`lime` has the rows to draw, earlier ones included, with LIME's weights for each."""
        planned = {key for key in folder.manifest["planned"] if folder.stored[key]["interactions"]}
        earlier = folder.manifest.get("drawn", {})
        wanted = [key for key in self.asked if key in planned][: self._inputs.job.figures]
        drawn = [key for key in dict.fromkeys([*wanted, *earlier]) if key in planned][:MOST_DRAWN]
        weights = {key: earlier[key] for key in earlier.keys() - set(redone) if earlier[key]}
        for batch, rows in self._by_batch(key for key in drawn if key not in weights).items():
            panels = batch.run(workers, partial(lime_weights, batch), list(rows), _lost_panel)
            for row, found in panels:
                if isinstance(found, str):
                    workers.remark(f"Row {batch.positions[row]} has no LIME panel: {found}")
                else:
                    weights[rows[row]] = found
        kept = {key: weights.get(key) for key in drawn}
        lime = {str(self._position(key)): each for key, each in kept.items()}
        features = self._places[self.asked[0]][0].subject.schema.features
        return {
            "drawn": kept,
            "lime": lime,
            "versions": versions(*LIBRARIES),
            "features": [{"name": flat(f.name), **f.described()} for f in features],
            "audit": self._audit(features),
            "reading": self._inputs.remarks,
            "is_regression": bool(self._places[self.asked[0]][0].subject.caller.goal.between),
        }

    def _audit(self, features: Sequence[Feature]) -> dict[str, Any]:
        """The selection, and the terms on which another model can be compared."""
        inputs, job = self._inputs, self._inputs.job
        model = f"{job.model} (SHA-256 {inputs.model.given.fingerprint[:16]})"
        sources = {"model": model, "data": job.data and f"{job.data} ({inputs.n_rows:,} rows)"}
        return {
            "keys": self.asked,
            "rows": list(map(self._position, self.asked)),
            "choice": job.model_dump(mode="json", include=set(CHOICE)),
            "settings": job.model_dump(mode="json", include=set(TERMS)),
            "terms": {flat(each.name): each.terms() for each in features},
            "sources": {
                name: text for name, text in (sources | {"baseline": job.baseline}).items() if text
            },
            "by": self._by,
            "within": job.within,
            "baseline": [Outcome.of(each) for each in inputs.baseline.results.values()]
            if inputs.baseline
            else [],
        }

    def _add(self, batch: Batch) -> list[str]:
        """A key changes with the row, the model, the settings, or what was taken from the data."""
        subject = batch.subject
        settings = [
            versions(*LIBRARIES),
            self._inputs.model.given.fingerprint,
            [astuple(feature) for feature in subject.schema.features],
            hashlib.sha256(subject.background.tobytes()).hexdigest(),
            subject.settings.model_dump(include=set(TERMS)),
        ]
        cells = pd.util.hash_pandas_object(subject.schema.rows.astype(str), index=False).tolist()
        if baseline := self._inputs.baseline:
            settings.append(digest(baseline.records))
        keys = keys_for(settings, zip(batch.positions, batch.ids, cells, strict=True))
        for row, key in enumerate(keys):
            self._places.setdefault(key, (batch, row))
        return keys

    def _add_typed(self, cells: Mapping[str, str | None], position: int) -> list[str]:
        keys = self._add(self._inputs.typed_row(cells, position))
        self._typed[keys[0]] = cells
        return keys

    def _position(self, key: str) -> int:
        batch, row = self._places[key]
        return batch.positions[row]

    def _by_batch(self, keys: Iterable[str]) -> dict[Batch, dict[int, str]]:
        found: dict[Batch, dict[int, str]] = {}
        for key in keys:
            batch, row = self._places[key]
            found.setdefault(batch, {})[row] = key
        return found


def _lost_check(item: tuple[int, Record], reason: str) -> str:
    return f"on row {item[1]['row']}, {reason}"


def _lost_panel(row: int, reason: str) -> tuple[int, list[float] | str]:
    return row, reason
