"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from dfest_cli import limits

Command = TypeVar("Command", bound=Callable[..., Any])

FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)


def refuse_nan(context: click.Context, option: click.Parameter | None, value: Any) -> Any:
    """NaN lies in every one of click's ranges."""
    if value != value:
        raise click.BadParameter("nan is not a number.", context, option)
    return value


_RUNNING = [
    click.option("--out", type=FOLDER, help="Results folder.  [default: results/<name>]"),
    click.option(
        "--jobs", type=click.IntRange(1, limits.JOBS), default=1, metavar="N", help="Processes."
    ),
    click.option(
        "--timeout",
        type=click.FloatRange(0, limits.TIMEOUT, min_open=True),
        callback=refuse_nan,
        metavar="SECONDS",
        help="The most for one row or trial, after which it has failed.",
    ),
    click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster."),
    click.option("--fresh", is_flag=True, help="Do stored work again, as for new timings."),
]
RUNNING = ("out", "jobs", "timeout", "scheduler", "fresh")
dry_run = click.option("--dry-run", is_flag=True, help="List the trials and stop.")


def running(command: Command) -> Command:
    """The options that say where and how a run is carried out."""
    for option in reversed(_RUNNING):
        command = option(command)
    return command


def joined(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> str | None:
    """All that a repeated option was given, as one list with commas."""
    return ", ".join(texts) or None


def listed(flag: str, metavar: str, help_text: str) -> Callable[[Command], Command]:
    """An option that takes a list with commas, and adds to it when repeated."""
    return click.option(flag, metavar=metavar, help=help_text, multiple=True, callback=joined)
