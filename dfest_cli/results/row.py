"""The result for one row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from dfest_cli.results import text
from dfest_cli.results.flip import Flip
from dfest_cli.stages.facts import Facts


@dataclass(eq=False, repr=False, kw_only=True)
class RowResult(Facts):
    """A row's flips, and the `Facts` that were learnt with them.

    Attributes:
        row: its position among the rows given, or in the table's file.
        origin: its cells: a Series or an array, or for a stored result a dict.
        held: the reason for each feature that was kept fixed.
    """

    row: int
    origin: Any
    id: Any = None
    held: Mapping[Any, str] = field(default_factory=dict)
    nearest: Flip | None = None
    simplest: Sequence[Flip] = ()
    interactions: Sequence[Flip] = ()

    @property
    def flips(self) -> list[Flip]:
        """All of them, the nearest first."""
        return [self.nearest, *self.simplest, *self.interactions] if self.nearest else []

    @property
    def name(self) -> str:
        if self.id is None or str(self.id) == str(self.row):
            return f"Row {self.row}"
        return f"Row {self.row} ({self.id})"

    @property
    def headline(self) -> str:
        """The flip with the fewest changes, or why there is none."""
        flip = self.simplest[0] if self.simplest else self.nearest
        return text.sentence(self, flip) if flip else f"{self.status}: {self.reason}"

    def title(self) -> str:
        return text.title(self)

    def sections(self) -> dict[str, list[str]]:
        return text.sections(self)

    def __repr__(self) -> str:
        return text.as_text(self)

    def _repr_html_(self) -> str:
        return text.as_html(self)
