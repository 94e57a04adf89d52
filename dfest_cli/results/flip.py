"""One flip of a row, in the user's own units."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dfest_cli.cells import display_name, listed, number
from dfest_cli.core.arrays import Clusters
from dfest_cli.features.change import Change


@dataclass(frozen=True, eq=False)
class Flip:
    """A point at which the model gave `label`.

    Attributes:
        changes: every difference from the row, the largest first.
        label: a class, or the value that a regressor reached.
        synergy: the share of the flip's effect on the score that its changes do not have alone.
            It is None where it was not measured, as for a model that gives only labels.
        origin: the row itself.
        following: the derived columns that its changes take along. They are not among `changes`.
        unusual: why no real row is like it. It is empty for a usual flip, and None if that was not
            judged, as without data.
        ranges: for an option, by each number that it changes, the `(low, high)` over which the
            flip holds while its other changes stay.
        open_ended: those of the numbers whose range goes on to the end of the data's.
        ranges_from: "trees" if the ranges were read from those, and else "sampled".
    """

    changes: tuple[Change, ...]
    distance: float
    label: Any
    synergy: float | None
    origin: Any = field(repr=False)
    following: tuple[Change, ...] = ()
    unusual: str | None = None
    ranges: Mapping[Any, tuple[Any, Any]] = field(default_factory=dict)
    open_ended: tuple[Any, ...] = ()
    ranges_from: str | None = None

    @property
    def instability(self) -> float:
        return 1 / self.distance

    @property
    def cells(self) -> dict[int, Any]:
        """The new value of each cell that it sets, by the position of its column."""
        changes = (*self.changes, *self.following)
        return {column: value for change in changes for column, value in change.cells}

    @property
    def point(self) -> Any:
        """The whole row with the changes made, as a Series or an array like the one given."""
        point = self.origin.copy()
        by_position = getattr(point, "iloc", point)
        for column, value in self.cells.items():
            by_position[column] = value
        return point

    @property
    def cluster(self) -> Clusters:
        """-1, 0 or 1 for each column. A change of category is 0."""
        cluster = np.zeros(len(self.origin), dtype=np.int8)
        for change in self.changes:
            cluster[change.column] = change.sign
        return cluster

    @property
    def ways(self) -> list[str]:
        """Its changes without their sizes, such as "income up", in alphabetical order."""
        return sorted(change.way for change in self.changes)

    @property
    def combination(self) -> str:
        return ", ".join(self.ways)

    @property
    def words(self) -> str:
        """Its changes, and what follows them."""
        return f"{listed(map(str, self.changes))} {self.what_follows}".strip()

    @property
    def what_follows(self) -> str:
        return f"(following: {listed(map(str, self.following))})" if self.following else ""

    @property
    def warning(self) -> str:
        return f"[unusual: {self.unusual}]" if self.unusual else ""

    @property
    def ranges_in_words(self) -> str:
        """As in "income at least 137; amount 10 to 20"."""
        parts = []
        for change in self.changes:
            if change.feature in self.ranges:
                low, high = map(number, self.ranges[change.feature])
                words = f"exactly {low}" if low == high else f"{low} to {high}"
                if change.feature in self.open_ended and low != high:
                    words = f"at least {low}" if change.sign > 0 else f"at most {high}"
                parts.append(f"{display_name(change.feature)} {words}")
        return "; ".join(parts)

    def __str__(self) -> str:
        return f"{self.words} {self.warning}".strip()
