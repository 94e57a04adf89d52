"""Finishing a folder's planned work, with progress. Benchmarks and explained rows share this."""

import sys
from collections.abc import Callable, Collection, Iterable

from dfest_cli.cli import terminal
from dfest_cli.storage.folder import Folder
from dfest_cli.storage.journal import Record, appending


def finish(
    folder: Folder,
    keys: list[str],
    work: Callable[[list[int]], Iterable[Record]],
    *,
    unit: str,
    faults: Collection[str],
    fresh: bool,
) -> list[Record]:
    """A record for every key. `work` is given the positions of those that the folder lacks.

    A record whose status is one of `faults` never counts as done.
    """
    if dropped := len(set(folder.manifest["planned"]) - set(keys)):
        terminal.remark(
            f"{dropped:,} earlier {unit}s in {folder.path} are not part of this run, or had other "
            "settings or code. Their records are kept, and the tables will leave them out."
        )
    folder.update(planned=keys)
    stored = [] if fresh else folder.records()
    records = {record["key"]: record for record in stored if record["status"] not in faults}
    if records:
        terminal.remark(f"{len(records):,} of {len(keys):,} {unit}s are already done.")
    if waiting := [position for position, key in enumerate(keys) if key not in records]:
        with (
            appending(folder.journal) as append,
            terminal.progress(len(keys), len(records), unit) as bar,
        ):
            for record in work(waiting):
                append(record)
                records[record["key"]] = record
                bar.update()
    return [records[key] for key in keys]


def conclude(
    folder: Folder, records: Collection[Record], unit: str, faults: Collection[str]
) -> None:
    """Exit 1 if any work failed or has not run."""
    planned = len(folder.manifest["planned"])
    if missing := planned - len(records):
        terminal.remark(f"{missing:,} {unit}s have not run. Repeat the run's command to finish.")
    if failed := sum(record["status"] in faults for record in records):
        terminal.remark(f"{failed:,} of {planned:,} {unit}s failed; {unit}s.csv says why.")
    if missing or failed:
        sys.exit(1)
