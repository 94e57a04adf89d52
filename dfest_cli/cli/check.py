"""`dfest check`."""

import sys
from pathlib import Path

import click

from dfest_cli.cli import options
from dfest_cli.errors import UserError

_AMOUNT = click.FloatRange(0, 1e9)


@click.command(context_settings={"show_default": True})
@click.argument("results", type=options.FOLDER, metavar="DIR")
@click.option("--baseline", type=options.FOLDER, required=True, help="The run to compare with.")
@click.option("--loss-tolerance", type=_AMOUNT, default=0.01, help="Allowed rise in mean loss.")
@click.option("--precision-tolerance", type=_AMOUNT, default=0.05, help="Allowed fall in it.")
@click.option("--query-tolerance", type=_AMOUNT, default=0.1, help="Allowed rise, as a share.")
def check(
    results: Path,
    baseline: Path,
    loss_tolerance: float,
    precision_tolerance: float,
    query_tolerance: float,
) -> None:
    """Fail if a run is worse than a baseline.

    Exits 1 for a loss, precision or query count that is worse beyond tolerance and noise, and for
    a failed or missing trial. Timing only advises.
    """
    from dfest_cli.cli import terminal
    from dfest_cli.reporting.gate import Tolerances, judge
    from dfest_cli.storage.folder import Folder

    run, base = Folder.open(results), Folder.open(baseline)
    for folder in (run, base):
        if folder.manifest["kind"] != "benchmark":
            raise UserError(f"{folder.path} holds no benchmark. Give a folder from run or sweep.")
    new, old = run.finished_records(), base.finished_records()
    if len(old) < len(base.manifest["planned"]):
        raise UserError(f"The baseline in {baseline} is unfinished. Repeat its command.")
    verdict = judge(new, old, Tolerances(loss_tolerance, precision_tolerance, query_tolerance))
    if verdict.table.rows:
        terminal.show([verdict.table], most_rows=None)
    faults = [f"{verdict.failures:,} findings above"] * bool(verdict.failures)
    if unfinished := len(run.manifest["planned"]) - len(new):
        faults.append(f"{unfinished:,} planned trials are missing")
    if not verdict.pairs:
        faults.append("no trial pairs with one of the baseline")
    if faults:
        click.echo(f"FAIL: {'; '.join(faults)}.")
        sys.exit(1)
    click.echo(f"PASS: {verdict.pairs:,} paired trials are no worse than the baseline.")
