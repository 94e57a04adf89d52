"""What `run` and `sweep` share."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from dfest_cli.cli import terminal
from dfest_cli.cli.running import carry_out
from dfest_cli.runs.benchmark.config import load_config
from dfest_cli.runs.benchmark.plan import Benchmark


def run_benchmark(path: Path | None, flags: Mapping[str, str], dry_run: bool, **how: Any) -> None:
    plan = Benchmark(load_config(path, flags), path)
    if not dry_run:
        carry_out(plan, **how)
        return
    lines = []
    for trial in plan.trials.values():
        instance, options = trial.instance, trial.explainer.options
        settings = [f"{name}={value}" for name, value in options.items() if value is not None]
        place = f"{instance.family.name} dims={instance.dims} seed={instance.seed}"
        if trial.track is not True:
            settings.append(f"scores={trial.track}".lower())
        lines.append(terminal.printable(" ".join([place, trial.explainer.name, *settings])))
    click.echo("\n".join(lines))
    terminal.remark(f"{len(lines):,} trials.")
