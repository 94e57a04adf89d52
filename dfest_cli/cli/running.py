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
from dfest_cli.runs.plan import Plan
from dfest_cli.runs.runner import Runner
from dfest_cli.runs.storage.folder import Folder, locked
from dfest_cli.runs.storage.provenance import code_digest
from dfest_cli.runs.workers import Workers
from dfest_cli.statuses import FAULTS


def carry_out(plan: Plan[Any], out: Path | None, fresh: bool, **for_workers: Any) -> None:
    def progress(total: int, done: int, unit: str) -> Any:
        if fresh:
            # By now the earlier records no longer count, so --fresh would only lose new ones.
            click.get_current_context().meta["resume"] = "repeat the command without --fresh"
        return terminal.progress(total, done, unit)

    out = out or Path("results", plan.name)
    if plan.read_only and out.resolve().is_relative_to(plan.read_only.resolve()):
        remedy = "Choose another folder with --out."
        raise UserError(f"{out} would be written into the baseline. {remedy}")

    with locked(out), Workers(remark=terminal.remark, **for_workers) as workers:
        runner = Runner.claim(plan, out, workers)
        if not fresh and _has_nothing_to_do(runner):
            count = len(runner.covered)
            terminal.remark(f"{count:,} of {count:,} {plan.unit}s are already done.")
            _show(runner.folder)
        else:
            runner.finish(fresh, progress)
            report_on(runner.folder, set(plan.asked))


def report_on(folder: Folder[Any], asked: Collection[str]) -> None:
    """Writes the files, prints what was `asked` for, and exits 1 if any failed or is missing."""
    from dfest_cli.reporting.report import build

    manifest = folder.manifest
    report = build(folder.records(), manifest)
    manifest.printed = [part if isinstance(part, str) else asdict(part) for part in report.printed]
    manifest.remarks = report.remarks
    manifest.complete = None
    folder.write(report.files)
    _show(folder)

    unit = report.unit
    statuses = [folder.stored[key].status for key in asked if key in folder.stored]
    n_missing = len(asked) - len(statuses)
    n_failed = sum(status in FAULTS for status in statuses)
    if n_missing:
        terminal.remark(f"{n_missing:,} {unit}s have not run. Repeat the run's command to finish.")
    if n_failed:
        terminal.remark(f"{n_failed:,} of {len(asked):,} {unit}s failed; {unit}s.csv says why.")
    if n_missing or n_failed:
        sys.exit(1)
    manifest.complete = _state(folder)
    folder.save()


def _has_nothing_to_do(runner: Runner[Any]) -> bool:
    """Then a rerun need not even read the records."""
    manifest = runner.folder.manifest
    if runner.plan.needs_review or manifest.planned != runner.covered:
        return False
    return manifest.complete == _state(runner.folder)


def _state(folder: Folder[Any]) -> str:
    return folder.contents() + code_digest("reporting")


def _show(folder: Folder[Any]) -> None:
    for part in folder.manifest.printed:
        if folder.manifest.kind == "benchmark":
            terminal.show_on_a_page(part if isinstance(part, str) else Table(**part))
        elif isinstance(part, str):
            click.echo(terminal.wrapped(part) + "\n")
        else:
            terminal.show([Table(**part)])
    for remark in folder.manifest.remarks:
        terminal.remark(remark)
    terminal.remark(f"The report is {folder.path / 'report.html'}, with CSV tables beside it.")
