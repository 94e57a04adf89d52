"""`dfest sweep`."""

from pathlib import Path
from typing import Any

import click

from dfest_cli.cli import options

_SETTINGS = ("dims", "model", "seeds", "explainers", "top_k")
_SETTINGS_OF_EXPLAINERS = ("precursors", "astar_budget", "max_queries")


@click.command()
@click.argument("config", type=options.FILE, required=False)
@click.option("--dims", metavar="RANGE", help="Numbers of features.  [default: 2..128]")
@click.option("--model", metavar="NAMES", help="Families, with commas.  [default: paper]")
@click.option("--seeds", metavar="N|RANGE", help="How many seeds, or which.  [default: 10]")
@click.option(
    "--explainers", metavar="NAMES", help="With commas.  [default: Figure 4's, and dfest]"
)
@click.option("--top-k", metavar="N", help="Clusters to find.  [default: 8]")
@click.option("--precursors", metavar="RANGE", help="For the explainers that take it.")
@click.option("--astar-budget", metavar="RANGE", help="For the explainers that take it.")
@click.option("--max-queries", metavar="RANGE", help="The query budget of every explainer.")
@options.out
@options.jobs
@options.scheduler
@options.fresh
@options.dry_run
def sweep(config: Path | None, **given: Any) -> None:
    """Run a benchmark from flags; with none, the paper's Figure 4.

    A RANGE is a number, a list (2,8,32), a..b (doubling) or a..b:step. Flags override CONFIG.
    """
    from dfest_cli.cli.benchmark import run_benchmark
    from dfest_cli.experiment.config import load_config

    settings = {name: given.pop(name) for name in (*_SETTINGS, *_SETTINGS_OF_EXPLAINERS)}
    flags = {name: value for name, value in settings.items() if value is not None}
    if config is None:
        flags.setdefault("dims", "2..128")
    run_benchmark(load_config(config, flags), config, **given)
