"""Rays through cluster centres, and the search for where they first flip."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from dfest_cli.core.arrays import BATCH_CELLS, Clusters, Floats, Indices, Mask, batches
from dfest_cli.core.clusters import norms, sizes
from dfest_cli.core.steps import Steps

EXACT = 1e-9  # the relative precision of a reported distance
SMALLEST_RADIUS = 1e-14  # a flip this near counts as one at the point itself
CALL_SIZE = 16  # below this, a call costs more than its rows, so each ray gets several probes
MOST_PROBES = 7


@dataclass
class Rays:
    """Clusters whose rays do not flip at radius `low` and do at `high`."""

    clusters: Clusters
    low: Floats
    high: Floats

    @classmethod
    def flipping_at(cls, clusters: Clusters, radius: float | Floats) -> Self:
        return cls(clusters, np.zeros(len(clusters)), np.full(len(clusters), radius, dtype=float))

    def __len__(self) -> int:
        return len(self.clusters)

    def __getitem__(self, which: Indices | Mask | slice) -> "Rays":
        return Rays(self.clusters[which], self.low[which], self.high[which])

    def __setitem__(self, which: Indices, other: "Rays") -> None:
        self.clusters[which] = other.clusters
        self.low[which], self.high[which] = other.low, other.high

    def __add__(self, other: "Rays") -> "Rays":
        return Rays(
            np.concatenate([self.clusters, other.clusters]),
            np.concatenate([self.low, other.low]),
            np.concatenate([self.high, other.high]),
        )

    def offsets(self) -> Floats:
        """The nearest known flip on each ray, to the last bit as it was queried."""
        return offsets_at(self.clusters, self.high[:, None])


def offsets_at(clusters: Clusters, radii: Floats) -> Floats:
    """For (n, d) clusters and (n, m) radii, the n * m points on their rays."""
    steps = radii / norms(clusters)[:, None]
    offsets: Floats = clusters.astype(float)[:, None, :] * steps[:, :, None]
    return offsets.reshape(-1, clusters.shape[1])


def probe(clusters: Clusters, radii: Floats) -> Steps[Mask]:
    """Whether each of (n, d) clusters flips at each of its (n, m) radii."""
    if 0 < radii.size * clusters.shape[1] <= BATCH_CELLS:
        return (yield offsets_at(clusters, radii)).reshape(radii.shape)
    flipped = np.zeros(radii.shape, dtype=bool)
    for batch in batches(len(clusters), radii.shape[1] * clusters.shape[1]):
        answers = yield offsets_at(clusters[batch], radii[batch])
        flipped[batch] = answers.reshape(-1, radii.shape[1])
    return flipped


def probe_at(clusters: Clusters, radius: float | Floats) -> Steps[Mask]:
    """Whether each cluster flips at one radius, shared or its own."""
    return (yield from probe(clusters, np.full(len(clusters), radius)[:, None]))[:, 0]


def probes_for(n_rays: int) -> int:
    return max(1, min(MOST_PROBES, CALL_SIZE // n_rays))


def pivots(low: Floats, high: Floats, count: int) -> Floats:
    """`count` radii inside each bracket, evenly spaced in ratio; halvings where `low` is 0."""
    ratio = np.where(low > 0, low / high, 0.5 ** (count + 1))
    radii: Floats = high[:, None] * ratio[:, None] ** (np.arange(count, 0, -1) / (count + 1))
    return radii


def bracket(low: Floats, high: Floats, radii: Floats, flipped: Mask) -> tuple[Floats, Floats]:
    """The new bracket around the first flip among the `radii` of each ray."""
    high = np.minimum(high, np.where(flipped, radii, np.inf).min(axis=-1))
    cleared = np.where(radii < high[..., None], radii, 0).max(axis=-1)
    return np.maximum(np.where(low < high, low, 0), cleared), high


def is_wide(low: Floats, high: Floats, tolerance: float) -> Mask:
    return low < high * (1 - tolerance) - SMALLEST_RADIUS


def first_flips(clusters: Clusters, radii: Floats) -> Steps[Rays]:
    """The clusters that flip at any of their rising radii, bracketed around the first."""
    flipped = yield from probe(clusters, radii)
    hit = flipped.any(axis=1)
    rays = Rays.flipping_at(clusters[hit], np.inf)
    return Rays(rays.clusters, *bracket(rays.low, rays.high, radii[hit], flipped[hit]))


def narrow(rays: Rays, which: Indices, radii: Floats) -> Steps[None]:
    """Probe some of the rays at rising radii, and tighten their brackets in place."""
    flipped = yield from probe(rays.clusters[which], radii)
    rays.low[which], rays.high[which] = bracket(rays.low[which], rays.high[which], radii, flipped)


def measure(rays: Rays, tolerance: float, most_probes: int = MOST_PROBES) -> Steps[None]:
    """Bisect all the rays together until each bracket is within a relative `tolerance`."""
    while len(wide := np.flatnonzero(is_wide(rays.low, rays.high, tolerance))):
        radii = pivots(rays.low[wide], rays.high[wide], min(most_probes, probes_for(len(wide))))
        yield from narrow(rays, wide, radii)


def first_to_flip(candidates: Clusters, radii: Floats, rounds: int) -> Steps[tuple[Rays, Mask]]:
    """From each group of (groups, m, d) clusters, pick a ray that flips about first.

    All are tried at their group's rising `radii`. For a few more rounds a group bisects as one, and
    whenever some of its rays flip, the others drop out. Ties go to the earlier candidates.
    Returns the winners, and which groups have one.
    """
    n_groups = len(candidates)
    groups = np.arange(n_groups)
    running: Mask = sizes(candidates) > 0
    low: Floats = np.zeros(n_groups)
    high: Floats = np.full(n_groups, np.inf)
    winner = np.zeros(n_groups, dtype=np.intp)
    for _ in range(1 + rounds):
        flipped = np.zeros((*running.shape, radii.shape[1]), dtype=bool)
        flipped[running] = yield from probe(candidates[running], radii[running.nonzero()[0]])
        group_flipped = np.logical_or.reduce(flipped, axis=1)
        low, high = bracket(low, high, radii, group_flipped)
        leading = flipped[groups, :, group_flipped.argmax(axis=1)]
        advanced, found = np.logical_or.reduce(leading, axis=1), high < np.inf
        winner = np.where(advanced, leading.argmax(axis=1), winner)
        running = np.where(advanced[:, None], leading, running & found[:, None])
        n_running = np.count_nonzero(running)
        if n_running == np.count_nonzero(found):
            break
        radii = pivots(low, np.where(found, high, 1), probes_for(int(n_running)))
    return Rays(candidates[groups, winner], low, high)[found], found
