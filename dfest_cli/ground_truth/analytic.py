"""What the families with closed-form truth share."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from heapq import merge
from operator import itemgetter
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from dfest_cli.config.values import Real
from dfest_cli.core import Explanation
from dfest_cli.core.arrays import Clusters, Floats, Mask, lengths
from dfest_cli.core.truth import GroundTruth, NearestFirst

NEAREST = 0.3  # the paper's distance for the best cluster
Unevenness = Annotated[
    Real, Field(ge=0, le=1, description="the log-odds are up to e to this power too large or small")
]


class Analytic(GroundTruth):
    def __init__(self, n_features: int) -> None:
        super().__init__(n_features, max_radius=8.0 * n_features)
        self.scores = self._scores
        self._unevenness = 0.0
        self._tilt = np.zeros(n_features)

    def uneven(self, unevenness: float, rng: np.random.Generator) -> Self:
        """Multiplies the log-odds by a smooth factor above 0, which changes no label.

        An even score ranks the clusters exactly by distance, which no real model's does.
        """
        if unevenness:
            self._unevenness = unevenness
            self._tilt = rng.normal(size=self.n_features) / NEAREST
        return self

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
        return self._probability(offsets, self.reach(offsets))

    def _flips_with_scores(self, offsets: Floats) -> Floats:
        """One pass gives both."""
        reach = self.reach(offsets)
        return np.column_stack([reach >= 1, self._probability(offsets, reach)])

    def _probability(self, offsets: Floats, reach: Floats) -> Floats:
        log_odds = 4 * (reach - 1)
        if self._unevenness:
            log_odds *= np.exp(self._unevenness * np.tanh(offsets @ self._tilt))
        return np.asarray((1 + np.tanh(log_odds / 2)) / 2)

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


def unit_vector(n_features: int, rng: np.random.Generator) -> Floats:
    vector = rng.normal(size=n_features)
    return vector / lengths(vector)
