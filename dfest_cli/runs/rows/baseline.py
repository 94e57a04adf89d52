"""An earlier run that a new model is to be compared with, on the same terms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from dfest_cli.cells import plain
from dfest_cli.config.job import CHOICE_OF_ROWS, Job
from dfest_cli.config.source import Source
from dfest_cli.errors import UserError
from dfest_cli.features.schema import Schema
from dfest_cli.records.manifest import Selection
from dfest_cli.records.row import RowRecord
from dfest_cli.results.row import RowResult
from dfest_cli.runs.storage.folder import Folder

# Which columns these must name depends on the model, so two runs may differ in them.
_OF_THE_MODEL = {"id_column", "target_column"}


@dataclass(frozen=True)
class FinishedRun:
    """The rows that the last `dfest explain` in a folder selected, all of which have run."""

    path: Path
    selection: Selection
    records: list[RowRecord]

    @classmethod
    def of(cls, folder: Folder[RowRecord]) -> Self:
        selection = folder.manifest.audit
        if selection is None:
            raise UserError(
                f"{folder.path} holds no finished run of `dfest explain` that records its "
                "settings. Repeat the command that made it."
            )
        if n_missing := sum(key not in folder.stored for key in selection.keys):
            raise UserError(
                f"{n_missing:,} rows of {folder.path} have not run. Repeat its command."
            )
        return cls(folder.path, selection, [folder.stored[key] for key in selection.keys])

    @property
    def results(self) -> list[RowResult]:
        return [record.result for record in self.records]

    def why_incomparable(self, baseline: "FinishedRun") -> str | None:
        """On other terms a search may be weaker, and that would look like a sturdier model."""
        new, old = self.selection, baseline.selection
        if new.rows != old.rows:
            return "they explain different rows"
        for name, value in new.settings.items():
            if name not in _OF_THE_MODEL and value != old.settings.get(name):
                return f"{name} is {old.settings.get(name)} in one, {value} in the other"
        for name, terms in new.terms.items():
            if terms and old.terms.get(name) and terms != old.terms[name]:
                return f"'{name}' has another scale or range"
        for before, after in zip(baseline.results, self.results, strict=True):
            if _differing_cell(before.origin, after.origin):
                return "their rows have different values"
        return None


class Baseline(FinishedRun):
    @classmethod
    def at(cls, path: Path) -> Self:
        baseline = cls.of(Folder.open(path))
        if any(record.typed for record in baseline.records):
            raise UserError(
                f"{path} explains a row given by hand. A baseline is of a table's rows."
            )
        return baseline

    def on_its_terms(self, job: Job, source: Source) -> Job:
        """The job with the baseline's settings. One that contradicts them is refused."""
        binding = self.selection.settings | self.selection.choice
        own = job.model_dump(mode="json")
        for name in job.model_fields_set & {*binding, *CHOICE_OF_ROWS, "row"} - _OF_THE_MODEL:
            if own[name] != binding.get(name):
                old = "none" if binding.get(name) is None else f"{binding[name]!s:.80}"
                message = f"the baseline has {old}, and its terms hold. Remove this"
                raise source.error((name,), message)

        inherited = binding | {"by": list(self.selection.by), "within": self.selection.within}
        for name in job.model_fields_set:
            inherited.pop(name, None)
        return job.model_copy(update=inherited)

    def refuse_other_rows(self, schema: Schema, positions: Sequence[int], source: Source) -> None:
        old_rows = {result.row: result.origin for result in self.results}
        names = [str(name) for name in schema.rows.columns]
        for row, position in enumerate(positions):
            cells = dict(zip(names, map(plain, schema.cells(row)), strict=True))
            if name := _differing_cell(old_rows.get(position, {}), cells):
                message = f"row {position} has another '{name}' than in the baseline"
                raise source.error(("data",), f"{message}. Give the table that it explained")


def _differing_cell(old: Mapping[str, Any], new: Mapping[str, Any]) -> str | None:
    """The first column that both have and in which they differ, other than in spelling."""
    for name, value in old.items():
        if name in new and value != new[name] and _unspelt(value) != _unspelt(new[name]):
            return name
    return None


def _unspelt(cell: Any) -> str:
    """Two models may have learnt one value in different spellings, such as `007` and 7."""
    return str(cell).strip().casefold().lstrip("0")
