"""One flip of a row, in the user's own units."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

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
    """

    changes: tuple[Change, ...]
    distance: float
    label: Any
    synergy: float | None
    origin: Any = field(repr=False)

    @property
    def instability(self) -> float:
        return 1 / self.distance

    @property
    def cells(self) -> dict[int, Any]:
        """The new value of each cell that it sets, by the position of its column."""
        return {column: value for change in self.changes for column, value in change.cells}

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

    def __str__(self) -> str:
        *others, last = map(str, self.changes)
        return f"{', '.join(others)} and {last}" if others else last
