"""Conjunctions of thresholds: no feature flips anything alone."""

from itertools import combinations, product
from typing import Annotated

import numpy as np
from pydantic import Field

from dfest_cli.config.values import Real, Whole
from dfest_cli.core import CannotRun
from dfest_cli.core.arrays import Clusters, Floats
from dfest_cli.core.clusters import sizes
from dfest_cli.core.truth import NearestFirst
from dfest_cli.ground_truth.analytic import NEAREST, Analytic, AnyOf, Unevenness

Size = Annotated[Whole, Field(ge=1, le=16)]


def build(
    n_features: int,
    rng: np.random.Generator,
    *,
    rules: Annotated[Whole, Field(ge=1, le=64, description="how many")] = 8,
    min_size: Annotated[Size, Field(description="fewest features in a rule")] = 2,
    max_size: Annotated[Size, Field(description="most features in a rule")] = 5,
    spread: Annotated[
        Real, Field(ge=0, le=10, description="rules lie up to this share beyond the nearest")
    ] = 0.1,
    unevenness: Unevenness = 0.0,
) -> AnyOf:
    """Several rules, each needing a few features to pass thresholds together."""
    max_size = min(max_size, n_features)
    if min_size > max_size:
        raise CannotRun(f"min_size is {min_size}, above max_size or the number of features")
    parts = []
    for size in rng.integers(min_size, max_size + 1, rules):
        thresholds = np.zeros(n_features)
        shares = rng.uniform(0.7, 1, size)
        distance = NEAREST * (1 + spread * rng.uniform())
        signed = rng.choice([-1, 1], size) * shares / shares.max() * distance / np.sqrt(size)
        thresholds[rng.choice(n_features, size, replace=False)] = signed
        parts.append(Conjunction(thresholds))
    return AnyOf(parts).uneven(unevenness, rng)


class Conjunction(Analytic):
    """Holds where every feature with a non-zero threshold has moved past it."""

    def __init__(self, thresholds: Floats) -> None:
        super().__init__(len(thresholds))
        self.cluster = np.sign(thresholds).astype(np.int8)
        self._corner = thresholds
        self.features = np.flatnonzero(thresholds)
        self.thresholds = thresholds[self.features]
        self.hardest = float(np.abs(thresholds).max())

    def reach(self, offsets: Floats) -> Floats:
        least: Floats = (offsets[:, self.features] / self.thresholds).min(axis=1)
        return least

    def distances(self, clusters: Clusters) -> Floats:
        holds = (clusters[:, self.features] == self.cluster[self.features]).all(axis=1)
        return self._within_radius(np.where(holds, self.hardest * np.sqrt(sizes(clusters)), np.inf))

    def nearest_flip(self) -> Floats:
        return self._corner

    def nearest_first(self) -> NearestFirst:
        others = np.flatnonzero(self.cluster == 0).tolist()
        for extra in range(len(others) + 1):
            distance = self.hardest * (len(self.features) + extra) ** 0.5
            for features in combinations(others, extra):
                for signs in product((-1, 1), repeat=extra):
                    cluster = self.cluster.copy()
                    cluster[list(features)] = signs
                    yield distance, cluster
