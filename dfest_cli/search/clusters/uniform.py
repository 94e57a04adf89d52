"""Uniform search: rays for descents to start from, drawn at random or taken from the data."""

import numpy as np

from dfest_cli.core.arrays import Clusters, Floats, lengths
from dfest_cli.core.clusters import cluster_of
from dfest_cli.core.steps import Steps

FIRST_ROWS = 32


def random_signs(shape: tuple[int, ...], rng: np.random.Generator) -> Clusters:
    """Dense clusters: they have the fewest neighbours, and meet the most conjunctions."""
    return rng.integers(2, size=shape, dtype=np.int8) * np.int8(2) - np.int8(1)


def ladder(n_rays: int, max_radius: float, ratio: float = 4) -> Floats:
    """For each ray, the radii from about 0.05 out to `max_radius`."""
    rungs = max(2, int(np.log(max_radius / 0.05) / np.log(ratio)) + 1)
    return np.tile(max_radius / float(ratio) ** np.arange(rungs)[::-1], (n_rays, 1))


def around(centres: Clusters, count: int, rng: np.random.Generator) -> Clusters:
    """(n, count, d): for each cluster, denser ones that keep most of its features."""
    noise = random_signs((len(centres), count, centres.shape[1]), rng)
    redrawn = rng.random(noise.shape) < np.where(centres[:, None] == 0, 0.7, 0.25)
    return np.where(redrawn, noise, centres[:, None])


def other_side(background: Floats, wanted: int) -> Steps[Floats]:
    """Background rows with another label, nearest first. Stops once it has `wanted` of them."""
    found = background[:0]
    start, size = 0, FIRST_ROWS
    while len(found) < wanted and start < len(background):
        rows = background[start : start + size]
        found = np.concatenate([found, rows[(yield rows)]])
        start, size = start + size, 4 * size
    return found[np.argsort(lengths(found), kind="stable")]


def toward(offsets: Floats) -> Clusters:
    """(n, 3, d): for each offset its cluster, and two denser ones that lean the same way."""
    signs = np.sign(offsets).astype(np.int8)
    sizeable = np.abs(offsets) >= np.abs(offsets).max(axis=1, keepdims=True) / 5
    return np.stack([cluster_of(offsets), signs * sizeable, signs], axis=1)
