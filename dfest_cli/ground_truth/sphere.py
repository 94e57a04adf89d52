"""The off-centre ball that the paper's conclusion proposes."""

from typing import Annotated

import numpy as np
from pydantic import Field

from dfest_cli.config.values import Real
from dfest_cli.core.arrays import Clusters, Floats, lengths
from dfest_cli.core.clusters import by_alignment, directions
from dfest_cli.core.truth import NearestFirst
from dfest_cli.ground_truth.analytic import NEAREST, Analytic, Unevenness, unit_vector


def build(
    n_features: int,
    rng: np.random.Generator,
    *,
    radius: Annotated[Real, Field(gt=NEAREST, le=100, description="of the ball")] = 1.0,
    unevenness: Unevenness = 0.0,
) -> "Sphere":
    """A ball in which the point lies off-centre; leaving it flips."""
    return Sphere(unit_vector(n_features, rng), radius).uneven(unevenness, rng)


class Sphere(Analytic):
    def __init__(self, outward: Floats, radius: float) -> None:
        super().__init__(len(outward))
        self.outward = outward
        self.radius = radius
        self.off_centre = radius - NEAREST

    def reach(self, offsets: Floats) -> Floats:
        return (lengths(offsets + self.off_centre * self.outward) - self.off_centre) / NEAREST

    def distances(self, clusters: Clusters) -> Floats:
        return self._within_radius(self._exit(directions(clusters) @ self.outward))

    def nearest_flip(self) -> Floats:
        return NEAREST * self.outward

    def nearest_first(self) -> NearestFirst:
        for alignment, cluster in by_alignment(self.outward):
            yield float(self._exit(np.array(alignment))), cluster

    def _exit(self, alignment: Floats) -> Floats:
        head_start = self.off_centre * alignment
        distance: Floats = np.sqrt(head_start**2 + self.radius**2 - self.off_centre**2) - head_start
        return distance
