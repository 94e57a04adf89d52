"""A row's usual budget, and how a search shares out what it has left."""

from typing import NamedTuple

from dfest_cli.core.budget import Budget

USUAL_QUERIES = 8000
USUAL_QUERIES_A_FEATURE = 250
USUAL_TOP_K = 8
NEAREST_FIRST = 1500  # So many queries go to the nearest flip, but for the least that is spare.
CLUSTERS_SHARE, SIMPLEST_SHARE = 0.2, 0.16  # These are of the spare queries.
LEAST_SPARE = 0.1  # However small the budget, this much of it is not kept for the nearest flip.
MOST_FOR_CLUSTERS = 0.8  # A long list of clusters still leaves the rest of the spare queries.


def usual_budget(n_features: int, top_k: int = USUAL_TOP_K) -> int:
    by_width = max(USUAL_QUERIES, USUAL_QUERIES_A_FEATURE * n_features)
    return by_width + _for_longer_list(n_features, top_k)


class Shares(NamedTuple):
    """Queries for the three parts that run side by side."""

    nearest: float
    simplest: float
    clusters: float

    @classmethod
    def of(cls, budget: Budget, n_numbers: int, top_k: int) -> "Shares":
        """The nearest flip gets 90% of the first 1,500 queries. The others share what is spare."""
        left = budget.left
        past_the_first = min(left, budget.limit - NEAREST_FIRST)
        spare = max(0, past_the_first, left * LEAST_SPARE)
        simplest = SIMPLEST_SHARE * spare
        clusters = 0.0
        if n_numbers:
            wanted = CLUSTERS_SHARE * spare + _for_longer_list(n_numbers, top_k)
            clusters = min(MOST_FOR_CLUSTERS * spare, wanted)
        return cls(left - clusters - simplest, simplest, clusters)

    def for_categories_alone(self) -> "Shares":
        """With no numbers to move, the flips with the fewest changes are the nearest too."""
        both = self.nearest + self.simplest
        return Shares(both / 4, 3 * both / 4, self.clusters)

    def without_nearest(self) -> "Shares":
        half = self.nearest / 2
        return Shares(0, self.simplest + half, self.clusters + half)


def _for_longer_list(n_features: int, top_k: int) -> int:
    """Each cluster past the usual number needs its neighbours tried, and its distance measured."""
    for_neighbours = 4 * n_features
    for_distance = 100
    return max(0, top_k - USUAL_TOP_K) * (for_neighbours + for_distance)
