"""Results go to standard output; progress and remarks go to standard error."""

import shutil
import sys
import textwrap
from collections.abc import Iterable
from typing import Any

import click

from dfest_cli.reporting.table import Table

MOST_ROWS = 100
PAGE_WIDTH = 80


def printable(text: str) -> str:
    """Users' text without the control characters that would drive the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else " " for c in text)


def wrapped(text: str) -> str:
    """Indented lines folded to the terminal's width; in a pipe each stays whole."""
    lines = printable(text).splitlines()
    if sys.stdout.isatty():
        width = min(shutil.get_terminal_size().columns, 120)
        lines = [
            textwrap.fill(line, width, subsequent_indent=" " * 6, break_on_hyphens=False)
            for line in lines
        ]
    return "\n".join(lines)


def show_on_a_page(part: Table | str) -> None:
    """Within the terminal's width, and in a pipe or a log within 80 columns."""
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else PAGE_WIDTH
    if isinstance(part, str):
        for line in printable(part).splitlines():
            click.echo(textwrap.fill(line, width, break_on_hyphens=False))
        click.echo()
        return
    # A table that is only a little too wide reads better set close than split in two.
    parts, set_close = part.within(width), part.without_last_if_constant().within(width, gap=1)
    if len(set_close) < len(parts):
        show(set_close, width=width, padding=0)
    else:
        show(parts, width=width)


def remark(text: str) -> None:
    click.echo(printable(text), err=True)


def progress(total: int, done: int, unit: str) -> Any:
    """A bar on a terminal; in a log, a line now and then."""
    from tqdm import tqdm

    live = sys.stderr.isatty()
    pause = 0.1 if live else 10
    options: dict[str, Any] = {"mininterval": pause, "delay": pause * (not live), "miniters": 1}
    return tqdm(total=total, initial=done, unit=unit, leave=not live, **options)


def show(
    tables: Iterable[Table],
    most_rows: int | None = MOST_ROWS,
    width: int | None = None,
    padding: int = 1,
) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table as RichTable

    if width is None and not sys.stdout.isatty():
        width = 10_000  # Piped tables then keep each row on one line.
    console = Console(markup=False, emoji=False, highlight=False, width=width)
    for table in tables:
        grid = RichTable(
            box=box.SIMPLE_HEAD,
            padding=(0, padding),
            pad_edge=False,
            show_edge=False,
            collapse_padding=True,
        )
        for name, numeric in zip(table.header, table.numeric_columns(), strict=True):
            justify: Any = "right" if numeric else "left"
            grid.add_column(printable(name), justify=justify, no_wrap=numeric, overflow="fold")
        for row in table.rows[:most_rows]:
            grid.add_row(*map(printable, row))
        if table.title:
            console.print(printable(table.title), style="bold")
        console.print(grid)
        if hidden := len(table.rows) - grid.row_count:
            console.print(f"... and {hidden:,} more lines in the CSV files")
        console.print(table.note + "\n" if table.note else "", style="dim")
