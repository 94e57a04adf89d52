"""The nearest flip seen for each set of features."""

import numpy as np

from dfest_cli.core import Space
from dfest_cli.core.arrays import Floats, Indices

SPARE_ROUTES = 2  # So many more than are wanted are kept, as some may yet fall behind or fail.
Features = frozenset[int]  # These are their columns in a point.


def features_of(space: Space, offset: Floats) -> Features:
    return frozenset(space.free[offset != 0].tolist())


def distinct(space: Space, flips: Floats, count: int) -> Indices:
    """The places of up to so many flips, of which none has all the features of another.

    The fewest changes come first, and then the nearest.
    """
    chosen: dict[Features, int] = {}
    for place in np.lexsort((space.distance(flips), space.changes(flips))).tolist():
        features = features_of(space, flips[place])
        if not any(other <= features for other in chosen):
            chosen[features] = place
        if len(chosen) == count:
            break
    return np.array(list(chosen.values()), dtype=np.intp)


class Routes:
    """It outlives a search, which may stop at any call."""

    def __init__(self, space: Space, max_radius: float) -> None:
        self._space = space
        self._max_radius = max_radius
        self._nearest: dict[Features, tuple[float, Floats]] = {}

    def offer(self, flips: Floats) -> None:
        for flip, distance in zip(flips, self._space.distance(flips).tolist(), strict=True):
            features = features_of(self._space, flip)
            to_beat = self._nearest[features][0] if features in self._nearest else np.inf
            if features and distance < to_beat and distance <= self._max_radius:
                self._nearest[features] = distance, flip.copy()

    def best(self, count: int) -> Floats:
        """(n, d), as `distinct` chooses them."""
        flips = [flip for _, flip in self._nearest.values()]
        offsets = np.reshape(flips, (len(flips), len(self._space.free)))
        return offsets[distinct(self._space, offsets, count)]

    def covers(self, features: Features) -> bool:
        """Whether some of these features flip the row without the others."""
        return any(known < features for known in self._nearest)

    @property
    def lone_features(self) -> list[int]:
        return [column for known in self._nearest if len(known) == 1 for column in known]
