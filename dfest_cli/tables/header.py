"""The separator and the header of delimited text."""

import csv
from collections import Counter
from typing import Any

from dfest_cli.config.layout import Layout
from dfest_cli.config.values import looks_like_number
from dfest_cli.errors import UserError

HEAD_LINES = 60
_SEPARATORS = "\t;,|"  # in a tie: beside a tab or a semicolon, a comma is a decimal mark


def separator(head: list[str]) -> str:
    """The one that splits the most lines, the header among them, into as many cells."""

    def merit(candidate: str) -> tuple[int, int]:
        widths = [len(record) for record in _records(head, candidate)]
        usual = max((width for width in widths if width > 1), key=widths.count, default=0)
        return widths.count(usual) * bool(usual), -_SEPARATORS.index(candidate)

    best = max(_SEPARATORS, key=merit)
    return best if merit(best)[0] else ","


def find(head: list[str], sep: str, layout: Layout, place: str) -> tuple[int, list[Any]]:
    """The first line of data, and the names.

    A title fills a cell or two; the header is the first line that is about as full as any.
    """
    records = [[cell.strip() for cell in record] for record in _records(head, sep)]
    filled = [sum(map(bool, record)) for record in records]
    if not any(filled):
        raise UserError(f"{place} is empty. Export it again.")
    if layout.no_header:
        if layout.header_line:
            raise UserError("Give either --no-header or --header-line.")
        return 1, list(range(max(map(len, records))))
    enough = max(min(2, max(filled)), max(filled) - 1)  # a saved index has no name
    line = layout.header_line or next(n for n, count in enumerate(filled, 1) if count >= enough)
    names = records[line - 1]
    if not layout.header_line and _is_data(names, [each for each in records[line:] if any(each)]):
        raise UserError(
            f"{place} seems to have no header: line {line} looks like the rows below it. Add "
            f"--no-header; or if those are the names, --header-line {line}."
        )
    return line + 1, names


def repeats(names: list[Any]) -> dict[int, str]:
    """By position, the name that pandas gives a column whose heading came before: `grade.1`."""
    taken = set(names)
    counts: Counter[Any] = Counter()
    renamed = {}
    for at, name in enumerate(names):
        if counts[name] and name != "":
            while f"{name}.{counts[name]}" in taken:
                counts[name] += 1
            renamed[at] = f"{name}.{counts[name]}"
            taken.add(renamed[at])
        counts[name] += 1
    return renamed


def _records(lines: list[str], sep: str) -> list[list[str]]:
    # Under the wrong separator, a line of a wide table is one very long cell.
    usual_limit = csv.field_size_limit(1 + sum(map(len, lines)))
    try:
        return list(csv.reader(lines, delimiter=sep, skipinitialspace=True))
    finally:
        csv.field_size_limit(usual_limit)


def _is_data(names: list[str], rows: list[list[str]]) -> bool:
    def is_number(cell: str) -> bool:
        return looks_like_number(cell.replace(",", "."))

    given = [name for name in names if name]
    if given == [str(n) for n in range(len(given))]:  # as pandas names the columns of an array
        return False
    columns = [[row[at] for row in rows if at < len(row) and row[at]] for at in range(len(names))]
    pairs = [(name, column) for name, column in zip(names, columns, strict=True) if name and column]
    numeric = [name for name, column in pairs if 2 * sum(map(is_number, column)) > len(column)]
    if numeric:
        return all(is_number(name) or name in ("?", "NA", "NaN") for name in numeric)
    return 2 * sum(name in column for name, column in pairs) > len(pairs)
