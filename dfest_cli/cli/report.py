"""`dfest report`."""

from pathlib import Path

import click

from dfest_cli.cli import options


@click.command()
@click.argument("results", type=options.FOLDER, metavar="DIR")
def report(results: Path) -> None:
    """Rebuild a run's tables, figures and page from its records."""
    from dfest_cli.cli.running import report_on
    from dfest_cli.runs.storage.folder import Folder, locked

    Folder.open(results)  # the lock would make a folder of a mistyped name
    with locked(results):
        folder = Folder.open(results)
        report_on(folder, set(folder.manifest.planned))
