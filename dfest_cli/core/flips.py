"""A pool of flips. The nearest, the simplest and the interactions are selections from it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from dfest_cli.core.arrays import Floats, Indices, Labels, Mask
from dfest_cli.core.cost import Cost
from dfest_cli.core.space import Space

SIZES_LISTED = 5  # With no limit on changes, the simplest flips span this many sizes.
UNRANKED = -1


@dataclass(frozen=True, eq=False)
class FlipPool:
    """Each array has a line for each of n flips.

    Attributes:
        offsets: (n, d).
        ranks: the place of the cluster that a flip stands for, or `UNRANKED`.
        may_be_simplest: false for a flip that was rounded and checked for another purpose.
        points: (n, columns), exactly as the model confirmed them. Until then it has no columns.
        labels: what the model said at those points.
        synergies: NaN where none was measured.
    """

    offsets: Floats
    distances: Floats
    ranks: Indices
    may_be_simplest: Mask
    points: Floats
    labels: Labels
    synergies: Floats

    @classmethod
    def of(cls, offsets: Floats, cost: Cost, **known: Any) -> Self:
        """A pool of (n, d) offsets, nearest first. `known` has any of the other arrays."""
        # The last bit of a sum depends on the order in memory, and equal flips must tie.
        offsets = np.ascontiguousarray(offsets)
        n = len(offsets)
        unknown = {
            "ranks": np.full(n, UNRANKED),
            "may_be_simplest": np.ones(n, dtype=bool),
            "points": np.empty((n, 0)),
            "labels": np.empty(n, dtype=object),
            "synergies": np.full(n, np.nan),
        }
        pool = cls(offsets, cost.distance(offsets), **(unknown | known))
        return pool._by_distance()

    def __len__(self) -> int:
        return len(self.offsets)

    def __getitem__(self, which: Indices | Mask | slice) -> Self:
        return type(self)(**{name: lines[which] for name, lines in vars(self).items()})

    def __add__(self, other: Self) -> Self:
        """The flips of both, nearest first."""
        joined = {
            name: np.concatenate([lines, getattr(other, name)])
            for name, lines in vars(self).items()
        }
        return type(self)(**joined)._by_distance()

    def nearest(self) -> Self:
        """One flip, or none if the pool is empty."""
        return self[:1]

    def simplest(self, max_changes: int | None) -> Self:
        """With the fewest changes first."""
        candidates = self[self.may_be_simplest]
        return candidates[simplest_of(candidates.offsets, candidates.distances, max_changes)]

    def interactions(self) -> Self:
        """The flip on each ranked cluster, in the order of the clusters."""
        ranked = self[self.ranks != UNRANKED]
        return ranked[np.argsort(ranked.ranks)]

    def _by_distance(self) -> Self:
        return self[np.argsort(self.distances, kind="stable")]


def simplest_of(offsets: Floats, distances: Floats, max_changes: int | None) -> Indices:
    """Positions of the nearest flip of each size, where it beats all with fewer changes."""
    if not len(offsets):
        return np.empty(0, dtype=np.intp)
    sizes = Space.changes(offsets)
    order = np.lexsort((distances, sizes))
    nearest_so_far = np.minimum.accumulate(distances[order])
    improving = order[np.diff(nearest_so_far, prepend=np.inf) < 0]
    most_changes = max_changes or sizes.min() + SIZES_LISTED - 1
    return improving[sizes[improving] <= most_changes]
