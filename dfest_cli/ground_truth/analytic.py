"""What the families with closed-form truth share."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from heapq import merge
from operator import itemgetter

import numpy as np

from dfest_cli.core import Explanation
from dfest_cli.core.arrays import Clusters, Floats, Mask, lengths
from dfest_cli.core.truth import GroundTruth, NearestFirst

NEAREST = 0.3  # the paper's distance for the best cluster


class Analytic(GroundTruth):
    def __init__(self, n_features: int) -> None:
        super().__init__(n_features, max_radius=8.0 * n_features)
        self.scores = self._scores

    @abstractmethod
    def reach(self, offsets: Floats) -> Floats:
        """How far each offset has come toward a flip: 0 at the origin and 1 on the boundary."""

    def flips(self, offsets: Floats) -> Mask:
        return self.reach(offsets) >= 1

    @abstractmethod
    def nearest_flip(self) -> Floats:
        """The nearest point of the boundary."""

    def nearest(self) -> Explanation:
        flip = self.nearest_flip()
        return replace(
            Explanation.from_flips([flip * (1 + 1e-12)]), lower_bound=float(lengths(flip))
        )

    def _scores(self, offsets: Floats) -> Floats:
        return _probability(self.reach(offsets))

    def _flips_with_scores(self, offsets: Floats) -> Floats:
        """One pass gives both."""
        reach = self.reach(offsets)
        return np.column_stack([reach >= 1, _probability(reach)])

    def _within_radius(self, distances: Floats) -> Floats:
        return np.where(distances <= self.max_radius, distances, np.inf)


class AnyOf(Analytic):
    """Flips where any of its parts does."""

    def __init__(self, parts: Sequence[Analytic]) -> None:
        super().__init__(parts[0].n_features)
        self.parts = parts

    def reach(self, offsets: Floats) -> Floats:
        return reduce(np.maximum, (part.reach(offsets) for part in self.parts))

    def distances(self, clusters: Clusters) -> Floats:
        return reduce(np.minimum, (part.distances(clusters) for part in self.parts))

    def nearest_flip(self) -> Floats:
        return min((part.nearest_flip() for part in self.parts), key=np.linalg.norm)

    def nearest_first(self) -> NearestFirst:
        yield from merge(*(part.nearest_first() for part in self.parts), key=itemgetter(0))


def _probability(reach: Floats) -> Floats:
    return np.asarray((1 + np.tanh(2 * (reach - 1))) / 2)


def unit_vector(n_features: int, rng: np.random.Generator) -> Floats:
    vector = rng.normal(size=n_features)
    return vector / lengths(vector)
