"""Clusters: vectors of -1, 0 and 1 that say which features move together, and which way."""

from collections.abc import Iterator
from heapq import heapify, heappop, heappush
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dfest_cli.core.arrays import Clusters, Floats, Indices

# With more features than this, there are more clusters than anyone could ask for.
MOST_COUNTED_FEATURES = 30


def cluster_of(offsets: ArrayLike) -> Clusters:
    """The paper's Algorithm 3: the signs of the entries at least half as large as the largest."""
    moves = np.asarray(offsets, dtype=float)
    half = np.abs(moves).max(axis=-1, keepdims=True) / 2
    rises = (moves >= half).view(np.int8)
    falls = (moves <= -half).view(np.int8)
    clusters: Clusters = rises - falls
    return clusters


def sizes(clusters: Clusters) -> Indices:
    """How many features each cluster moves."""
    counts: Indices = np.add.reduce(clusters != 0, axis=-1, dtype=np.int32)
    return counts


def norms(clusters: Clusters) -> Floats:
    """The length of each cluster as a vector. It is 1 for all zeros, so that it can divide."""
    return np.asarray(np.sqrt(np.maximum(sizes(clusters), 1)))


def directions(clusters: Clusters) -> Floats:
    """The unit vector through the centre of each cluster."""
    return np.asarray(clusters / norms(clusters)[..., None])


def first_occurrences(clusters: Clusters) -> Indices:
    """Positions of the distinct clusters, in order, leaving out the all-zero vector."""
    first: dict[bytes, int] = {}
    for position in np.flatnonzero(clusters.any(axis=1)).tolist():
        first.setdefault(clusters[position].tobytes(), position)
    return np.array(list(first.values()), dtype=np.intp)


def axes(n_features: int) -> Clusters:
    """The 2d clusters of one feature: every rise, then every fall."""
    rises = np.eye(n_features, dtype=np.int8)
    return np.concatenate([rises, -rises])


def all_clusters(n_features: int) -> Clusters:
    digits = np.indices((3,) * n_features, dtype=np.int8).reshape(n_features, -1).T
    vectors = digits - np.int8(1)
    return np.ascontiguousarray(vectors[vectors.any(axis=1)])


def uniform_clusters(count: int, n_features: int, rng: np.random.Generator) -> Clusters:
    """`count` distinct clusters drawn uniformly, or all of them where there are fewer."""
    count = min(count, 3 ** min(n_features, MOST_COUNTED_FEATURES) - 1)
    drawn = np.empty((0, n_features), dtype=np.int8)
    while len(drawn) < count:
        more = rng.integers(-1, 2, (count, n_features), dtype=np.int8)
        drawn = np.concatenate([drawn, more])
        drawn = drawn[first_occurrences(drawn)]
    return drawn[:count]


def to_text(clusters: Clusters) -> list[str]:
    """One character a feature: `-`, `0` or `+`."""
    symbols = np.frombuffer(b"-0+", dtype=np.uint8)[clusters + 1]
    return [row.tobytes().decode() for row in symbols]


def from_text(texts: list[str], n_features: int) -> Clusters:
    """The reverse of `to_text`."""
    symbols = np.frombuffer("".join(texts).encode(), dtype=np.uint8).reshape(-1, n_features)
    clusters: Clusters = (symbols == ord("+")).view(np.int8) - (symbols == ord("-")).view(np.int8)
    return clusters


class _Candidate(NamedTuple):
    """A set of signed features, which sorts the best aligned first."""

    minus_alignment: float
    members: int  # Bit i is set if the set has the signed feature in place i.
    total_gain: float

    @classmethod
    def of(cls, members: int, total_gain: float) -> "_Candidate":
        return cls(-total_gain / members.bit_count() ** 0.5, members, total_gain)


def by_alignment(weights: Floats) -> Iterator[tuple[float, Clusters]]:
    """Every cluster with its `w . c / |c|`, largest first, without listing all 3^d.

    The 2d signed features are put in places by what they add. The best cluster of each size fills
    the first places, and every other follows from it by sliding one member a place down.
    """
    d = len(weights)
    signed = np.concatenate([weights, -weights])
    order = np.argsort(-signed, kind="stable")
    gains = signed[order]

    totals = np.cumsum(gains[:d]).tolist()
    heap = [_Candidate.of((1 << size) - 1, total) for size, total in enumerate(totals, start=1)]
    heapify(heap)
    seen = set()
    while heap:
        best = heappop(heap)
        is_taken = _bits(best.members, 2 * d)
        is_chosen = np.empty_like(is_taken)
        is_chosen[order] = is_taken
        cluster = is_chosen[:d] - is_chosen[d:]
        # A set with both signs of one feature is no cluster, but it leads to some.
        if np.count_nonzero(cluster) == best.members.bit_count():
            yield -best.minus_alignment, cluster

        can_slide = is_taken[:-1] > is_taken[1:]
        for place in np.flatnonzero(can_slide).tolist():
            members = best.members ^ (0b11 << place)
            if members not in seen:
                seen.add(members)
                loss = float(gains[place] - gains[place + 1])
                heappush(heap, _Candidate.of(members, best.total_gain - loss))


def _bits(number: int, count: int) -> Clusters:
    """The lowest `count` bits of a number, lowest first."""
    packed = np.frombuffer(number.to_bytes(count // 8 + 1, "little"), dtype=np.uint8)
    return np.unpackbits(packed, count=count, bitorder="little").view(np.int8)
