"""One HTML page that needs no other file and no network, and its short form for a notebook."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from functools import cache
from hashlib import sha256
from typing import TYPE_CHECKING, NamedTuple

from jinja2 import Environment, PackageLoader

from dfest_cli.reporting.opening import Opening
from dfest_cli.reporting.table import Table

if TYPE_CHECKING:
    from dfest_cli.reporting.drawing import Picture

MOST_ROWS = 500


class Section(NamedTuple):
    """Parts under one heading, which the page's contents list. One that is folded starts closed."""

    heading: str
    parts: Sequence["Table | Picture"]
    is_folded: bool = False


def page(
    title: str,
    opening: Opening,
    parts: Sequence["Table | Picture"],
    versions: Mapping[str, str],
    sections: Sequence[Section] = (),
) -> bytes:
    shown = _worth_showing(parts)
    sections = [each._replace(parts=_worth_showing(each.parts)) for each in sections]
    # The page allows this one script by its hash, so no text of a user's could run.
    script = ""
    if any(isinstance(part, Table) and part.is_searchable for part in shown):
        script = _templates().get_template("sort.js").render()
    html = (
        _templates()
        .get_template("page.html")
        .render(
            title=title,
            opening=opening,
            parts=shown,
            sections=[each for each in sections if each.parts],
            versions=versions,
            most_rows=MOST_ROWS,
            script=script,
            digest=b64encode(sha256(script.encode()).digest()).decode(),
        )
    )
    return html.encode()


def _worth_showing(parts: Sequence["Table | Picture"]) -> list["Table | Picture"]:
    return [
        part for part in parts if (part.rows if isinstance(part, Table) else not part.has_one_bar)
    ]


def view(opening: Opening, tables: Sequence[Table]) -> str:
    return _templates().get_template("view.html").render(opening=opening, tables=tables)


@cache
def _templates() -> Environment:
    loader = PackageLoader("dfest_cli.reporting")
    environment = Environment(loader=loader, autoescape=True, trim_blocks=True)
    environment.filters["base64"] = lambda content: b64encode(content).decode()
    return environment
