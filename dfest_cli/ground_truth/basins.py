"""Several of the paper's models at once."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from dfest_cli.config.values import Real, Whole
from dfest_cli.core.arrays import Floats, lengths
from dfest_cli.core.clusters import cluster_of, uniform_clusters
from dfest_cli.ground_truth.analytic import NEAREST, AnyOf, Unevenness
from dfest_cli.ground_truth.paper import Paper, odd_multipliers


def build(
    n_features: int,
    rng: np.random.Generator,
    *,
    basins: Annotated[Whole, Field(ge=1, le=64, description="how many")] = 8,
    real_weights: Annotated[bool, Field(description="uniform multipliers, so no ties")] = False,
    steepness: Annotated[
        Real, Field(ge=0, le=1, description="basins are up to this share steeper than the paper's")
    ] = 0.0,
    unevenness: Unevenness = 0.0,
) -> "Basins":
    """Several `paper` models with close floors, which defeats a single descent."""
    parts = []
    for best in uniform_clusters(basins, n_features, rng):
        uniform = rng.uniform(1 / (2 * n_features), 1, n_features)
        part = Paper(best, uniform if real_weights else odd_multipliers(n_features, rng))
        # The floors lie within two of the paper model's cheapest steps, so the top k spans basins.
        part.floor = NEAREST + rng.uniform() * 6 / (2 * n_features - 1)
        part.step_costs *= 1 + steepness * rng.uniform()
        parts.append(part)
    return Basins(parts).uneven(unevenness, rng)


class Basins(AnyOf):
    parts: Sequence[Paper]

    def reach(self, offsets: Floats) -> Floats:
        clusters = cluster_of(offsets)  # once, not once a basin
        boundary: Floats = np.min([part.boundary(clusters) for part in self.parts], axis=0)
        return lengths(offsets) / boundary
