"""A row's interactions: the top clusters of its numbers, among the moves that it may make."""

import numpy as np

from dfest_cli.core import Problem, Space
from dfest_cli.core.arrays import Floats
from dfest_cli.core.steps import Asking
from dfest_cli.search.asking import by_labels, confined, widened
from dfest_cli.search.clusters.search import ClusterSearch
from dfest_cli.search.clusters.uniform import Ways
from dfest_cli.search.nearest.frontier import Frontier

PRECISION = 1e-6  # This is of an interaction's distance. Its values are then rounded.


class Interactions:
    def __init__(self, problem: Problem, rng: np.random.Generator) -> None:
        space = problem.space
        self._problem = problem
        self.top_k = problem.top_k
        # The paper's clusters are a matter of numbers, which are the first coordinates.
        may_fall = np.sign(space.lower[: space.n_numbers]).astype(np.int8)
        may_rise = np.sign(space.upper[: space.n_numbers]).astype(np.int8)
        self._clusters = ClusterSearch(
            max(1, space.n_numbers),
            max(1, problem.top_k),
            problem.max_radius,
            rng,
            ways=Ways(may_fall, may_rise),
            minimal=True,
            precision=PRECISION,
        )

    def search(self, flips: Floats, slopes: Floats | None = None) -> Asking[None]:
        """It starts from the slopes, or else from the directions of the flips."""
        space = self._problem.space
        if not space.n_numbers or not self.top_k:
            return
        if slopes is not None:
            slopes = slopes[: space.n_numbers]
        search = self._clusters.from_hints(flips[:, : space.n_numbers], slopes)
        yield from confined(space, by_labels(search))

    def flips(self, frontier: Frontier) -> Floats:
        """One on the ray of each of the top clusters so far, in their order."""
        space, ranking = self._problem.space, self._clusters.ranking
        flips = widened(space, ranking.rays[ranking.top(self.top_k)].offsets())
        # Clusters are ranked by Euclidean length, which may be less than their distance.
        flips = flips[self._problem.is_within_radius(flips)]
        if len(flips) or not self.top_k or not frontier.found:
            return flips
        # The queries ran out, but a flip of one number is a cluster too.
        simplest = frontier.members()[:1]
        moves_a_number = simplest[:, : space.n_numbers].any(axis=1)
        return np.asarray(simplest[(Space.changes(simplest) == 1) & moves_a_number])
