"""The paper's synthetic model (Equation 2)."""

from heapq import heappop, heappush

import numpy as np

from dfest_cli.core.arrays import Clusters, Floats, lengths
from dfest_cli.core.clusters import cluster_of, directions, uniform_clusters
from dfest_cli.core.truth import NearestFirst
from dfest_cli.ground_truth.analytic import NEAREST, Analytic, Unevenness

INCREMENT = 10


def build(n_features: int, rng: np.random.Generator, *, unevenness: Unevenness = 0.0) -> "Paper":
    """The paper's model: one best cluster, and each step away from it costs a fixed distance."""
    best = uniform_clusters(1, n_features, rng)[0]
    return Paper(best, odd_multipliers(n_features, rng)).uneven(unevenness, rng)


def odd_multipliers(n_features: int, rng: np.random.Generator) -> Floats:
    return rng.permutation(np.arange(1.0, 2 * n_features, 2))


class Paper(Analytic):
    def __init__(self, best: Clusters, multipliers: Floats, floor: float = NEAREST) -> None:
        super().__init__(len(best))
        self.best = best
        self.floor = floor
        self.step_costs = NEAREST * INCREMENT * multipliers / multipliers.max()

    def reach(self, offsets: Floats) -> Floats:
        return lengths(offsets) / self.boundary(cluster_of(offsets))

    def boundary(self, clusters: Clusters) -> Floats:
        radii: Floats = self.floor + np.abs(clusters - self.best) @ self.step_costs
        return radii

    def distances(self, clusters: Clusters) -> Floats:
        return self._within_radius(self.boundary(clusters))

    def nearest_flip(self) -> Floats:
        return self.floor * directions(self.best)

    def nearest_first(self) -> NearestFirst:
        """List the sets of one-feature changes to `best` by total cost.

        With the changes sorted by cost, each set has two successors: add the next change, or
        put it in place of the last.
        """
        changes = sorted(
            (cost * abs(value - now), feature, value)
            for feature, (now, cost) in enumerate(
                zip(self.best.tolist(), self.step_costs.tolist(), strict=True)
            )
            for value in (-1, 0, 1)
            if value != now
        )
        heap: list[tuple[float, tuple[int, ...]]] = [(self.floor, ())]
        while heap:
            distance, chosen = heappop(heap)
            values = {changes[i][1]: changes[i][2] for i in chosen}
            following = chosen[-1] + 1 if chosen else 0
            kept = [chosen[:-1]] if chosen else []
            if len(values) == len(chosen):  # else it changes one feature twice
                cluster = self.best.copy()
                cluster[list(values)] = list(values.values())
                yield distance, cluster
                kept.append(chosen)
            for start in kept if following < len(changes) else []:
                successor = (*start, following)
                heappush(heap, (self.floor + sum(changes[i][0] for i in successor), successor))
