"""The nearest flip seen for each number of changed features."""

import numpy as np

from dfest_cli.core.arrays import Floats, Indices, Mask, batches, lengths
from dfest_cli.search.box import Box
from dfest_cli.search.steps import Steps

SIZES_LISTED = 5  # with no limit on changes, this many sizes from the fewest that flip


class Frontier:
    """Asks about offsets inside a box, and keeps the best of all that flip."""

    def __init__(self, box: Box, max_radius: float, max_changes: int | None) -> None:
        self.box = box
        self.n_features = len(box.lower)
        self.max_radius = max_radius
        self._max_changes = max_changes
        self._best: dict[int, Floats] = {}
        self._distances = np.full(self.n_features + 1, np.inf)

    def ask(self, offsets: Floats) -> Steps[Mask]:
        """Whether each of (..., d) offsets flips, once projected into the box."""
        rows = offsets.reshape(-1, self.n_features)
        flipped = np.zeros(len(rows), dtype=bool)
        for batch in batches(*rows.shape):
            allowed = self.box.project(rows[batch])
            flipped[batch] = yield allowed
            self.offer(allowed[flipped[batch]])
        return flipped.reshape(offsets.shape[:-1])

    def offer(self, flips: Floats) -> None:
        sizes, distances = changes(flips), lengths(flips)
        better = ((distances < self._distances[sizes]) & (sizes > 0)).nonzero()[0]
        for flip in better[np.argsort(-distances[better])]:
            if distances[flip] <= self.max_radius:
                self._best[int(sizes[flip])] = flips[flip].copy()  # not a view of the batch
                self._distances[sizes[flip]] = distances[flip]

    @property
    def found(self) -> bool:
        return bool(self._best)

    @property
    def fewest_changes(self) -> int:
        return min(self._best, default=1)

    @property
    def most_changes(self) -> int:
        """The largest size that `simplest` lists."""
        return min(self._max_changes or self.fewest_changes + SIZES_LISTED - 1, self.n_features)

    def bars(self) -> Floats:
        """By number of changes, the distance that a new flip must beat to be worth reporting."""
        bars = np.minimum.accumulate(np.minimum(self._distances, self.max_radius))
        bars[self.most_changes + 1 :] = bars[-1]
        return bars

    def nearest(self) -> Floats:
        return self._best[int(self._distances.argmin())]

    def simplest(self) -> Floats:
        """The best of each size up to the limit, where it beats every smaller one."""
        nearer = self._distances[1:] < np.minimum.accumulate(self._distances)[:-1]
        sizes = nearer[: self.most_changes].nonzero()[0] + 1
        return np.array([self._best[size] for size in sizes.tolist()]).reshape(-1, self.n_features)

    def members(self) -> Floats:
        """The simplest flips, then the sparsest if they lack it, and last the nearest."""
        simplest, nearest = self.simplest(), self.nearest()
        listed = list(simplest) or [self._best[self.fewest_changes]]
        return np.array(listed if (listed[-1] == nearest).all() else [*listed, nearest])


def changes(offsets: Floats) -> Indices:
    """How many features each offset moves."""
    counts: Indices = np.add.reduce(offsets != 0, axis=-1, dtype=np.intp)
    return counts
