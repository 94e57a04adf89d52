"""`dfest init`."""

from importlib.resources import files
from pathlib import Path

import click

from dfest_cli.cli import options
from dfest_cli.errors import UserError


@click.command()
@click.argument("path", type=options.FILE, default="dfest.yaml")
@click.option("--explain", is_flag=True, help="Write a config for `dfest explain`.")
def init(path: Path, explain: bool) -> None:
    """Write a commented config to start from."""
    if path.exists():
        raise UserError(f"{path} exists. Give another name, as in `dfest init other.yaml`.")
    template = "explain.yaml" if explain else "benchmark.yaml"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes((files("dfest_cli.cli") / "templates" / template).read_bytes())
    click.echo(f"Wrote {path}. Edit it, then: dfest {'explain' if explain else 'run'} {path}")
