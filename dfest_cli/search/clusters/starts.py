"""Chooses the rays that descents start from: blindly at first, and then by what has been found."""

from dataclasses import dataclass

import numpy as np

from dfest_cli.core.arrays import Floats, batches
from dfest_cli.core.clusters import axes
from dfest_cli.core.steps import Steps, together
from dfest_cli.search.clusters import uniform
from dfest_cli.search.clusters.moves import keys
from dfest_cli.search.clusters.optima import Optima
from dfest_cli.search.clusters.ranking import Ranking
from dfest_cli.search.clusters.tuning import AIMED_STARTS, MANY_FEATURES, STARTS_PER_SOURCE
from dfest_cli.search.rays import Rays, first_flips, first_to_flip


@dataclass
class Starts:
    ranking: Ranking
    optima: Optima
    top_k: int
    rng: np.random.Generator

    def first(self, precursors: int, background: Floats, n_rows: int = 0) -> Steps[Rays]:
        """Random rays, and the directions of rows with another label."""
        some, rest = np.split(background, [n_rows])
        found = yield from together(self._random(precursors), uniform.other_side(some, 1))
        starts: Rays = found[0]
        rows: Floats = found[1]
        if not len(starts) and not len(rows):
            rows = yield from uniform.other_side(rest, STARTS_PER_SOURCE)
        if len(rows := rows[:STARTS_PER_SOURCE]):
            radii = uniform.ladder(len(rows), self.ranking.max_radius, ratio=2)
            starts += (yield from first_to_flip(uniform.toward(rows), radii, rounds=2))[0]
        return starts

    def again(self, count: int, *, with_axes: bool) -> Steps[Rays]:
        """Restarts, from about `count` rays tested."""
        d = self.ranking.n_features
        count = min(count, 4 << min(d, 30))
        sources = [self.optima.aimed_restarts(count) if len(self.optima) else self._random(count)]
        if with_axes:
            sources.append(self._best_axis())
        if len(self.optima) > 1:
            sources.append(self._nearby())
            if d < MANY_FEATURES:
                sources.append(self.random_restarts(count))
        aimed, *others = yield from together(*sources)
        starts: Rays = sum(others, start=aimed[:AIMED_STARTS])
        return starts

    def _random(self, count: int) -> Steps[Rays]:
        d, starts = self.ranking.n_features, self.ranking.rays[:0]
        radii = uniform.ladder(STARTS_PER_SOURCE, self.ranking.max_radius)
        for batch in batches(count, d, 2**24):
            per_group = -(-len(range(count)[batch]) // STARTS_PER_SOURCE)
            candidates = uniform.random_signs((STARTS_PER_SOURCE, per_group, d), self.rng)
            starts += (yield from first_to_flip(candidates, radii, rounds=1))[0]
        return starts[np.argsort(starts.high, kind="stable")[:STARTS_PER_SOURCE]]

    def _best_axis(self) -> Steps[Rays]:
        anywhere = uniform.ladder(1, self.ranking.max_radius)
        radii = self._beyond_kth(1, 1.5) if len(self.optima) else anywhere
        return (yield from first_to_flip(axes(self.ranking.n_features)[None], radii, rounds=2))[0]

    def _nearby(self) -> Steps[Rays]:
        """Where optima are many, good ones tend to share features with other good ones."""
        centres = self.rng.choice(self.ranking.top(3 * self.top_k), STARTS_PER_SOURCE)
        candidates = uniform.around(self.ranking.rays.clusters[centres], 8, self.rng)
        return (
            yield from first_to_flip(
                candidates, self._beyond_kth(STARTS_PER_SOURCE, 1.5, 3), rounds=2
            )
        )[0]

    def random_restarts(self, count: int) -> Steps[Rays]:
        """With few features, basins crowd out dense starts, but blind draws can land in the top.

        They are also tried inside the best distance, where a tree may have an island of flips.
        """
        shape = (count, self.ranking.n_features)
        drawn = self.rng.integers(-1, 2, shape, dtype=np.int8)
        known = set(self.ranking.keys)
        drawn = drawn[
            list({key: i for i, key in enumerate(keys(drawn)) if key not in known}.values())
        ]
        drawn = drawn[drawn.any(axis=1)]
        inside = self.ranking.kth_distance(1) / 2 ** (
            self.rng.random((len(drawn), 1)) + np.array([1, 0])
        )
        outside = np.full((len(drawn), 1), self.ranking.kth_distance(6 * self.top_k))
        rays = yield from first_flips(drawn, np.hstack([inside, outside]))
        return rays[np.argsort(rays.high, kind="stable")[: 2 * AIMED_STARTS]]

    def _beyond_kth(self, n_groups: int, *ratios: float) -> Floats:
        radii = np.minimum(
            self.ranking.kth_distance(self.top_k) * np.array(ratios), self.ranking.max_radius
        )
        return np.tile(radii, (n_groups, 1))
