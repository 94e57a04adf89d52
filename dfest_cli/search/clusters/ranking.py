"""The flipping clusters found so far, each measured only as finely as its rank needs."""

import numpy as np

from dfest_cli.core.arrays import Floats, Indices
from dfest_cli.core.steps import Steps
from dfest_cli.search.clusters.moves import keys
from dfest_cli.search.rays import Rays, is_wide, narrow, pivots, probes_for


class Ranking:
    def __init__(self, n_features: int, max_radius: float) -> None:
        self.rays = Rays.flipping_at(np.empty((0, n_features), dtype=np.int8), 0)
        self.keys: list[int] = []
        self.n_features = n_features
        self.max_radius = max_radius

    def add(self, rays: Rays) -> None:
        """Take in flipping rays. Of two brackets for one cluster, the nearer stays."""
        merged = self.rays + rays
        all_keys = self.keys + keys(rays.clusters)
        farthest_first = np.argsort(merged.high, kind="stable")[::-1].tolist()
        kept = {all_keys[position]: position for position in farthest_first}
        self.keys = list(kept)
        self.rays = merged[np.array(list(kept.values()), dtype=np.intp)]

    def kth_distance(self, k: int) -> float:
        """The radius to beat for a place in the top k."""
        if len(self.rays) < k:
            return self.max_radius
        return float(np.partition(self.rays.high, k - 1)[k - 1])

    def top(self, k: int) -> Indices:
        return np.argsort(self.rays.high, kind="stable")[:k]

    def settle(self, k: int, tolerance: float) -> Steps[None]:
        """Bisect until the top k is known and measured. A ray drops out once it cannot reach it.

        Of many contenders, a sample is bisected first. One query each at its k-th distance
        then removes most of the others, ties included.
        """
        rays = self.rays
        while len(contenders := self._contenders(self.top(len(rays)), k, tolerance)):
            sample, others = contenders[: 2 * k], contenders[2 * k :]
            while len(sample) > (k if len(others) else 0):
                yield from narrow(rays, sample, self._pivots(sample, k, tolerance))
                sample = self._contenders(sample, k, tolerance)
            radius = self.kth_distance(k) * (1 - tolerance)
            others = others[(rays.low[others] < radius) & (rays.high[others] > radius)]
            if len(others):
                yield from narrow(rays, others, np.full((len(others), 1), radius))

    def _contenders(self, positions: Indices, k: int, tolerance: float) -> Indices:
        high = np.minimum(self.rays.high[positions], self.kth_distance(k))
        return positions[is_wide(self.rays.low[positions], high, tolerance)]

    def _pivots(self, positions: Indices, k: int, tolerance: float) -> Floats:
        low, high = (
            self.rays.low[positions],
            np.minimum(self.rays.high[positions], self.kth_distance(k)),
        )
        radii = pivots(low, high, probes_for(len(positions)))
        if not low.all():
            # A newcomer seldom beats the best, so its first probe goes just inside that.
            best = self.rays.high.min() * (1 - tolerance)
            new = (low == 0) & (high * (1 - 2 * tolerance) > best)
            radii[new] = pivots(np.full(len(radii), best), high, radii.shape[1])[new]
            radii[new, 0] = best
        return radii
