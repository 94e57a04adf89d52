"""What every explainer returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from dfest_cli.core.arrays import Clusters, Floats
from dfest_cli.core.clusters import by_alignment, cluster_of, directions, first_occurrences
from dfest_cli.core.cost import EUCLIDEAN, Cost
from dfest_cli.core.flips import UNRANKED, FlipPool

# A search ends by itself, for lack of queries or time, or because it has tried the whole space.
Stopped = Literal["done", "budget", "time", "space"]
TIE_BREAK = 1e-9  # The weight of later clusters in an importance, beside that of the first.
_NO_FLIPS = FlipPool.of(np.empty((0, 0)), EUCLIDEAN)


@dataclass(frozen=True, eq=False)
class Explanation:
    """A pool of flips, and a ranking of clusters that comes from those or from weights.

    Attributes:
        clusters: (k, d), distinct, and the best first.
        weights: (d,), if the method gave any.
        settings: values that the method chose for itself.
        lower_bound: no flip is nearer than this.
        claimed: all that `from_flips` was given. A benchmark ranks them in its own distance.
    """

    clusters: Clusters
    pool: FlipPool = _NO_FLIPS
    weights: Floats | None = None
    settings: Mapping[str, float] = field(default_factory=dict)
    lower_bound: float = 0.0
    stopped: Stopped = "done"
    claimed: Floats | None = None

    @classmethod
    def empty(cls, n_coordinates: int) -> Self:
        return cls.from_flips(np.empty((0, n_coordinates)))

    @classmethod
    def from_flips(cls, offsets: ArrayLike, cost: Cost = EUCLIDEAN) -> Self:
        """Ranks (n, d) flipping offsets by distance, and keeps the nearest of each cluster."""
        flips = np.asarray(offsets, dtype=float)
        if not flips.size:
            flips = flips.reshape(0, flips.shape[1] if flips.ndim == 2 else 0)
            return cls(flips.astype(np.int8), FlipPool.of(flips, cost))
        if flips.ndim != 2 or not np.isfinite(flips).all():
            raise ValueError(f"from_flips takes finite offsets of shape (n, d), not {flips.shape}")
        pool = FlipPool.of(flips, cost)
        clusters = cluster_of(pool.offsets)
        distinct = first_occurrences(clusters)
        ranked = replace(pool[distinct], ranks=np.arange(len(distinct)))
        return cls(clusters[distinct], ranked, claimed=flips)

    @classmethod
    def from_weights(cls, weights: ArrayLike) -> Self:
        """Ranks clusters by `w . c / |c|`. A positive weight says that a rise leads to a flip."""
        vector = np.asarray(weights, dtype=float)
        if vector.ndim != 1 or not np.isfinite(vector).all():
            raise ValueError(f"from_weights takes finite weights of shape (d,), not {vector.shape}")
        return cls(_best_aligned(vector, 1), weights=vector)

    @classmethod
    def from_search(cls, interactions: Floats, others: Floats, cost: Cost) -> Self:
        """From a flip on the ray of each ranked cluster, in their order, and any other flips."""
        ranks = np.concatenate([np.arange(len(interactions)), np.full(len(others), UNRANKED)])
        pool = FlipPool.of(np.concatenate([interactions, others]), cost, ranks=ranks)
        return cls(np.sign(interactions).astype(np.int8), pool)

    @property
    def offsets(self) -> Floats:
        """All of its flips, (n, d), nearest first."""
        return self.pool.offsets

    @property
    def distance(self) -> float | None:
        """That of its nearest flip, if it has any."""
        return float(self.pool.distances[0]) if len(self.pool) else None

    @property
    def distances(self) -> Floats:
        """That of each cluster that came with a flip."""
        return self.pool.interactions().distances

    def joined_by(self, flips: Floats, cost: Cost) -> Self:
        """With further flips in its pool, which rank no cluster."""
        return replace(self, pool=self.pool + FlipPool.of(flips, cost), claimed=None)

    def top(self, k: int) -> Self:
        """The best `k` clusters. Weights rank every cluster, so for them the list may grow."""
        if self.weights is not None:
            return replace(self, clusters=_best_aligned(self.weights, k))
        pool = self.pool[self.pool.ranks < k]
        return replace(self, clusters=self.clusters[:k], pool=pool, claimed=None)

    def noting(self, **settings: float) -> Self:
        return replace(self, settings={**self.settings, **settings})

    def importance(self) -> Floats:
        """A signed importance for each feature: the weights, or else the best flip or cluster.

        Later clusters only break the ties that the first one leaves.
        """
        if self.weights is not None:
            return self.weights
        if not len(self.clusters):
            return np.zeros(self.clusters.shape[1])
        ranked = self.pool.interactions().offsets
        if not len(ranked):
            ranked = directions(self.clusters)
        fading = 1 / np.arange(1, len(ranked) + 1)
        return np.asarray(ranked[0] + TIE_BREAK * fading @ ranked)


def _best_aligned(weights: Floats, k: int) -> Clusters:
    best = []
    if weights.any():
        best = [cluster for _, cluster in islice(by_alignment(weights), k)]
    return np.array(best, dtype=np.int8).reshape(-1, len(weights))
