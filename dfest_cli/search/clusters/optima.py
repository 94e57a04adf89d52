"""The local optima found so far, and restarts that aim away from them.

Each optimum gets a first-order sketch of its basin: how far the boundary lies along one dense ray
that contains it, and how much farther for each of its features that a ray lacks. A ray that flips
nearer than every sketch predicts leads somewhere new, so one query tests a restart.
"""

import numpy as np

from dfest_cli.core.arrays import Clusters, Floats
from dfest_cli.core.clusters import directions, sizes
from dfest_cli.core.steps import Steps, together
from dfest_cli.search.clusters.moves import Moves
from dfest_cli.search.clusters.tuning import (
    AIMING_ROUNDS,
    EARLY_SHARE,
    NOISE_WEIGHTS,
    SAME_BASIN,
    SKETCH_TOLERANCE,
)
from dfest_cli.search.clusters.uniform import random_signs
from dfest_cli.search.rays import Rays, measure, probe_at


class Optima:
    def __init__(self, n_features: int, max_radius: float, rng: np.random.Generator) -> None:
        self.clusters = np.empty((0, n_features), dtype=np.int8)
        self._max_radius = max_radius
        self._rng = rng
        # A dense cluster c is predicted at min over optima of (level - slope . c).
        self._levels: Floats = np.empty(0)
        self._slopes: Floats = np.empty((0, n_features))
        self._unsketched: list[tuple[Clusters, float]] = []

    def __len__(self) -> int:
        return len(self.clusters)

    def record(self, ends: Rays) -> bool:
        """Note where descents ended. Returns whether any of them is a new optimum."""
        before = len(self)
        for group in np.argsort(ends.high, kind="stable"):
            cluster = ends.clusters[group]
            if not (directions(self.clusters) @ directions(cluster) > SAME_BASIN).any():
                self.clusters = np.concatenate([self.clusters, cluster[None]])
                self._unsketched.append((cluster, float(ends.high[group])))
        return len(self) > before

    def aimed_restarts(self, count: int) -> Steps[Rays]:
        """Of `count` aimed rays, those that flip too early, the farthest from any optimum first."""
        sketches = yield from together(*(self._sketch(*each) for each in self._unsketched))
        self._unsketched = []
        for level, slopes in sketches:
            self._levels = np.append(self._levels, level)
            self._slopes = np.concatenate([self._slopes, slopes[None]])
        starts = self._aimed(count)
        starts = starts[starts.any(axis=1)]
        predicted = (self._levels - starts @ self._slopes.T).min(axis=1)
        rays = Rays.flipping_at(starts, np.minimum(EARLY_SHARE * predicted, self._max_radius))
        rays = rays[(yield from probe_at(rays.clusters, rays.high))]
        return rays[np.argsort(-rays.high, kind="stable")]

    def _sketch(self, cluster: Clusters, distance: float) -> Steps[tuple[float, Floats]]:
        members = np.flatnonzero(cluster)
        drops = Moves(np.zeros_like(members), members, np.zeros_like(cluster[members]))
        dense = np.where(cluster == 0, random_signs(cluster.shape, self._rng), cluster)
        clusters = np.concatenate([dense[None], drops.applied_to(cluster[None])])
        flips = sizes(clusters) > 0
        flips[flips] = yield from probe_at(clusters[flips], self._max_radius)
        rays = Rays.flipping_at(clusters[flips], self._max_radius)
        rays.low[:] = distance
        yield from measure(rays, SKETCH_TOLERANCE)
        distances = np.full(len(clusters), self._max_radius)
        distances[flips] = np.sqrt(rays.low * rays.high)
        costs = np.maximum(distances[1:] - distance, 0)
        slopes = np.zeros(len(cluster))
        slopes[members] = costs * cluster[members]
        return float(distances[0] + costs.sum()), slopes

    def _aimed(self, count: int) -> Clusters:
        """Dense clusters, from nearly random to as far from all the optima as may be.

        Each round pushes harder against the optima that are still nearest.
        """
        slopes = self._slopes / (np.linalg.norm(self._slopes, axis=1, keepdims=True) + 1e-300)
        n_optima, n_features = slopes.shape
        noise = self._rng.uniform(-1, 1, (count, n_features))
        noise *= np.geomspace(*NOISE_WEIGHTS, count)[:, None] / np.sqrt(n_features / n_optima)
        push = np.ones((count, n_optima))
        for _ in range(AIMING_ROUNDS if n_optima > 1 else 0):
            predicted = self._levels - np.sign(noise - push @ slopes) @ self._slopes.T
            predicted = np.clip(predicted, 1e-300, self._max_radius)
            push *= np.clip(predicted.mean(axis=1, keepdims=True) / predicted, 0.7, 1.3) ** 3
            push /= push.mean(axis=1, keepdims=True)
        return np.asarray(np.sign(noise - push @ slopes), dtype=np.int8)
