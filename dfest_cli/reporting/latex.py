"""Tables as LaTeX. Each float stands alone, so that it can be pasted into a paper."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from dfest_cli.reporting.table import Table

MOST_ROWS = 32  # that fit on a page under a caption
FLOATS_A_FLUSH = 8  # LaTeX stops when too many floats are waiting for a page.
WIDE = 60  # letters, past which a table is set small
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
    """A table that is longer than a page is continued in further floats."""
    for table in tables:
        cells = table.marked(escaped, r"\textbf{%s}")
        for start in range(0, len(cells), MOST_ROWS):
            shown = replace(table, title=f"{table.title} (continued)", note="") if start else table
            body = _tabular(table, cells[start : start + MOST_ROWS])
            yield fitted_float("table", f"{shown.title}. {shown.note}", body)


def fitted_float(kind: str, caption: str, body: list[str]) -> str:
    caption_line = rf"\caption{{{escaped(caption)}}}"
    box = [
        r"\providecommand{\resizebox}[3]{#3}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        *body,
        "}",
    ]
    content = [caption_line, r"\smallskip", *box] if kind == "table" else [*box, caption_line]
    return "\n".join([rf"\begin{{{kind}}}[htbp]", r"\centering", *content, rf"\end{{{kind}}}"])


def escaped(text: str) -> str:
    printable = "".join(each if each.isprintable() else " " for each in text)
    return "".join(_ESCAPES.get(each, each) for each in " ".join(printable.split()))


def _tabular(table: Table, cells: list[list[str]]) -> list[str]:
    def line(row: Iterable[str]) -> str:
        return " & ".join(row) + r" \\"

    widths = table.widths()
    columns = [
        "r" if is_numeric else "l" if width <= LONG_CELL else "p{20em}"
        for is_numeric, width in zip(table.numeric_columns(), widths, strict=True)
    ]
    small = [r"\footnotesize\setlength{\tabcolsep}{3pt}%"] if sum(widths) > WIDE else []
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
