"""The clusters that are worth a probe, for n rows. `nearest` (n, 1) is their flips' length."""

from itertools import islice

import numpy as np

from dfest_cli.core.arrays import Clusters, Floats, Indices, lengths
from dfest_cli.core.clusters import axes, by_alignment, norms
from dfest_cli.search.interactions.standings import Probes
from dfest_cli.search.rays import EXACT

MOST_FEATURES = 64  # Of more numbers, the neighbours of a cluster differ in only so many.
KEPT_MOVES = np.array([0.8, 0.5, 0.35, 0.2])  # These are shares of the nearest flip's largest.
AROUND_FORETOLD = np.array([0.997, 1.003, 1.15, 2])  # These are multiples of a plane's distance.
LEAST_COSINE = 0.1
AXIS_RADIUS, LADDER = 3.0, np.array([1.3, 2.0, 4.0])  # These are multiples of the nearest flip's.
MOST_REDRAWN = 6  # A mixture draws about one to so many of its features at random.


def best_aligned(slopes: Floats, count: int, nearest: Floats) -> Probes:
    """Behind a plane with these (n, numbers) slopes, they would be the top clusters."""
    clusters = np.zeros((len(slopes), count, slopes.shape[1]), dtype=np.int8)
    for line in np.flatnonzero(slopes.any(axis=1)):
        best = [cluster for _, cluster in islice(by_alignment(slopes[line]), count)]
        clusters[line, : len(best)] = best
    normals = slopes / (lengths(slopes)[:, None] + 1e-300)
    cosines = (clusters * normals[:, None]).sum(axis=2) / norms(clusters)
    foretold = nearest / np.maximum(cosines, LEAST_COSINE)
    return Probes(clusters, foretold[..., None] * AROUND_FORETOLD)


def toward(flips: Floats, nearest: Floats) -> Probes:
    """The signs of (n, count, numbers) flips, and those of the first one's larger moves.

    Each is tried where all of its features move as far as the flip's largest.
    """
    sizes = np.abs(flips)
    largest = sizes.max(axis=2)
    is_kept = sizes[:, :1] >= KEPT_MOVES[:, None] * largest[:, :1, None]
    clusters = np.sign(np.hstack([flips, flips[:, :1] * is_kept])).astype(np.int8)
    moves = np.hstack([largest, np.tile(largest[:, :1], len(KEPT_MOVES))])
    rungs = np.tile(nearest[..., None] * LADDER, (1, clusters.shape[1], 1))
    return Probes(clusters, np.dstack([moves * norms(clusters) * (1 + EXACT), rungs]))


def single_features(n_numbers: int, nearest: Floats) -> Probes:
    """Each both ways, unless the numbers are many."""
    clusters = np.zeros((0, n_numbers), dtype=np.int8)
    if n_numbers <= MOST_FEATURES:
        clusters = axes(n_numbers)
    radii = np.tile(AXIS_RADIUS * nearest, len(clusters))
    return Probes(np.tile(clusters, (len(nearest), 1, 1)), radii[..., None])


def trimmed(clusters: Clusters, rng: np.random.Generator) -> Clusters:
    """Each cluster without one of its features in turn. Copies of it fill the list."""
    features = _some_features(clusters, 1, rng)
    return _changed(clusters, features, np.zeros(features.shape, dtype=np.int8))


def neighbours(clusters: Clusters, rng: np.random.Generator) -> Clusters:
    """Each cluster with one feature in turn at either of its other two values."""
    features = _some_features(clusters, 1 / 2, rng)
    own = np.take_along_axis(clusters, features, axis=2)
    values = np.dstack([(own + 2) % 3 - 1, own % 3 - 1])
    return _changed(clusters, np.tile(features, 2), values)


def mixtures(clusters: Clusters, count: int, rng: np.random.Generator) -> Clusters:
    """Of one from the first half and any other, with a few features drawn anew."""
    n_clusters, n_numbers = clusters.shape[1:]
    shape = (count, n_numbers)
    first = clusters[:, rng.integers(n_clusters // 2, size=count)]
    second = clusters[:, rng.integers(n_clusters, size=count)]
    mixed = np.where(rng.random(shape) < 1 / 2, first, second)
    is_redrawn = rng.random(shape) * n_numbers < rng.uniform(1, MOST_REDRAWN, (count, 1))
    return np.where(is_redrawn, rng.integers(-1, 2, shape, dtype=np.int8), mixed)


def _some_features(clusters: Clusters, lead: float, rng: np.random.Generator) -> Indices:
    """In a random order, in which the cluster's own have a `lead`. With 1 they all come first."""
    chances = rng.random(clusters.shape[2]) + lead * (clusters != 0)
    return np.argsort(-chances, axis=2)[..., :MOST_FEATURES]


def _changed(clusters: Clusters, features: Indices, values: Clusters) -> Clusters:
    changed = np.repeat(clusters[:, :, None], features.shape[2], axis=2)
    np.put_along_axis(changed, features[..., None], values[..., None], axis=3)
    return changed
