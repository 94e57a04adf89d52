"""`dfest explain`."""

from pathlib import Path
from typing import Any

import click

from dfest_cli.cli import options
from dfest_cli.cli.settings_command import SettingsCommand


@click.command(cls=SettingsCommand)
@click.argument("config", type=options.FILE, required=False)
@options.running
@click.option("--trust", metavar="TYPE", multiple=True, help="Let a .skops file hold this type.")
def explain(config: Path | None, trust: tuple[str, ...], **given: Any) -> None:
    """Find the changes that most easily flip your own model's decisions.

    Give --model and --data, or a YAML CONFIG with the same names and with constraints by feature
    (`dfest init --explain` writes one). Flags override it. Repeat the command to resume.

    A joblib file or an MLflow folder runs code when it is loaded, as does file.py: use only
    those that you trust.
    """
    from dfest_cli.cli.running import carry_out
    from dfest_cli.runs.rows.plan import Rows

    how = {name: given.pop(name) for name in options.RUNNING}
    flags = {name: value for name, value in given.items() if value is not None}
    carry_out(Rows(config, flags, trust), **how)
