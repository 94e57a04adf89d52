"""What a flip does to one feature of a row, in the user's own units."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

from dfest_cli.cells import USUAL_DIGITS, display_name, number

Cells = Sequence[tuple[int, Any]]  # The position of a column, and the value that it gets.
LARGEST_SHORTENED = 1e5  # Above this, six digits would change the whole part of a number.


class Change(NamedTuple):
    """A number that rises or falls. `column` is its position in the row."""

    feature: Any
    before: Any
    after: Any
    column: int

    def __str__(self) -> str:
        before, after = self.ends
        return f"{display_name(self.feature)} {before} -> {after}"

    @property
    def ends(self) -> tuple[str, str]:
        """Both values as text. The new one is in full, since a rounded one might not flip."""
        exact = float(self.before)
        short = float(f"{self.before:.{USUAL_DIGITS}g}")
        move = abs(float(self.after) - exact)
        can_be_short = abs(short - exact) < move / 100 and abs(short) < LARGEST_SHORTENED
        return number(short if can_be_short else self.before), number(self.after)

    @property
    def sign(self) -> int:
        return 1 if self.after > self.before else -1

    @property
    def way(self) -> str:
        """The change without its size, as in "income up"."""
        direction = "up" if self.sign > 0 else "down"
        return f"{display_name(self.feature)} {direction}"

    @property
    def cells(self) -> Cells:
        return [(self.column, self.after)]

    def renumbered(self, positions: Mapping[int, int]) -> "Change":
        """The same change, in a row whose columns have these new positions."""
        return self._replace(column=positions[self.column])


class Swap(Change):
    """A change of category. In a one-hot group it sets several cells."""

    _cells: Cells

    @classmethod
    def of(cls, change: Change, cells: Cells) -> Self:
        swap = cls(*change)
        swap._cells = cells
        return swap

    @property
    def ends(self) -> tuple[str, str]:
        return str(self.before), str(self.after)

    @property
    def sign(self) -> int:
        return 0

    @property
    def way(self) -> str:
        return f"{display_name(self.feature)} to {self.after}"

    @property
    def cells(self) -> Cells:
        return self._cells

    def renumbered(self, positions: Mapping[int, int]) -> "Swap":
        cells = [(positions[column], value) for column, value in self.cells]
        return Swap.of(super().renumbered(positions), cells)
