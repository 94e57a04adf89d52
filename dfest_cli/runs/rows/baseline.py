"""An earlier run that a new model is to be compared with, on the same terms."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dfest_cli.cells import plain
from dfest_cli.config.explain import ExplainSettings
from dfest_cli.config.job import Job
from dfest_cli.config.source import Source
from dfest_cli.errors import UserError
from dfest_cli.problems.subject import Subject
from dfest_cli.results import RowResult
from dfest_cli.runs.storage.folder import Folder
from dfest_cli.runs.storage.journal import Record

TERMS = sorted(ExplainSettings.model_fields.keys() - {"batch_size"})
CHOICE = ["rows", "where", "sample"]
_DEFAULTS = {"id_column", "target_column"}  # they depend on the model, so a flag may replace them


def selected(folder: Folder) -> list[Record]:
    """The records of the run's own selection."""
    if folder.manifest["kind"] != "explain" or not folder.manifest.get("audit"):
        raise UserError(
            f"{folder.path} holds no finished run of `dfest explain` that records its settings. "
            "Repeat the command that made it."
        )
    keys = folder.manifest["audit"]["keys"]
    if missing := sum(key not in folder.stored for key in keys):
        raise UserError(f"{missing:,} rows of {folder.path} have not run. Repeat its command.")
    return [folder.stored[key] for key in keys]


class Baseline:
    def __init__(self, path: Path) -> None:
        self.path, folder = path, Folder.open(path)
        self.records, self.audit = selected(folder), folder.manifest["audit"]
        self.results = {each["row"]: RowResult.from_record(each) for each in self.records}
        if any("typed" in each for each in self.records):
            raise UserError(
                f"{path} explains a row given by hand. A baseline is of a table's rows."
            )

    def terms_for(self, job: Job, source: Source) -> Job:
        """The job with the old settings, unless it contradicts one."""
        old = {**self.audit["settings"], **self.audit["choice"]}
        own = job.model_dump(mode="json")
        for name in job.model_fields_set & {*TERMS, *CHOICE, "row"} - _DEFAULTS:
            if own[name] != old.get(name):
                was = "has none" if old.get(name) is None else f"has {old[name]!s:.80}"
                raise source.error((name,), f"the baseline {was}, and its terms hold. Remove this")
        old |= {"by": list(self.audit["by"]), "within": self.audit["within"]}
        return job.model_copy(
            update={k: v for k, v in old.items() if k not in job.model_fields_set}
        )

    def refuse_other_rows(self, subject: Subject, positions: list[int], source: Source) -> None:
        names = list(map(str, subject.schema.rows.columns))
        for row, position in enumerate(positions):
            cells = dict(zip(names, map(plain, subject.schema.cells(row)), strict=True))
            old = self.results.get(position)
            if name := old and differing_cell(old.origin, cells):
                message = f"row {position} has another '{name}' than in the baseline"
                raise source.error(("data",), f"{message}. Give the table that it explained")


def differing_cell(old: Mapping[str, Any], new: Mapping[str, Any]) -> str | None:
    """Two models may spell a cell differently."""
    for name in (name for name in old if name in new and old[name] != new[name]):
        if len({str(each[name]).strip().casefold().lstrip("0") for each in (old, new)}) > 1:
            return name
    return None
