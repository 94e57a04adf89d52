"""The true distance of clusters, by stepping outward along their rays. It needs only labels."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from dfest_cli.core.arrays import Floats, Mask, batches

STEPS_PER_DOUBLING = 32
DOUBLINGS = 12  # The first step is this many halvings inside `max_radius`.
PRECISION = 1e-11  # This share of a distance is well below that at which two distances tie.
POINTS_PER_CALL = 4096  # With fewer rays than this, each takes several steps in one call.


@dataclass(frozen=True)
class BruteForce:
    flips: Callable[[Floats], Mask]
    max_radius: float

    def distances(self, rays: Floats) -> Floats:
        """Where each of (n, d) unit vectors first flips; infinite if not within `max_radius`."""
        distances = np.full(len(rays), np.inf)
        for distance, position in self._march(rays, self._radii(0)):
            distances[position] = distance
        return distances

    def nearest_first(self, rays: Floats) -> Iterator[tuple[float, int]]:
        """The distance and the position of each ray that flips, nearest first."""
        clear_radius = 0.0
        for radius in self._radii(0)[::STEPS_PER_DOUBLING]:
            if self._flips_at(rays, np.full(len(rays), radius)).any():
                break
            clear_radius = radius
        # Fine steps begin a doubling short of the last coarse one at which nothing flipped.
        return self._march(rays, self._radii(clear_radius / 2))

    def _radii(self, start: float) -> Floats:
        exponents = np.arange(-DOUBLINGS * STEPS_PER_DOUBLING, 1) / STEPS_PER_DOUBLING
        radii: Floats = self.max_radius * 2.0**exponents
        return radii[radii >= start]

    def _march(self, rays: Floats, radii: Floats) -> Iterator[tuple[float, int]]:
        """Steps all rays outward, and bisects each within the step at which it first flips."""
        waiting = np.arange(len(rays))
        last_radius = 0.0
        while len(waiting) and len(radii):
            n_steps = max(1, POINTS_PER_CALL // len(waiting))
            steps, radii = radii[:n_steps], radii[n_steps:]
            repeated = np.repeat(rays[waiting], len(steps), axis=0)
            flipped = self._flips_at(repeated, np.tile(steps, len(waiting))).reshape(-1, len(steps))

            has_flipped = flipped.any(axis=1)
            crossed = waiting[has_flipped]
            first_step = flipped[has_flipped].argmax(axis=1)
            steps_before = np.append(last_radius, steps)
            distances = self._bisect(rays[crossed], steps_before[first_step], steps[first_step])
            yield from sorted(zip(distances.tolist(), crossed.tolist(), strict=True))

            waiting = waiting[~has_flipped]
            last_radius = steps[-1]

    def _bisect(self, rays: Floats, low: Floats, high: Floats) -> Floats:
        while (high - low > PRECISION * high + np.finfo(float).tiny).any():
            middle = (low + high) / 2
            flipped = self._flips_at(rays, middle)
            low = np.where(flipped, low, middle)
            high = np.where(flipped, middle, high)
        return high

    def _flips_at(self, rays: Floats, radii: Floats) -> Mask:
        flipped = np.empty(len(rays), dtype=bool)
        for batch in batches(*rays.shape):
            flipped[batch] = self.flips(rays[batch] * radii[batch, None])
        return flipped
