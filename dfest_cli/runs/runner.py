"""Finishes a plan in a results folder: `run`, `sweep` and `explain` all come through here."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from dfest_cli.runs.storage.folder import Folder
from dfest_cli.runs.storage.journal import FORMAT, Record, appending
from dfest_cli.runs.workers import Workers
from dfest_cli.statuses import FAULTS


class Plan(ABC):
    """Work by key. `asked` is what this command wants done."""

    kind: ClassVar[str]
    unit: ClassVar[str]
    outputs: ClassVar[list[str]]
    name: str
    origin: Path | str
    asked: list[str]
    read_only: Path | None = None  # a folder that must not be written to
    has_own_code = True  # whether anything can change a result and leave its key as it was

    def covered(self, folder: Folder) -> list[str]:
        """The keys that the folder's files are to cover."""
        return self.asked

    @abstractmethod
    def outdated(
        self, stored: Mapping[str, Record], workers: Workers
    ) -> Iterator[tuple[Iterable[str], str]]:
        """Keys whose stored results would now come out otherwise, and how that showed."""

    @abstractmethod
    def work(self, keys: Sequence[str], workers: Workers) -> Iterator[Record]:
        """Their records, as they finish."""

    def notes(self, folder: Folder, redone: Sequence[str], workers: Workers) -> dict[str, Any]:
        """What the report needs besides the records."""
        return {}


@dataclass(frozen=True)
class Runner:
    workers: Workers
    fresh: bool
    progress: Callable[[int, int, str], AbstractContextManager[Any]]  # total, done and unit

    def claim(self, plan: Plan, out: Path) -> tuple[Folder, list[str]]:
        """The folder, if the plan may have it, and the keys that its files are to cover."""
        folder = Folder.open_or_start(out, plan.kind)
        covered = plan.covered(folder) if folder.manifest["kind"] == plan.kind else plan.asked
        folder.claim(plan.kind, plan.origin, covered, plan.outputs)
        return folder, covered

    def finish(self, plan: Plan, folder: Folder, covered: list[str]) -> None:
        remark, asked, stored = self.workers.remark, set(plan.asked), folder.stored
        if dropped := len(set(folder.manifest["planned"]) - set(covered)):
            remark(
                f"{dropped:,} earlier {plan.unit}s in {folder.path} are not part of this run, or "
                "had other settings or code. Their records are kept, and the tables leave them out."
            )
        void = asked & stored.keys() if self.fresh else set()
        sound = {
            key: stored[key]
            for key in covered
            if key in stored and stored[key]["status"] not in FAULTS
        }
        for keys, why in plan.outdated(sound, self.workers) if sound.keys() - void else ():
            remark(why)
            void.update(keys)
        folder.void(void)
        planned = [key for key in covered if key in asked or key in folder.stored]
        folder.update(format=FORMAT, name=plan.name, planned=planned, complete=None, audit={})

        waiting = [key for key in plan.asked if key in void or key not in sound]
        if n_done := len(asked) - len(waiting):
            remark(f"{n_done:,} of {len(asked):,} {plan.unit}s are already done.")
        if waiting:
            with (
                self.progress(len(asked), n_done, plan.unit) as bar,
                appending(folder.journal) as append,
            ):
                for record in plan.work(waiting, self.workers):
                    append(record)
                    folder.stored[record["key"]] = record
                    bar.update()
        folder.update(**plan.notes(folder, waiting, self.workers))
