"""An earlier run that a new model is to be compared with, on the same terms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic_core import to_jsonable_python

from dfest_cli.cells import plain
from dfest_cli.config.audit import AuditSettings
from dfest_cli.config.job import CHOICE_OF_ROWS
from dfest_cli.config.source import Source
from dfest_cli.errors import UserError
from dfest_cli.features.schema import Schema
from dfest_cli.records.manifest import Selection
from dfest_cli.records.row import RowRecord
from dfest_cli.results.findings import Findings
from dfest_cli.results.row import RowResult
from dfest_cli.runs.storage.folder import Folder

# Which columns these must name depends on the model, so two runs may differ in them.
_OF_THE_MODEL = {"id_column", "target_column"}
AnySettings = TypeVar("AnySettings", bound=AuditSettings)


@dataclass(frozen=True)
class FinishedRun:
    """The rows that one `explain` selected, all of which have run."""

    selection: Selection
    records: Sequence[RowRecord]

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
        return cls(selection, [folder.stored[key] for key in selection.keys])

    @property
    def results(self) -> list[RowResult]:
        return [record.result for record in self.records]

    @cached_property
    def findings(self) -> Findings:
        return self.selection.findings(self.results)

    def why_incomparable(self, baseline: "FinishedRun") -> str | None:
        """On other terms a search may be weaker, and that would look like a sturdier model."""
        new, old = self.selection, baseline.selection
        if new.rows != old.rows:
            return "they explain different rows"
        for name, value in new.settings.items():
            # The gate goes by what each search really saw, whatever `labels_only` says.
            if name not in {*_OF_THE_MODEL, "labels_only"} and value != old.settings.get(name):
                return f"{name} is {old.settings.get(name)} in one, {value} in the other"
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

    def on_its_terms(self, job: AnySettings, source: Source) -> AnySettings:
        """The job with the baseline's settings. One that contradicts them is refused."""
        selection = self.selection
        binding = selection.settings | selection.choice | {"look_again": selection.look_again}
        if self.findings.saw_scores is False:
            # A search with scores finds more, so the same model would seem more fragile.
            binding["labels_only"] = True
        for name in job.model_fields_set & {*binding, *CHOICE_OF_ROWS, "row"} - _OF_THE_MODEL:
            if _as_json(getattr(job, name)) != _as_json(binding.get(name)):
                old = "none" if binding.get(name) is None else f"{binding[name]!s:.80}"
                message = f"the baseline has {old}, and its terms hold. Remove this"
                raise source.error((name,), message)

        inherited = binding | {"within": selection.within, "class_names": selection.class_names}
        unset = type(job).model_fields.keys() - job.model_fields_set
        return job.model_copy(update={name: inherited[name] for name in unset & inherited.keys()})


def refuse_other_rows(
    earlier: Mapping[int, RowResult], schema: Schema, positions: Sequence[int], source: Source
) -> None:
    """`earlier` has a baseline's results, by the position that each row has now."""
    for row, position in enumerate(positions):
        cells = dict(zip(schema.rows.columns, schema.cells(row), strict=True))
        if position in earlier and (name := _differing_cell(earlier[position].origin, cells)):
            message = f"row {position} has another '{name}' than in the baseline"
            raise source.error(("data",), f"{message}. Give the table that it explained")


def _as_json(setting: Any) -> Any:
    """In Python, a setting may hold NumPy's or pandas' values."""

    def simpler(value: Any) -> Any:
        if hasattr(value, "to_dict"):
            return value.to_dict()
        return value.tolist() if hasattr(value, "tolist") else str(value)

    return to_jsonable_python(setting, fallback=simpler)


def _differing_cell(old: Mapping[Any, Any], new: Mapping[Any, Any]) -> str | None:
    """The first column that both have and in which they differ, other than in spelling."""
    cells = {str(name): plain(cell) for name, cell in new.items()}
    for name, cell in old.items():
        before, after = plain(cell), cells.get(str(name), plain(cell))
        if before != after and _unspelt(before) != _unspelt(after):
            return str(name)
    return None


def _unspelt(cell: Any) -> str:
    """Two models may have learnt one value in different spellings, such as `007` and 7."""
    return str(cell).strip().casefold().lstrip("0")
