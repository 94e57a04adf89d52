"""Tables as LaTeX. Each float stands alone, so that it can be pasted into a paper."""

from collections.abc import Iterable, Iterator

from dfest_cli.reporting.table import Table

MOST_ROWS, HEAD_ROWS = 36, 2  # that fit on a page under a caption; that the heading and rules take
FLOATS_A_FLUSH = 8  # LaTeX stops when too many floats are waiting for a page.
WIDE = 60  # letters, past which a table is set small
TOO_WIDE, PART_WIDTH = 135, 95  # letters, past which scaling would leave it unreadable; of a part
LONG_CELL = 45  # letters, past which a column of text is folded
_HEADER = r"""% Needs \usepackage{booktabs}. With graphicx too, a wide float is scaled to fit.
% Names in other scripts than Latin need XeLaTeX or LuaLaTeX."""
_ESCAPES = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    "χ": r"$\chi$",
    "²": "$^2$",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    **{character: f"\\{character}" for character in "&%$#_{}"},
}


def document(floats: Iterable[str]) -> str:
    parts = [_HEADER]
    for number, each in enumerate(floats):
        if number and not number % FLOATS_A_FLUSH:
            parts.append(r"\clearpage")
        parts.append(each)
    return "\n\n".join(parts) + "\n"


def table_floats(tables: Iterable[Table]) -> Iterator[str]:
    """A very wide table is set in parts, one below the other. A long one takes several floats."""
    for table in tables:
        parts = table.within(PART_WIDTH) if len(table.within(TOO_WIDE)) > 1 else [table]
        cells = [part.marked(escaped, r"\textbf{%s}") for part in parts]
        is_small = sum(table.widths()) > WIDE
        n_rows = max(1, MOST_ROWS // len(parts) - HEAD_ROWS)
        for start in range(0, len(table.rows), n_rows):
            caption = f"{table.title} (continued)." if start else f"{table.title}. {table.note}"
            bodies = [
                _tabular(part, own[start : start + n_rows], is_small)
                for part, own in zip(parts, cells, strict=True)
            ]
            yield fitted_float("table", caption, *bodies)


def fitted_float(kind: str, caption: str, *bodies: list[str]) -> str:
    """Each body is scaled down if it is wider than the text. A table's caption stands above it."""
    content = [r"\providecommand{\resizebox}[3]{#3}"]
    for body in bodies:
        content.append(
            r"\par\smallskip\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
        )
        content += [*body, "}"]
    content.insert(0 if kind == "table" else len(content), rf"\caption{{{escaped(caption)}}}")
    return "\n".join([rf"\begin{{{kind}}}[htbp]", r"\centering", *content, rf"\end{{{kind}}}"])


def escaped(text: str) -> str:
    printable = "".join(each if each.isprintable() else " " for each in text)
    return "".join(_ESCAPES.get(each, each) for each in " ".join(printable.split()))


def _tabular(table: Table, cells: list[list[str]], is_small: bool) -> list[str]:
    def line(row: Iterable[str]) -> str:
        return " & ".join(row) + r" \\"

    widths = table.widths()
    columns = [
        "r" if is_numeric else "l" if width <= LONG_CELL else "p{20em}"
        for is_numeric, width in zip(table.numeric_columns(), widths, strict=True)
    ]
    small = [r"\footnotesize\setlength{\tabcolsep}{3pt}%"] if is_small else []
    return [
        *small,
        rf"\begin{{tabular}}{{{''.join(columns)}}}",
        r"\toprule",
        line(map(escaped, table.header)),
        r"\midrule",
        *map(line, cells),
        r"\bottomrule",
        r"\end{tabular}%",
    ]
