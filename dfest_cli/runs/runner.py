"""Carries out a plan in a results folder. `run`, `sweep` and `explain` all come through here.

Each piece of work, a row or a trial, is known by its key (`keys.py`). These sets of keys recur:

    asked      the work that this command names
    covered    that, and earlier work that still applies: what the folder's files are to show
    finished   the covered work that has a record whose result can be reused
    to_redo    the work whose record must not count: after --fresh, or a change in the model
    planned    the covered work that is asked or still has a record, as run.json lists it
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Protocol

from dfest_cli.runs.plan import Plan
from dfest_cli.runs.storage.folder import Folder
from dfest_cli.runs.storage.journal import Record
from dfest_cli.runs.workers import Workers


class Progress(Protocol):
    def __call__(self, total: int, done: int, unit: str) -> AbstractContextManager[Any]:
        """A bar whose `update` is called as each piece of work ends."""


@dataclass(frozen=True)
class Runner(Generic[Record]):
    plan: Plan[Record]
    folder: Folder[Record]
    covered: list[str]
    workers: Workers

    @staticmethod
    def claim(plan: Plan[Record], out: Path, workers: Workers) -> "Runner[Record]":
        """Takes the folder for the plan, unless it is another run's. Nothing is written yet."""
        folder: Folder[Record] = Folder.open_or_start(out, plan.kind)
        covered = plan.take_over(folder) if folder.manifest.kind == plan.kind else plan.asked
        folder.claim(plan.kind, plan.origin, covered, plan.outputs)
        return Runner(plan, folder, covered, workers)

    def finish(self, fresh: bool, progress: Progress) -> None:
        """Does what is asked and not yet done. Under `fresh`, nothing asked counts as done."""
        self._start(self._keys_to_redo(fresh))
        plan, stored = self.plan, self.folder.stored
        waiting = [key for key in plan.asked if not (key in stored and plan.is_done(stored[key]))]
        self._work(waiting, progress)
        self.plan.add_notes(self.folder, self.workers)
        self.folder.save()

    @property
    def _remark(self) -> Callable[[str], None]:
        return self.workers.remark

    def _keys_to_redo(self, fresh: bool) -> set[str]:
        """This comes before any writing, so that an outage leaves the folder as it was."""
        plan, folder = self.plan, self.folder
        reason = None if fresh else plan.why_not_to_reuse(folder)
        to_redo: set[str] = set()
        if fresh or reason:
            to_redo = folder.stored.keys() & set(plan.asked)

        stored = {key: folder.stored[key] for key in self.covered if key in folder.stored}
        finished = {key: record for key, record in stored.items() if plan.has_result(record)}
        # Work under other settings is not reused, but an outage must not push it out of the files.
        has_work_to_lose = any(map(folder.is_finished, folder.manifest.planned))
        if finished or has_work_to_lose:
            for stale in plan.review(finished, frozenset(to_redo), self.workers):
                self._remark(stale.why)
                to_redo.update(stale.keys)
        if reason:
            self._remark(reason)
        return to_redo

    def _start(self, to_redo: set[str]) -> None:
        plan, folder = self.plan, self.folder
        manifest = folder.manifest
        if n_left_out := len(set(manifest.planned) - set(self.covered)):
            self._remark(
                f"{n_left_out:,} earlier {plan.unit}s in {folder.path} are not part of this run, "
                "or had other settings or code. Their records are kept, and the tables leave them "
                "out."
            )
        folder.void(to_redo)
        asked = set(plan.asked)
        planned = [key for key in self.covered if key in asked or key in folder.stored]
        plan.drop_stale_notes(folder, planned)
        folder.start(plan.name, planned)

    def _work(self, waiting: list[str], progress: Progress) -> None:
        plan = self.plan
        n_asked = len(plan.asked)
        n_done = n_asked - len(waiting)
        if n_done:
            self._remark(f"{n_done:,} of {n_asked:,} {plan.unit}s are already done.")
        if not waiting:
            return
        with progress(n_asked, n_done, plan.unit) as bar, self.folder.appending() as append:
            for record in plan.work(waiting, self.workers):
                append(record)
                bar.update()
