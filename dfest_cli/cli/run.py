"""`dfest run`."""

from pathlib import Path
from typing import Any

import click

from dfest_cli.cli import options
from dfest_cli.errors import UserError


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
    from dfest_cli.settings.source import fold
    from dfest_cli.settings.yaml_file import read_yaml

    if "data" in map(fold, read_yaml(config)[0]):
        raise UserError(f"{config} names a table to explain. Run: dfest explain {config}")
    run_benchmark(load_config(config), config, **how)
