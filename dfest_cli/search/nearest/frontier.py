"""The nearest flip seen for each number of changed features."""

import numpy as np

from dfest_cli.core import Space
from dfest_cli.core.arrays import BATCH_CELLS, Floats, Mask, batches
from dfest_cli.core.flips import SIZES_LISTED, simplest_of
from dfest_cli.core.steps import Asking
from dfest_cli.search.nearest.tuning import JUST_INSIDE, SPARSE_REACH

# A row on a threshold has ever nearer flips, whose costs would vanish before they end.
NEGLIGIBLE = 1e-12


class Frontier:
    """Asks about offsets of a space, and keeps the best of the flips that it is offered."""

    def __init__(self, space: Space, max_radius: float, max_changes: int | None) -> None:
        self.space = space
        self.n_features = len(space.lower)
        self.max_radius = max_radius
        self._max_changes = max_changes
        self._best: dict[int, Floats] = {}
        self._distances = np.full(self.n_features + 1, np.inf)

    def emptied(self) -> "Frontier":
        return Frontier(self.space, self.max_radius, self._max_changes)

    def margins(self, offsets: Floats) -> Asking[Floats]:
        """Of each of (..., d) offsets, once projected into the space."""
        rows = offsets.reshape(-1, self.n_features)
        margins = np.zeros(len(rows))
        for batch in batches(*rows.shape, 4 * BATCH_CELLS):
            margins[batch] = yield self.space.project(rows[batch])
        return margins.reshape(offsets.shape[:-1])

    def ask(self, offsets: Floats) -> Asking[Mask]:
        return (yield from self.margins(offsets)) > 0

    def best(self, most_changes: int | None) -> Floats | None:
        """The nearest flip with at most so many changes."""
        size = int(self._distances[: (most_changes or self.n_features) + 1].argmin())
        return self._best.get(size)

    def offer(self, flips: Floats) -> None:
        if not len(flips):
            return
        sizes, distances = Space.changes(flips), self.space.distance(flips)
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

    @property
    def most_listed(self) -> int:
        """How many flips `simplest` may list."""
        return self._max_changes or SIZES_LISTED

    @property
    def largest_useful_size(self) -> int:
        """With more changes a flip would not be listed, or could be no simpler than the nearest."""
        return min(self.most_changes, int(self._distances.argmin()) - 1)

    def distance_to_beat(self, most_changes: int | None = None) -> float:
        """With no flip of so few changes, one within which there may well be one."""
        space = self.space
        distance = float(self._distances[: (most_changes or self.n_features) + 1].min())
        if distance < np.inf:
            return max(distance, NEGLIGIBLE * space.unit)
        room = np.maximum(space.upper, -space.lower)
        one_move = np.minimum(room, space.spans).max()
        if self.found:
            one_move = max(one_move, min(room.max(), SPARSE_REACH * self._distances.min()))
        one_move = max(one_move, space.least_moves.max() / JUST_INSIDE**2)
        with_all = one_move * space.cost.of_equal_moves(most_changes or space.n_moving)
        return float(min(self.max_radius, with_all))

    def nearest(self) -> Floats:
        return self._best[int(self._distances.argmin())]

    def flips(self) -> Floats:
        return np.array(list(self._best.values())).reshape(-1, self.n_features)

    def members(self) -> Floats:
        """The simplest flips, then the sparsest if they lack it, and last the nearest."""
        flips, nearest = self.flips(), self.nearest()
        simplest = flips[simplest_of(flips, self.space.distance(flips), self._max_changes)]
        listed = list(simplest) or [self._best[self.fewest_changes]]
        return np.array(listed if (listed[-1] == nearest).all() else [*listed, nearest])
