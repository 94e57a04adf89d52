"""What `run`, `sweep` and `report` share: run what a folder lacks, then report on it."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

import click

from dfest_cli.cli import terminal
from dfest_cli.cli.resume import conclude, finish
from dfest_cli.experiment.config import Config
from dfest_cli.experiment.plan import Trial, plan
from dfest_cli.reporting.table import Table
from dfest_cli.storage.folder import JOURNAL, Folder, locked
from dfest_cli.storage.journal import Record
from dfest_cli.storage.provenance import code_digest, digest

KIND = "benchmark"
FAULTS = ["failed"]
OUTPUTS = ["trials.csv", "loss.csv", "timing.csv", "comparisons.csv"]
OUTPUTS += ["tables.md", "tables.tex", "report.html"]


def run_benchmark(
    config: Config,
    path: Path | None,
    *,
    out: Path | None,
    jobs: int,
    scheduler: str | None,
    fresh: bool,
    dry_run: bool,
) -> None:
    trials = plan(config)
    if dry_run:
        _list(trials)
        return
    name = path.stem if path else "sweep"
    out = out or Path("results", name)
    keys = [trial.key for trial in trials]

    def work(waiting: list[int]) -> Iterator[Record]:
        from dfest_cli.experiment.runner import run_trials

        return run_trials([trials[position] for position in waiting], jobs, scheduler)

    with locked(out):
        folder = Folder.claim(out, KIND, path or "sweep", keys, OUTPUTS)
        if not fresh and folder.manifest.get("complete") == _state(folder, keys):
            terminal.remark(f"{len(keys):,} of {len(keys):,} trials are already done.")
            _show(folder)
        else:
            folder.manifest["name"] = name
            report_on(folder, finish(folder, keys, work, unit="trial", faults=FAULTS, fresh=fresh))


def report_on(folder: Folder, records: Sequence[Record]) -> None:
    """Write the files, print the tables, and exit 1 on a failure."""
    from dfest_cli.reporting.benchmark_report import build

    planned = folder.manifest["planned"]
    files, tables = build(folder.manifest["name"], records, len(planned))
    folder.write(files)
    folder.update(complete=None, printed=[asdict(table) for table in tables])
    _show(folder)
    conclude(folder, records, "trial", FAULTS)
    folder.update(complete=_state(folder, planned))


def _state(folder: Folder, keys: list[str]) -> str:
    """While this is unchanged, a rerun has nothing to do, and need not even read the records."""
    names = [JOURNAL, *folder.manifest["files"]]
    sizes = [path.stat().st_size for name in names if (path := folder.path / name).exists()]
    return digest([keys, folder.manifest["planned"] == keys, sizes, code_digest("reporting")])


def _show(folder: Folder) -> None:
    terminal.show(Table(**table) for table in folder.manifest["printed"])
    terminal.remark(f"The report is {folder.path / 'report.html'}, with CSV tables beside it.")


def _list(trials: Sequence[Trial]) -> None:
    lines = []
    for trial in trials:
        instance, options = trial.instance, trial.explainer.options
        settings = [f"{name}={value}" for name, value in options.items() if value is not None]
        place = f"{instance.family.name} dims={instance.dims} seed={instance.seed}"
        lines.append(terminal.printable(" ".join([place, trial.explainer.name, *settings])))
    click.echo("\n".join(lines))
    terminal.remark(f"{len(trials):,} trials.")
