"""The default search: start, descend, list the top k, and restart until nothing new turns up."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dfest_cli.core.arrays import Floats, batches
from dfest_cli.core.clusters import axes
from dfest_cli.search import uniform
from dfest_cli.search.descent import descend
from dfest_cli.search.listing import Listing
from dfest_cli.search.moves import keys
from dfest_cli.search.optima import Optima
from dfest_cli.search.ranking import Ranking
from dfest_cli.search.rays import EXACT, Rays, first_flips, race
from dfest_cli.search.steps import Steps, together

ANY_WAY = uniform.Ways()
PRECURSORS = 16
FIRST_LANES = 2
LANES = 4  # descents in one wave of restarts
MOST_WAVES = 24
SCREENED = 128  # restarts tested in a wave; twice as many after each wave that finds nothing
PATIENCE = 4  # such waves in a row, at most; fewer while few optima are known
FEW_FEATURES = 12
SCAN_RADII = 12
SPARE_QUERIES = 200  # what is worth spending on runners-up where the features are few


@dataclass
class ClusterSearch:
    """Finds the `top_k` clusters that flip nearest. Call `run`, or `begin` and then `finish`, once."""

    n_features: int
    top_k: int
    max_radius: float
    rng: np.random.Generator
    precursors: int = PRECURSORS
    astar_budget: int | None = None
    enter_phase: Callable[[str], None] = lambda name: None
    ways: uniform.Ways = ANY_WAY

    def __post_init__(self) -> None:
        self.ranking = Ranking(self.n_features, self.max_radius)
        self._listing = Listing(self.ranking, self.astar_budget or np.inf, self.rng)
        self._optima = Optima(self.n_features, self.max_radius, self.ways, self.rng)
        self._passed: set[int] = set()
        # A marginal feature changes a dense cluster's distance by about 1 part in d^2.
        self._tolerance = min(5e-3, 1 / (4 * self.n_features**2))

    def run(self, background: Floats) -> Steps[Rays]:
        """The steps come in order of their worth, so a budget cuts off the least useful."""
        yield from self.begin(background)
        return (yield from self.finish())

    def begin(self, background: Floats) -> Steps[None]:
        """The first descents."""
        yield from self._descend_from((yield from self._first_starts(background)))

    def finish(self) -> Steps[Rays]:
        yield from self._list_exactly()
        idle = 0
        for wave in range(MOST_WAVES):
            if (yield from self._descend_from((yield from self._restarts(wave, idle)))):
                yield from self._listing.complete(self.top_k, self._tolerance)
                idle = 0
            else:
                yield from self._list_exactly()
                idle += 1
            if idle >= min(PATIENCE, len(self._optima) or PATIENCE):
                break
            if wave % 6 == 5:  # a ragged boundary has no end of optima, and needs a closer look
                yield from self._scan()
                if self._listing.ragged:
                    break
        yield from self._widen()
        yield from self._list_exactly()
        return self.ranking.rays[self.ranking.top(self.top_k)]

    def _descend_from(self, starts: Rays) -> Steps[bool]:
        """Returns whether that led to a new optimum or a nearer top k."""
        self.enter_phase("cluster")
        self._passed.update(self._listing.expanded)
        bar = self.ranking.bar(self.top_k)
        optima, trail = yield from descend(starts, self._passed, self._tolerance, self.rng)
        self.ranking.add(trail)
        self._passed.update(keys(trail.clusters))
        nearer = self.ranking.bar(self.top_k) < bar * (1 - self._tolerance)
        return self._optima.record(optima) or nearer

    def _first_starts(self, background: Floats) -> Steps[Rays]:
        self.enter_phase("uniform")
        first, rest = np.split(background, [uniform.FIRST_ROWS])
        found = yield from together(
            self._random_starts(self.precursors), uniform.other_side(first, 1)
        )
        starts: Rays = found[0]
        rows: Floats = found[1]
        if not len(starts) and not len(rows):
            rows = yield from uniform.other_side(rest, FIRST_LANES)
        if len(rows := rows[:FIRST_LANES]):
            radii = uniform.ladder(len(rows), self.max_radius, ratio=2)
            starts += (yield from race(uniform.toward(rows), radii, heats=2))[0]
        return starts

    def _random_starts(self, count: int) -> Steps[Rays]:
        starts = self.ranking.rays[:0]
        radii = uniform.ladder(FIRST_LANES, self.max_radius)
        for batch in batches(count, self.n_features, 2**24):
            per_lane = -(-len(range(count)[batch]) // FIRST_LANES)
            entrants = uniform.random_signs((FIRST_LANES, per_lane, self.n_features), self.rng)
            starts += (yield from race(self.ways.allow(entrants), radii, heats=1))[0]
        return starts[np.argsort(starts.high, kind="stable")[:FIRST_LANES]]

    def _restarts(self, wave: int, idle: int) -> Steps[Rays]:
        self.enter_phase("uniform")
        count = min(SCREENED << idle, 4 << min(self.n_features, 30))
        if len(self._optima):
            sources = [self._optima.surprises(count)]
        else:
            sources = [self._random_starts(count)]
        if wave == 0:
            sources.append(self._best_axis())
        if len(self._optima) > 1:
            sources.append(self._nearby_starts())
            if self.n_features <= FEW_FEATURES:
                sources.append(self._lucky_starts(count))
        found = yield from together(*sources)
        starts: Rays = sum(found[1:], start=found[0][:LANES])
        return starts

    def _best_axis(self) -> Steps[Rays]:
        radii = (
            self._beyond_bar(1, 1.5) if len(self._optima) else uniform.ladder(1, self.max_radius)
        )
        return (yield from race(axes(self.n_features)[None], radii, heats=2))[0]

    def _nearby_starts(self) -> Steps[Rays]:
        """Where optima are many, good ones tend to share features with other good ones."""
        centres = self.rng.choice(self.ranking.top(3 * self.top_k), FIRST_LANES)
        entrants = self.ways.allow(uniform.around(self.ranking.rays.clusters[centres], 8, self.rng))
        return (yield from race(entrants, self._beyond_bar(FIRST_LANES, 1.5, 3), heats=2))[0]

    def _lucky_starts(self, count: int) -> Steps[Rays]:
        """With few features, basins crowd out dense starts, but blind draws can land in the top."""
        drawn = self.ways.allow(self.rng.integers(-1, 2, (count, self.n_features), dtype=np.int8))
        known = set(self.ranking.keys)
        unseen = {key: i for i, key in enumerate(keys(drawn)) if key not in known}
        drawn = drawn[list(unseen.values())]
        drawn = drawn[drawn.any(axis=1)]
        radii = np.full((len(drawn), 1), self.ranking.bar(6 * self.top_k))
        return (yield from first_flips(drawn, radii))[: 2 * LANES]

    def _beyond_bar(self, n_lanes: int, *ratios: float) -> Floats:
        radii = np.minimum(self.ranking.bar(self.top_k) * np.array(ratios), self.max_radius)
        return np.tile(radii, (n_lanes, 1))

    def _list_exactly(self) -> Steps[None]:
        yield from self._listing.complete(self.top_k, self._tolerance)
        yield from self._listing.complete(self.top_k, EXACT)

    def _scan(self) -> Steps[None]:
        k = self.top_k
        return self._listing.scan(k + min(k, 16), SCAN_RADII, 1.3 * self.ranking.bar(k))

    def _widen(self) -> Steps[None]:
        """Look past the top k, as far as the boundary has shown itself to be uneven."""
        k, listing, bar = self.top_k, self._listing, self.ranking.bar
        margin = min(k, 16)
        yield from self._scan()
        thresholds = listing.ragged or listing.has_thresholds(k)
        if not thresholds and len(self._optima) < 2:
            spare = max(margin // 2, SPARE_QUERIES // (2 * self.n_features))
            yield from listing.complete(k, self._tolerance, spare=spare)
            return
        if listing.ragged:
            listing.look_closer(2)
        yield from listing.complete(k + 2 * margin, self._tolerance)
        yield from listing.scan(k + 10 * margin, SCAN_RADII + 4, bar(k + 2 * margin))
        if listing.ragged or (thresholds and self.n_features <= FEW_FEATURES):
            listing.look_closer(int(np.clip(SPARE_QUERIES / self.n_features, 3, 16)))
            yield from listing.complete(k, self._tolerance, spare=margin // 2)
            yield from listing.scan(k + 2 * margin, 2 * SCAN_RADII, bar(k))
