"""A table ready to show, and its text formats. Users' text stays text in each of them."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

MOST_TIED = 3  # Of a tie, at most so many are named.
_NUMERIC = re.compile(r"[-+<\d\[∞][\d.,e±+\-%> \[\]]*")
GAP = 2  # between two columns in the terminal
FOLDED = 28  # There, a column of text may be folded to this width.


@dataclass(frozen=True)
class Table:
    """Cells are plain text; a column of numbers aligns right."""

    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""
    bold: Sequence[Sequence[int]] = ()  # the row and column of each such cell
    is_searchable: bool = False  # and sortable, on a page
    n_keys: int = 0  # the leading columns that say what a line is about

    def shortened(self, count: int) -> "Table":
        if len(self.rows) <= count:
            return self
        note = f"{self.note} These are the first {count} of {len(self.rows):,} lines."
        return replace(self, rows=self.rows[:count], note=note.strip())

    def marked(self, escape: Callable[[str], str], bold: str) -> list[list[str]]:
        """The cells in a format's own terms. `bold` has a `%s` for the text."""
        cells = [list(map(escape, row)) for row in self.rows]
        for row, column in self.bold:
            cells[row][column] = bold % cells[row][column]
        return cells

    def widths(self) -> list[int]:
        return [max(map(len, column)) for column in zip(self.header, *self.rows, strict=True)]

    def within(self, width: int, gap: int = GAP) -> list["Table"]:
        """Itself, or if it is too wide, its columns in several tables that all have the keys."""
        needs = [gap + min(each, FOLDED) for each in self.widths()]
        keys = list(range(self.n_keys))
        parts = [keys.copy()]
        for column in range(self.n_keys, len(needs)):
            is_full = sum(needs[each] for each in [*parts[-1], column]) > width + gap
            if is_full and len(parts[-1]) > self.n_keys:
                parts.append(keys.copy())
            parts[-1].append(column)
        tables = [self._with_columns(part) for part in parts]
        untitled = [tables[0], *(replace(each, title="") for each in tables[1:])]
        return [*(replace(each, note="") for each in untitled[:-1]), untitled[-1]]

    def without_last_if_constant(self) -> "Table":
        """A last column that has one value throughout moves into the note."""
        values = {row[-1] for row in self.rows}
        if len(values) > 1 or len(self.header) <= self.n_keys + 1:
            return self
        note = f"{self.header[-1]} is {values.pop()} throughout. {self.note}"
        return replace(self._with_columns(list(range(len(self.header) - 1))), note=note)

    def _with_columns(self, columns: list[int]) -> "Table":
        return replace(
            self,
            header=[self.header[each] for each in columns],
            rows=[[row[each] for each in columns] for row in self.rows],
            bold=[(row, columns.index(column)) for row, column in self.bold if column in columns],
        )

    def numeric_columns(self) -> list[bool]:
        columns = zip(*self.rows, strict=True) if self.rows else [()] * len(self.header)
        return [all(_NUMERIC.fullmatch(cell) for cell in column if cell) for column in columns]


def percent(share: float) -> str:
    return f"{share:.1%}" if share == share else ""


def from_to(before: float, after: float) -> str:
    return f"from {percent(before)} to {percent(after)}"


def points(change: float) -> str:
    """The difference of two shares, in percentage points."""
    return f"{100 * change:+.1f}" if change == change else ""


def what_is_cut(ranked: Sequence[object], count: int) -> str:
    """For a list that ends after `count`. `ranked` has the figure that each entry is ranked by."""
    if len(ranked) <= count:
        return ""
    n_tied = list(ranked[count:]).count(ranked[count - 1])
    tie = f", and {n_tied:,} more tie with the last" if n_tied else ""
    return f"These are the first {count:,} of {len(ranked):,}{tie}."


def to_markdown(tables: Iterable[Table]) -> str:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    blocks = []
    for table in tables:
        rule = ["---:" if numeric else "---" for numeric in table.numeric_columns()]
        lines = map(line, [map(_markdown, table.header), rule, *table.marked(_markdown, "**%s**")])
        blocks += [f"### {_markdown(table.title)}", "\n".join(lines), _markdown(table.note)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _markdown(text: str) -> str:
    text = re.sub(r"([\\`*\[\]|~$#!]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", " ".join(text.split()))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
