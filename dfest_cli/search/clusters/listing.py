"""Best-first listing: complete the top of a ranking from the neighbours of its members."""

import numpy as np

from dfest_cli.core.arrays import Clusters, Floats, Indices, Mask, batches
from dfest_cli.core.clusters import norms, sizes
from dfest_cli.core.steps import Steps
from dfest_cli.search.clusters.moves import keys_after, moves_from
from dfest_cli.search.clusters.ranking import Ranking
from dfest_cli.search.clusters.tuning import INNERMOST
from dfest_cli.search.rays import EXACT, SMALLEST_RADIUS, Rays, bracket, first_flips, probe

NEIGHBOUR_CELLS = 2**24  # bounds the neighbours held at once


class Listing:
    """Expands clusters, at most `budget` of them, and remembers what it has asked."""

    def __init__(self, ranking: Ranking, budget: float, rng: np.random.Generator) -> None:
        self.ranking = ranking
        self.budget = budget
        self.expanded: dict[int, float] = {}  # the radius at which its neighbours were probed
        self.ragged = False  # whether a ray was seen to flip and then flip back
        self._cleared: dict[int, float] = {}  # the last radius at which it was probed
        self._inner_radii = 0
        self.prunes = False  # whether to take it that moves which are dear alone are dear together
        self._whole: list[Clusters] = []  # those of which every neighbour was probed
        self._rng = rng

    def complete(self, k: int, tolerance: float, spare: int = 0) -> Steps[None]:
        """Probe the neighbours of the top k at the k-th distance, until none of them enters it.

        Expanding `spare` runners-up as well reaches clusters that lie across a shallow valley.
        """
        ranking = self.ranking
        while True:
            yield from ranking.settle(k + spare, tolerance)
            kth_distance = ranking.kth_distance(k)
            top = ranking.top(k + spare).tolist()
            waiting = [i for i in top if self.expanded.get(ranking.keys[i], 0) < kth_distance]
            # At the smallest radius, the point is on the boundary and countless clusters tie.
            if not waiting or self.budget < 1 or kth_distance < 10 * SMALLEST_RADIUS:
                return
            # At first nearly every neighbour flips, and those of one cluster will shorten that.
            count = int(min(self.budget, len(waiting) if self.expanded else 1))
            batch = next(batches(count, 2 * ranking.n_features**2, NEIGHBOUR_CELLS))
            yield from self._expand(np.array(waiting[:count][batch]), kth_distance)

    def scan(self, count: int, n_radii: int, outermost: float) -> Steps[None]:
        """Walk along the nearest `count` rays, and note whether any is `ragged`.

        Bisection assumes that a ray flips once, but on trees many flip back and then again.
        """
        rays, top = self.ranking.rays, self.ranking.top(count)
        if not len(top):
            return
        radii = self._radii_for(
            rays.clusters[top], n_radii, min(outermost, self.ranking.max_radius)
        )
        flipped = yield from probe(rays.clusters[top], radii)
        low, high = rays.low[top], rays.high[top]
        self.ragged |= bool(np.where(flipped, radii < low[:, None], radii > high[:, None]).any())
        rays.low[top], rays.high[top] = bracket(low, high, radii, flipped)

    def has_thresholds(self, k: int) -> bool:
        """Whether top clusters of different sizes flip at the very same move of each feature."""
        rays = self.ranking.rays[self.ranking.top(k)]
        order = np.argsort(steps := _steps(rays))
        same_step = np.diff(steps[order]) < 10 * EXACT * steps[order][1:]
        return bool((same_step & (np.diff(sizes(rays.clusters)[order]) != 0)).any())

    def look_closer(self, inner_radii: int) -> None:
        """Start afresh, and from now on probe each neighbour inside the k-th distance too."""
        self.expanded, self._cleared, self._inner_radii = {}, {}, inner_radii
        self.prunes = False

    def _expand(self, positions: Indices, kth_distance: float) -> Steps[None]:
        ranking, cleared = self.ranking, self._cleared
        self.budget -= len(positions)
        self.expanded.update((ranking.keys[i], kth_distance) for i in positions.tolist())
        clusters = ranking.rays.clusters[positions]
        moves = moves_from(clusters, reversals=True)
        if self.prunes:
            moves = moves.where(
                self._worth_moving(clusters, kth_distance)[moves.source, moves.feature]
            )
        radius = kth_distance * (1 - EXACT)
        if not self._inner_radii:
            cleared.update(dict.fromkeys(ranking.keys, np.inf))
        moved = enumerate(keys_after(moves, clusters))
        fresh = {key: move for move, key in moved if cleared.get(key, 0) < radius}
        cleared.update(dict.fromkeys(fresh, radius))
        moves = moves.where(np.array(list(fresh.values()), dtype=np.intp))
        neighbours = moves.applied_to(clusters)
        radii = np.full((len(neighbours), 1), radius)
        if self._inner_radii:
            inner = self._radii_for(neighbours, self._inner_radii, radius)
            # First of all, each feature moves as far as it did in the cluster next door.
            kept = _steps(ranking.rays[positions])[moves.source] * norms(neighbours)
            radii = np.sort(np.column_stack([inner, np.minimum(kept, radius), radii]))
        ranking.add((yield from first_flips(neighbours, radii)))

    def _worth_moving(self, clusters: Clusters, kth_distance: float) -> Mask:
        """For one that is a listed optimum with a few cheap moves, only the features of those."""
        rays = self.ranking.rays
        top = rays.clusters[rays.high <= kth_distance]
        worth = np.ones(clusters.shape, dtype=bool)
        for line, cluster in zip(worth, clusters, strict=True):
            for optimum in self._whole:
                differing = top != optimum
                cheap = differing[differing.sum(axis=1) == 1].any(axis=0)
                if (cluster != optimum).any() and not ((cluster != optimum) & ~cheap).any():
                    line[:] = cheap
                    break
            else:
                self._whole.append(cluster)
        return worth

    def doubt_pruning(self, k: int, tolerance: float) -> Steps[None]:
        """Probes all neighbours of the k-th. If that changes the top k, all are listed in full."""
        self.prunes, before = False, self.ranking.kth_distance(k)
        yield from self._expand(self.ranking.top(k)[-1:], before)
        yield from self.ranking.settle(k, tolerance)
        self.prunes = self.ranking.kth_distance(k) > before * (1 - tolerance)
        if not self.prunes:
            self.expanded = {}

    def _radii_for(self, clusters: Clusters, count: int, outermost: float) -> Floats:
        """Rising radii for each ray, drawn afresh so that a second look sees new ones.

        Some move each feature as far as a near flip does: a tree's thresholds recur from ray to
        ray, and a flip may hold only just past one.
        """
        ranking, shape = self.ranking, (len(clusters), count)
        innermost = INNERMOST * ranking.kth_distance(1) or SMALLEST_RADIUS  # noise can flip at 0
        places = (np.arange(count) + self._rng.random((len(clusters), 1))) / count
        spread = innermost * (outermost / innermost) ** places
        steps = np.unique(_steps(ranking.rays[ranking.top(32)]).astype(np.float32)) * (1 + 1e-6)
        recurring = self._rng.choice(steps, shape) * norms(clusters)[:, None]
        use = (recurring < outermost) & (self._rng.random(shape) < 0.4)
        return np.sort(np.where(use, recurring, spread))


def _steps(rays: Rays) -> Floats:
    """How far each feature has moved where each ray is known to flip."""
    steps: Floats = rays.high / norms(rays.clusters)
    return steps
