"""A flat boundary."""

import numpy as np

from dfest_cli.core.arrays import Clusters, Floats
from dfest_cli.core.clusters import by_alignment, directions
from dfest_cli.core.truth import NearestFirst
from dfest_cli.ground_truth.analytic import NEAREST, Analytic, Unevenness, unit_vector


def build(n_features: int, rng: np.random.Generator, *, unevenness: Unevenness = 0.0) -> "Linear":
    """A random hyperplane: home ground for LIME and SHAP."""
    return Linear(unit_vector(n_features, rng)).uneven(unevenness, rng)


class Linear(Analytic):
    def __init__(self, normal: Floats) -> None:
        super().__init__(len(normal))
        self.normal = normal

    def reach(self, offsets: Floats) -> Floats:
        return np.asarray(offsets @ self.normal / NEAREST)

    def distances(self, clusters: Clusters) -> Floats:
        alignment = np.maximum(directions(clusters) @ self.normal, 1e-300)
        return self._within_radius(NEAREST / alignment)

    def nearest_flip(self) -> Floats:
        return NEAREST * self.normal

    def nearest_first(self) -> NearestFirst:
        for alignment, cluster in by_alignment(self.normal):
            if alignment <= 0:
                return
            yield NEAREST / alignment, cluster
