"""`dfest merge`."""

from pathlib import Path

import click

from dfest_cli.cli import options
from dfest_cli.errors import UserError


@click.command()
@click.argument("results", type=options.FOLDER, metavar="DIR...", nargs=-1, required=True)
@click.option("--out", type=options.FOLDER, required=True, help="The folder for the joined run.")
def merge(results: tuple[Path, ...], out: Path) -> None:
    """Join benchmark runs into one report. Records that conflict are refused."""
    from dfest_cli.cli.running import report_on
    from dfest_cli.runs.benchmark.merge import joined, store
    from dfest_cli.runs.storage.folder import Folder, locked

    if out.resolve() in map(Path.resolve, results):
        raise UserError(f"--out: {out} is one of the runs to join. Choose another folder.")
    records = joined([Folder.open(path) for path in results])
    with locked(out):
        folder = store(records, out)
        report_on(folder, set(folder.manifest.planned))
