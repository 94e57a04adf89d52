"""The result for one row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from dfest_cli.cells import display_label
from dfest_cli.core.labels import is_same_class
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
        class_names: by label, what to show in its place. No label itself is changed.
    """

    row: int
    origin: Any
    id: Any = None
    held: Mapping[Any, str] = field(default_factory=dict)
    nearest: Flip | None = None
    simplest: Sequence[Flip] = ()
    interactions: Sequence[Flip] = ()
    options: Sequence[Flip] = ()
    class_names: Mapping[str, str] = field(default_factory=dict)

    @property
    def flips(self) -> list[Flip]:
        """All of them, the nearest first."""
        if self.nearest is None:
            return []
        return [self.nearest, *self.simplest, *self.interactions, *self.options]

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

    def shown(self, label: Any, before: Any = None) -> str:
        """A label as the user wants to read it. A value gets digits to tell it from `before`."""
        for given, name in self.class_names.items():
            if is_same_class(label, given):
                return name
        return display_label(label, before)

    def with_columns(self, names: Mapping[int, Any]) -> "RowResult":
        """With only the cells in these positions, as a dict under these names."""
        cells = list(self.origin)
        origin = {name: cells[column] for column, name in names.items()}
        positions = {column: position for position, column in enumerate(names)}

        def renumbered(flip: Flip) -> Flip:
            changes = tuple(change.renumbered(positions) for change in flip.changes)
            following = tuple(change.renumbered(positions) for change in flip.following)
            return replace(flip, changes=changes, following=following, origin=origin)

        return replace(
            self,
            origin=origin,
            nearest=renumbered(self.nearest) if self.nearest else None,
            simplest=[renumbered(flip) for flip in self.simplest],
            interactions=[renumbered(flip) for flip in self.interactions],
            options=[renumbered(flip) for flip in self.options],
        )

    def title(self) -> str:
        return text.title(self)

    def sections(self) -> dict[str, list[str]]:
        return text.sections(self)

    def __repr__(self) -> str:
        return text.as_text(self)

    def _repr_html_(self) -> str:
        return text.as_html(self)
