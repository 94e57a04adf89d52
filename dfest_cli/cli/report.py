"""`dfest report`."""

from pathlib import Path

import click

from dfest_cli.cli import options


@click.command()
@click.argument("results", type=options.FOLDER, metavar="DIR")
def report(results: Path) -> None:
    """Rebuild a run's tables, figures and page from its records."""
    from dfest_cli.cli import benchmark
    from dfest_cli.storage.folder import Folder, locked

    kind = Folder.open(results).manifest["kind"]
    with locked(results):
        folder = Folder.open(results)
        if kind == benchmark.KIND:
            benchmark.report_on(folder, folder.finished_records())
        else:
            from dfest_cli.cli import analysis

            analysis.report_on(folder, folder.finished_records())
