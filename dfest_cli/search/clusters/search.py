"""From labels: start, descend, list the top k, and restart until nothing new turns up."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

import numpy as np

from dfest_cli.core.arrays import Clusters, Floats
from dfest_cli.core.clusters import by_alignment
from dfest_cli.core.steps import Steps, done
from dfest_cli.search.clusters import uniform
from dfest_cli.search.clusters.descent import descend
from dfest_cli.search.clusters.listing import Listing
from dfest_cli.search.clusters.moves import keys
from dfest_cli.search.clusters.optima import Optima
from dfest_cli.search.clusters.ranking import Ranking
from dfest_cli.search.clusters.starts import Starts
from dfest_cli.search.clusters.tuning import (
    AGREEMENT,
    CANDIDATES,
    MANY_FEATURES,
    MOST_WAVES,
    PATIENCE,
    PRECURSORS,
    SCAN_EVERY,
    SCAN_RADII,
    SCREENED,
    SPARE_QUERIES,
)
from dfest_cli.search.rays import (
    EXACT,
    Rays,
    first_flips,
    is_wide,
    measure,
    narrow,
    pivots,
    probe_at,
)


@dataclass
class ClusterSearch:
    """Steps toward the nearest `top_k` clusters, from labels. `ranking` has the best so far."""

    n_features: int
    top_k: int
    max_radius: float
    rng: np.random.Generator
    precursors: int = PRECURSORS
    astar_budget: int | None = None
    enter_phase: Callable[[str], None] = lambda name: None

    def __post_init__(self) -> None:
        self.ranking = Ranking(self.n_features, self.max_radius)
        self._listing = Listing(self.ranking, self.astar_budget or np.inf, self.rng)
        self._optima = Optima(self.n_features, self.max_radius, self.rng)
        self.starts = Starts(self.ranking, self._optima, self.top_k, self.rng)
        self.screened = SCREENED
        self._passed: set[int] = set()  # the keys of clusters that a descent need not revisit
        # A marginal feature changes a dense cluster's distance by about 1 part in d^2.
        self._tolerance = min(5e-3, 1 / (4 * self.n_features**2))

    def rank_by(
        self, slopes: Floats, can_measure: Callable[[], bool] = lambda: True
    ) -> Steps[bool]:
        """Slopes rank all clusters at once, so only those that can reach the top are verified.

        It returns False if it has left them in that order, for lack of queries.
        """
        ranked = islice(by_alignment(slopes), CANDIDATES * self.top_k)
        clusters = np.array([cluster for _, cluster in ranked])
        if (yield from self.verify_roughly(clusters[: self.top_k])):
            if not can_measure():
                return False
            yield from self.verify(clusters)
            yield from self.descend_from(self.ranking.rays[self.ranking.top(1)])
        else:
            yield from self._descend_from(
                self.starts.first(self.precursors, np.empty((0, self.n_features)))
            )
        return True

    def verify(self, clusters: Clusters) -> Steps[None]:
        """Takes in those that beat the top k, and measures that."""
        ranking = self.ranking
        yield from ranking.settle(self.top_k, self._tolerance)
        radii = np.full((len(clusters), 1), ranking.kth_distance(self.top_k))
        ranking.add((yield from first_flips(clusters, radii)))
        yield from ranking.settle(self.top_k, self._tolerance)
        self._optima.record(ranking.rays[ranking.top(1)])

    def verify_roughly(self, clusters: Clusters, foretold: float | None = None) -> Steps[bool]:
        """A flip on each of these ranked clusters, in few queries. Returns whether there is any.

        The first is tried at about its `foretold` distance, before any other.
        """
        ranking = self.ranking
        best = ranking.rays[:0]
        if foretold is not None and foretold * (1 + AGREEMENT) < self.max_radius:
            radii = foretold * np.array([[1 - AGREEMENT / 2, 1 + AGREEMENT / 2]])
            best = yield from first_flips(clusters[:1], radii)
        if not len(best):
            best = yield from first_flips(clusters[:1], uniform.ladder(1, self.max_radius))
        while len(best) and is_wide(best.low, best.high, 0.05).any():
            yield from narrow(best, np.arange(1), pivots(best.low, best.high, 1))
        ranking.add(best)
        waiting = clusters[1:]
        for reach in (1.05, 1.5, 4, np.inf) * len(best):
            radius = min(self.max_radius, best.high[0] * reach)
            flipped = yield from probe_at(waiting, radius)
            # They keep their order until they are measured.
            ranking.add(
                Rays.flipping_at(waiting[flipped], radius * (1 + 1e-14 * np.arange(flipped.sum())))
            )
            waiting = waiting[~flipped]
        return bool(len(best))

    def note_optima(self, clusters: Clusters) -> Steps[None]:
        """Those found in some other way, for the restarts to aim away from."""
        rays = yield from first_flips(clusters, uniform.ladder(len(clusters), self.max_radius))
        yield from measure(rays, self._tolerance)
        self.ranking.add(rays)
        self._optima.record(rays)

    def prune(self) -> None:
        """With many features, listing in full is most of the cost."""
        self._listing.prunes = self.n_features >= MANY_FEATURES

    def list_roughly(self) -> Steps[None]:
        return self._listing.complete(self.top_k, self._tolerance)

    def descend_from(self, starts: Rays) -> Steps[bool]:
        return self._descend_from(done(starts))

    def finish(self, restarts: bool = True) -> Steps[Rays]:
        """The listing, the restarts and a last wider look. Returns the top k."""
        yield from self._list_exactly()
        idle = 0
        for wave in range(MOST_WAVES * restarts):
            starts = self.starts.again(self.screened << idle, with_axes=wave == 0)
            if (yield from self._descend_from(starts)):
                yield from self._listing.complete(self.top_k, self._tolerance)
                idle = 0
            else:
                yield from self._list_exactly()
                idle += 1
            if idle >= min(PATIENCE, len(self._optima) or PATIENCE):
                break
            if (wave + 1) % SCAN_EVERY == 0:
                yield from self._scan()
                if self._listing.ragged:
                    break
        yield from self._widen()
        yield from self._list_exactly()
        return self.ranking.rays[self.ranking.top(self.top_k)]

    def _descend_from(self, choosing: Steps[Rays]) -> Steps[bool]:
        """Returns whether that led to a new optimum or a nearer top k."""
        self.enter_phase("uniform")
        starts = yield from choosing
        self.enter_phase("cluster")
        self._passed.update(self._listing.expanded)
        kth_distance = self.ranking.kth_distance(self.top_k)
        optima, trail = yield from descend(starts, self._passed, self._tolerance, self.rng)
        self.ranking.add(trail)
        self._passed.update(keys(trail.clusters))
        nearer = self.ranking.kth_distance(self.top_k) < kth_distance * (1 - self._tolerance)
        return self._optima.record(optima) or nearer

    def _list_exactly(self) -> Steps[None]:
        yield from self._listing.complete(self.top_k, self._tolerance)
        yield from self._listing.complete(self.top_k, EXACT)

    def _scan(self) -> Steps[None]:
        k = self.top_k
        return self._listing.scan(k + min(k, 16), SCAN_RADII, 1.3 * self.ranking.kth_distance(k))

    def _widen(self) -> Steps[None]:
        """Look past the top k, as far as the boundary has shown itself to be uneven."""
        k, listing, kth_distance = self.top_k, self._listing, self.ranking.kth_distance
        margin = min(k, 16)
        yield from self._scan()
        thresholds = listing.ragged or listing.has_thresholds(k)
        if listing.prunes and len(self.ranking.rays):
            yield from listing.doubt_pruning(k, self._tolerance)
        if not thresholds and len(self._optima) < 2 and listing.prunes:
            return
        if not thresholds and len(self._optima) < 2:
            spare = max(margin // 2, SPARE_QUERIES // (2 * self.n_features))
            yield from listing.complete(k, self._tolerance, spare=spare)
            return
        worth_combing = thresholds and self.n_features < MANY_FEATURES
        if worth_combing:
            yield from self._descend_from(self.starts.random_restarts(4 * SCREENED))
        if listing.ragged:
            listing.look_closer(2)
        yield from listing.complete(k + 2 * margin, self._tolerance)
        yield from listing.scan(k + 10 * margin, SCAN_RADII + 4, kth_distance(k + 2 * margin))
        if listing.ragged or worth_combing:
            listing.look_closer(int(np.clip(SPARE_QUERIES / self.n_features, 3, 16)))
            yield from listing.complete(k, self._tolerance, spare=margin // 2)
            yield from listing.scan(k + 2 * margin, 2 * SCAN_RADII, kth_distance(k))
