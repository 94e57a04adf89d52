"""What `run`, `sweep`, `explain` and `report` share: finish a folder's work, then report on it."""

import sys
from collections.abc import Collection
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from dfest_cli.cli import terminal
from dfest_cli.errors import UserError
from dfest_cli.reporting.table import Table
from dfest_cli.runs.runner import Plan, Runner
from dfest_cli.runs.storage.folder import Folder, locked
from dfest_cli.runs.storage.provenance import code_digest
from dfest_cli.runs.workers import Workers
from dfest_cli.statuses import FAULTS


def carry_out(plan: Plan, out: Path | None, fresh: bool, **how: Any) -> None:
    def progress(total: int, done: int, unit: str) -> Any:
        if fresh:  # by now the earlier records no longer count
            click.get_current_context().meta["resume"] = "repeat the command without --fresh"
        return terminal.progress(total, done, unit)

    out = out or Path("results", plan.name)
    if plan.read_only and out.resolve().is_relative_to(plan.read_only.resolve()):
        raise UserError(
            f"{out} would be written into the baseline. Choose another folder with --out."
        )
    with locked(out), Workers(remark=terminal.remark, **how) as workers:
        runner = Runner(workers, fresh, progress)
        folder, covered = runner.claim(plan, out)
        trusted = not fresh and not plan.has_own_code and folder.manifest["planned"] == covered
        if trusted and folder.manifest.get("complete") == _state(folder):
            terminal.remark(f"{len(covered):,} of {len(covered):,} {plan.unit}s are already done.")
            _show(folder)
        else:
            runner.finish(plan, folder, covered)
            report_on(folder, set(plan.asked))


def report_on(folder: Folder, asked: Collection[str]) -> None:
    """Write the files, print what was `asked` for, and exit 1 if any of it failed or is missing."""
    from dfest_cli.reporting.report import build

    report = build(folder.finished_records(), folder.manifest, asked)
    folder.write(report.files)
    printed = [part if isinstance(part, str) else asdict(part) for part in report.printed]
    folder.update(printed=printed, remarks=report.remarks, complete=None)
    _show(folder)
    statuses = [folder.stored[key]["status"] for key in asked if key in folder.stored]
    unit = report.unit
    if missing := len(asked) - len(statuses):
        terminal.remark(f"{missing:,} {unit}s have not run. Repeat the run's command to finish.")
    if failed := sum(status in FAULTS for status in statuses):
        terminal.remark(f"{failed:,} of {len(asked):,} {unit}s failed; {unit}s.csv says why.")
    if missing or failed:
        sys.exit(1)
    folder.update(complete=_state(folder))


def _state(folder: Folder) -> str:
    """While this is unchanged, a rerun has nothing to do, and need not even read the records."""
    return folder.contents() + code_digest("reporting")


def _show(folder: Folder) -> None:
    for part in folder.manifest["printed"]:
        if isinstance(part, str):
            click.echo(terminal.wrapped(part) + "\n")
        else:
            terminal.show([Table(**part)])
    for remark in folder.manifest["remarks"]:
        terminal.remark(remark)
    terminal.remark(f"The report is {folder.path / 'report.html'}, with CSV tables beside it.")
