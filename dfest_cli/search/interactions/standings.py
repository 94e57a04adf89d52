"""The nearest clusters that several rows have found so far."""

from typing import NamedTuple

import numpy as np

from dfest_cli.core.arrays import Clusters, Floats, Indices, Mask
from dfest_cli.core.clusters import norms, sizes

ROUGH = 0.03  # A ray of one feature is first measured to this share. A denser one needs more.
GAP_SHARE, FINEST = 0.3, 1e-5  # Where the top lie close, it is this share of their mean gap.
JUST_SHORT = 1 - 1e-5
PLACES_A_CLUSTER, SPARE_PLACES = 3, 8
MOST_PARTS = 128  # Only so many of the nearest clusters are looked for within others.


class Probes(NamedTuple):
    """(n, count, numbers) clusters, and (n, count, several) radii on each ray. 0 is no radius."""

    clusters: Clusters
    radii: Floats


class Standings(NamedTuple):
    """(n, places) arrays about (n, places, numbers) clusters. An empty place is infinitely far.

    Attributes:
        low, high: radii at which the cluster's ray does not flip, and at which it does.
        expanded: the radius at which its neighbours were probed, or 0.
        is_minimal: whether it is known to need each of its features.
    """

    clusters: Clusters
    low: Floats
    high: Floats
    expanded: Floats
    is_minimal: Mask

    @classmethod
    def of(cls, clusters: Clusters, low: Floats, high: Floats) -> "Standings":
        return cls(clusters, low, high, np.zeros(low.shape), sizes(clusters) == 1)

    @classmethod
    def empty(cls, n_rows: int, k: int, n_numbers: int) -> "Standings":
        """With room for the top k, and for their runners-up."""
        shape = (n_rows, PLACES_A_CLUSTER * k + SPARE_PLACES)
        clusters = np.zeros((*shape, n_numbers), dtype=np.int8)
        return cls.of(clusters, np.zeros(shape), np.full(shape, np.inf))

    @property
    def k(self) -> int:
        return int(self.high.shape[1] - SPARE_PLACES) // PLACES_A_CLUSTER

    @property
    def tolerance(self) -> Floats:
        """How finely each ray must be measured to be ranked."""
        best, runner_up = self.high[:, :1], self.high[:, self.k, None]
        spread = 1 - np.where(runner_up < np.inf, best, 0) / runner_up
        for_gaps = np.maximum(GAP_SHARE * spread / self.k, FINEST)
        return np.asarray(np.minimum(ROUGH / norms(self.clusters), for_gaps))

    @property
    def is_measured(self) -> Mask:
        """Whether each is known well enough for its neighbours to be compared with it."""
        return self.low >= self.high * (1 - self.tolerance)

    def first(self, which: Mask, count: int) -> tuple[tuple[Indices, Indices], Mask]:
        """An index of each row's first `count` such places, and which of those are real."""
        places = np.argsort(~which, axis=1, kind="stable")[:, :count]
        index = np.arange(len(places))[:, None], places
        return index, which[index]

    def limits(self, clusters: Clusters) -> Floats:
        """For (n, count, numbers) clusters, the radius at which a part of each may flip alone.

        Past that, the other features only pad it.
        """
        known = Standings._make(each[:, :MOST_PARTS] for each in self)
        counts = sizes(known.clusters)[:, None]
        shared = clusters.astype(np.float32) @ known.clusters.transpose(0, 2, 1).astype(np.float32)
        is_part = (shared == counts) & (counts < sizes(clusters)[..., None])
        radii = np.where(self.is_measured[:, :MOST_PARTS], known.low, known.high * JUST_SHORT)
        moves = (radii / norms(known.clusters))[:, None]
        return np.asarray(np.where(is_part, moves, np.inf).min(axis=2) * norms(clusters))

    def joined_by(self, others: "Standings") -> "Standings":
        """With as many places as before, and the nearest first.

        Newcomers may yet turn out to be padded, so the best k that are not keep a place.
        """
        n_places = self.high.shape[1]
        joined = Standings(*(np.concatenate(pair, 1) for pair in zip(self, others, strict=True)))
        joined = joined._at(np.argsort(joined.high, axis=1, kind="stable"))
        is_sure = joined.is_minimal & (joined.high < np.inf)
        is_safe = is_sure & (is_sure.cumsum(axis=1) <= self.k)
        return joined._at(np.sort(np.argsort(~is_safe, axis=1, kind="stable")[:, :n_places]))

    def _at(self, places: Indices) -> "Standings":
        lines = np.arange(len(places))[:, None]
        return Standings._make(each[lines, places] for each in self)
