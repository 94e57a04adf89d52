"""`dfest check`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from dfest_cli.cli import options, terminal
from dfest_cli.errors import UserError, suggest

if TYPE_CHECKING:
    from dfest_cli.runs.storage.folder import Folder


class _Amount(click.FloatRange):
    def convert(self, value: Any, param: click.Parameter | None, ctx: Any) -> Any:
        return options.refuse_nan(ctx, param, super().convert(value, param, ctx))


_AMOUNT = _Amount(0, 1e9)


def _named(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> Any:
    pairs = [text.rpartition("=") for text in texts]
    return {name.strip(): _AMOUNT(amount, option, context) for name, _, amount in pairs}


@click.command()
@click.argument("results", type=options.FOLDER, metavar="DIR")
@click.option("--baseline", type=options.FOLDER, required=True, help="The run to compare with.")
@click.option(
    "--tolerance", metavar="[METRIC=]X", multiple=True, callback=_named, help="Of any measure."
)
@click.option("--loss-tolerance", "ranking_loss", type=_AMOUNT, help="[default: 0.01]")
@click.option("--precision-tolerance", "precision_at_k", type=_AMOUNT, help="[default: 0.05]")
@click.option("--query-tolerance", "queries", type=_AMOUNT, help="As a share.  [default: 0.1]")
def check(results: Path, baseline: Path, tolerance: dict[str, float], **usual: Any) -> None:
    """Fail if a run is worse than a baseline.

    Exits 1 if the mean of any metric, or of the queries, is worse by more than its tolerance, and
    for a failed or missing trial. Timing only advises.

    For runs of explain, exits 1 if a row failed, or if any of these passes its tolerance:
    fragile_share (a rise of 0.02, overall or in a segment), one_category_share (a rise of 0.05,
    for any category) and decisions_changed (0.25). A bare --tolerance X sets the first. It exits 2
    if the runs cannot be compared.
    """
    from dfest_cli.runs.storage.folder import Folder

    run, base = Folder.open(results), Folder.open(baseline)
    flagged = {name: value for name, value in usual.items() if value is not None}
    if run.manifest.kind == "benchmark":
        faults, praise = _check_benchmark(run, base, flagged | tolerance)
    elif flagged:
        raise UserError("For runs of explain, give each tolerance as --tolerance NAME=X.")
    else:
        faults, praise = _check_audit(run, base, tolerance)

    if faults:
        click.echo(terminal.printable(f"FAIL: {'; '.join(faults)}."))
        sys.exit(1)
    click.echo(f"PASS: {praise}.")


def _check_benchmark(
    run: "Folder[Any]", base: "Folder[Any]", given: dict[str, float]
) -> tuple[list[str], str]:
    """Prints what moved. It gives the faults, and what to say if there are none."""
    from dfest_cli.reporting.gate import default_tolerances, judge

    if base.manifest.kind != "benchmark":
        raise UserError(f"{base.path} holds no benchmark. Give a folder from run or sweep.")
    new, old = run.records(), base.records()
    if len(old) < len(base.manifest.planned):
        raise UserError(f"The baseline in {base.path} is unfinished. Repeat its command.")
    defaults = default_tolerances([*old, *new])
    for name in given.keys() - defaults.keys():
        raise UserError(f"--tolerance: there is no metric '{name}'. {suggest(name, defaults)}")

    judgement = judge(new, old, {**defaults, **given})
    terminal.show([each for each in (judgement.settings, judgement.findings) if each.rows], None)
    faults = []
    if judgement.n_failures:
        faults.append(f"{judgement.n_failures:,} findings above")
    if n_missing := len(run.manifest.planned) - len(new):
        faults.append(f"{n_missing:,} planned trials are missing")
    if not judgement.n_pairs:
        faults.append("no trial pairs with one of the baseline")
    return faults, f"{judgement.n_pairs:,} paired trials are no worse than the baseline"


def _check_audit(
    run: "Folder[Any]", base: "Folder[Any]", given: dict[str, float]
) -> tuple[list[str], str]:
    """As `_check_benchmark`, for two runs of explain."""
    from dfest_cli.reporting.audit_gate import Judgement, tolerances_of
    from dfest_cli.reporting.comparison_tables import judged
    from dfest_cli.runs.rows.baseline import FinishedRun

    tolerances = tolerances_of({name or "fragile_share": each for name, each in given.items()})
    new, old = FinishedRun.of(run), FinishedRun.of(base)
    if why := new.why_incomparable(old):
        remedy = f"Explain the new model with --baseline {base.path}"
        raise UserError(f"The runs cannot be compared: {why}. {remedy}.")

    is_regression, has_target = run.manifest.is_regression, old.selection.has_target
    judgement = Judgement(new.findings, old.findings, is_regression, has_target, tolerances)
    terminal.show(judged(judgement), None)
    for remark in judgement.left_out():
        click.echo(terminal.printable(remark))
    judgement.require_a_verdict()
    return judgement.faults, f"{len(new.results):,} rows are no worse than in the baseline"
