"""`dfest run`."""

from pathlib import Path
from typing import Any

import click

from dfest_cli.cli import options


@click.command()
@click.argument("config", type=options.FILE)
@options.out
@options.jobs
@options.scheduler
@options.fresh
@options.dry_run
def run(config: Path, **how: Any) -> None:
    """Run the benchmark in a YAML config.

    Repeat the command to resume; only what is new or changed runs. A config that names a plug-in
    runs that code.
    """
    from dfest_cli.cli.benchmark import run_benchmark
    from dfest_cli.experiment.config import load_config

    run_benchmark(load_config(config), config, **how)
