"""A model whose nearest clusters are known, which a benchmark judges explainers on."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dfest_cli import limits
from dfest_cli.core.arrays import Clusters, Floats, Indices, Mask
from dfest_cli.core.brute_force import BruteForce
from dfest_cli.core.budget import CannotRun
from dfest_cli.core.clusters import all_clusters, directions
from dfest_cli.core.explanation import Explanation
from dfest_cli.core.goal import StatedGoal
from dfest_cli.core.oracle import Oracle, Track
from dfest_cli.core.predictor import Predictor
from dfest_cli.core.real_rows import RealRows
from dfest_cli.core.space import offsets_only

TIE = 1e-9  # Distances that agree to this share are tied.
BACKGROUND_ROWS = 100
NearestFirst = Iterator[tuple[float, Clusters]]


@dataclass(frozen=True, eq=False)
class Truth:
    """The `k` nearest clusters in order, followed by all that tie with the last of them.

    Attributes:
        measure: gives the true distance of any clusters.
        optimum: the distance of the nearest flip of all, where that is proved.
        oracle: one whose queries count against no explainer.
        nudge: the length of the small changes that a durable flip survives.
        real_rows: on a table, rows that no explainer has seen.
    """

    clusters: Clusters
    distances: Floats
    k: int
    measure: Callable[[Clusters], Floats]
    optimum: float | None = None
    oracle: Oracle | None = None
    nudge: float = 0.0
    real_rows: RealRows | None = None

    @cached_property
    def tiers(self) -> Indices:
        """A number for each cluster, shared by those that tie."""
        steps = np.diff(self.distances, prepend=self.distances[:1])
        return np.cumsum(steps > TIE * self.distances)


class GroundTruth(ABC):
    """A model around the origin.

    A subclass defines `flips`. Its truth then comes from trying every ray, which works up to 12
    features; override `distances` and `nearest_first` to go further. Define `scores` to offer
    explainers the probability of a flip, and `nearest` if the nearest flip of all is known.
    """

    scores: Callable[[Floats], Floats] | None = None

    def __init__(self, n_features: int, max_radius: float) -> None:
        self.n_features = n_features
        self.max_radius = max_radius

    @abstractmethod
    def flips(self, offsets: Floats) -> Mask:
        """For (n, d) offsets, whether each one changes the label."""

    def background(self, rng: np.random.Generator) -> Floats:
        """Typical rows. An offset of 1 is six standard deviations."""
        return rng.normal(scale=1 / 6, size=(BACKGROUND_ROWS, self.n_features))

    def nearest(self) -> Explanation | None:
        """The nearest flip of all. It is proved unless the search for it was `stopped`."""
        return None

    def distances(self, clusters: Clusters) -> Floats:
        """Where each cluster's ray first flips; infinite if not within `max_radius`."""
        return BruteForce(self.flips, self.max_radius).distances(directions(clusters))

    def nearest_first(self) -> NearestFirst:
        """(distance, cluster) for every cluster that flips, nearest first."""
        if self.n_features > limits.BRUTE_FORCE_FEATURES:
            raise CannotRun(
                f"truth by brute force stops at {limits.BRUTE_FORCE_FEATURES} features; "
                "past that a family must define distances and nearest_first"
            )
        clusters = all_clusters(self.n_features)
        brute_force = BruteForce(self.flips, self.max_radius)
        for distance, position in brute_force.nearest_first(directions(clusters)):
            yield distance, clusters[position]

    def truth(self, top_k: int) -> Truth:
        distances: list[float] = []
        clusters: dict[bytes, Clusters] = {}
        for distance, cluster in self.nearest_first():
            is_past_the_ties = len(distances) >= top_k and distance > distances[-1] * (1 + TIE)
            if is_past_the_ties or distance > self.max_radius:
                break
            if cluster.any() and cluster.tobytes() not in clusters:
                clusters[cluster.tobytes()] = cluster
                distances.append(distance)
        ranked = np.array(list(clusters.values()), dtype=np.int8).reshape(-1, self.n_features)
        return Truth(ranked, np.array(distances), min(top_k, len(ranked)), self.distances)

    def oracle(self, track: Track = True, max_queries: int | None = None) -> Oracle:
        """A new oracle. A family gives a point's label and score as one answer, in one query."""
        model = Predictor(self.flips, self._flips_with_scores if self.scores else None)
        return Oracle(model, offsets_only(self.n_features), StatedGoal(), max_queries, track)

    def _flips_with_scores(self, offsets: Floats) -> Floats:
        flipped = self.flips(offsets)
        return np.column_stack([flipped, self.scores(offsets) if self.scores else flipped])
