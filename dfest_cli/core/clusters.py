"""Clusters: vectors of -1, 0 and 1 that say which features move together, and which way."""

from collections.abc import Iterator
from heapq import heapify, heappop, heappush

import numpy as np
from numpy.typing import ArrayLike

from dfest_cli.core.arrays import Clusters, Floats, Indices


def cluster_of(offsets: ArrayLike) -> Clusters:
    """The paper's Algorithm 3: the signs of the entries at least half as large as the largest."""
    z = np.asarray(offsets, dtype=float)
    half = np.abs(z).max(axis=-1, keepdims=True) / 2
    clusters: Clusters = (z >= half).view(np.int8) - (z <= -half).view(np.int8)
    return clusters


def sizes(clusters: Clusters) -> Indices:
    """How many features each cluster moves."""
    result: Indices = np.add.reduce(clusters != 0, axis=-1, dtype=np.int32)
    return result


def directions(clusters: Clusters) -> Floats:
    """The unit vector through the centre of each cluster."""
    result: Floats = clusters / np.sqrt(np.maximum(sizes(clusters), 1))[..., None]
    return result


def first_occurrences(clusters: Clusters) -> Indices:
    """Positions of the distinct clusters, in order, leaving out the all-zero vector."""
    first: dict[bytes, int] = {}
    for position in np.flatnonzero(clusters.any(axis=1)).tolist():
        first.setdefault(clusters[position].tobytes(), position)
    return np.array(list(first.values()), dtype=np.intp)


def axes(n_features: int) -> Clusters:
    """The 2d one-feature clusters: every rise, then every fall."""
    rises = np.eye(n_features, dtype=np.int8)
    return np.concatenate([rises, -rises])


def all_clusters(n_features: int) -> Clusters:
    grid = np.indices((3,) * n_features, dtype=np.int8).reshape(n_features, -1).T - np.int8(1)
    return np.ascontiguousarray(grid[grid.any(axis=1)])


def uniform_clusters(count: int, n_features: int, rng: np.random.Generator) -> Clusters:
    """`count` distinct clusters drawn uniformly, or all of them where there are fewer."""
    count = min(count, 3 ** min(n_features, 30) - 1)
    drawn = np.empty((0, n_features), dtype=np.int8)
    while len(drawn) < count:
        drawn = np.concatenate([drawn, rng.integers(-1, 2, (count, n_features), dtype=np.int8)])
        drawn = drawn[first_occurrences(drawn)]
    return drawn[:count]


def by_alignment(weights: Floats) -> Iterator[tuple[float, Clusters]]:
    """Every cluster with its `w . c / |c|`, largest first, without listing all 3^d.

    The 2d signed features are sorted by what they add. The best cluster of each size is a prefix
    of that order, and every other follows from it by sliding one member a place down.
    """
    d = len(weights)
    signed = np.concatenate([weights, -weights])
    order = np.argsort(-signed, kind="stable")
    gains = signed[order]
    totals = np.cumsum(gains[:d]).tolist()
    heap = [(-total / n**0.5, (1 << n) - 1, total) for n, total in enumerate(totals, start=1)]
    heapify(heap)
    seen = set()
    while heap:
        key, members, total = heappop(heap)
        size = members.bit_count()
        bits = np.frombuffer(members.to_bytes(d // 4 + 1, "little"), dtype=np.uint8)
        taken = np.unpackbits(bits, count=2 * d, bitorder="little").view(np.int8)
        chosen = np.empty_like(taken)
        chosen[order] = taken
        cluster = chosen[:d] - chosen[d:]
        if np.count_nonzero(cluster) == size:  # else it holds both signs of one feature
            yield -key, cluster
        for place in np.flatnonzero(taken[:-1] > taken[1:]).tolist():
            slid = members ^ (3 << place)
            if slid not in seen:
                seen.add(slid)
                less = total - float(gains[place] - gains[place + 1])
                heappush(heap, (-less / size**0.5, slid, less))


def to_text(clusters: Clusters) -> list[str]:
    """One character a feature: `-`, `0` or `+`."""
    symbols = np.frombuffer(b"-0+", dtype=np.uint8)[clusters + 1]
    return [row.tobytes().decode() for row in symbols]
