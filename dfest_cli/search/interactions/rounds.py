"""The rounds of a team's search for interactions.

A round is one call. It narrows the rays that could reach the top, tries the best without each of
their features, probes their neighbours, and tries a few mixtures. The last rounds only measure.
"""

from math import ceil

import numpy as np

from dfest_cli.core.arrays import Clusters, Floats, Mask, batches, lengths
from dfest_cli.core.clusters import norms
from dfest_cli.core.steps import Asking
from dfest_cli.search.clusters.uniform import random_signs
from dfest_cli.search.interactions import candidates
from dfest_cli.search.interactions.prober import Prober
from dfest_cli.search.interactions.standings import Probes, Standings
from dfest_cli.search.nearest.frontier import NEGLIGIBLE
from dfest_cli.search.nearest.ledger import in_step
from dfest_cli.search.nearest.team import Team
from dfest_cli.search.rays import bracket, offsets_at

PRECISION = 1e-6  # This is of an interaction's distance. Its values are then rounded.
WIDEST_ROUND = 32  # A round serves so many places. A longer list takes further rounds.
MEASURING_QUERIES = 22  # So many are kept for each place.
ROUGH_PROBES, FINE_PROBES = 2, 3
MIXTURES, DENSE_MIXTURES = 10, 4
WORKED_ON, NARROWED, EXPANDED = 1.5, 2, 0.25  # These are multiples of the places.
FIRST_REACH = 1.5  # Neighbours are first probed within this multiple of a cluster's own radius.
FARTHEST_MIXTURE = 2  # This is in spans, while the list has room. The nearest is a tenth of it.


class Rounds:
    """Each step of a round chooses its probes, waits for the call, and returns its newcomers."""

    def __init__(self, team: Team, k: int, rng: np.random.Generator, is_from_memory: bool) -> None:
        self._team = team
        self._k = k
        self._rng = rng
        self._is_from_memory = is_from_memory
        self._prober = Prober(team)
        self._width = min(k, WIDEST_ROUND)
        self._standings = Standings.empty(len(team.rows), k, team.spaces.n_numbers)
        self._is_worked_on = np.arange(self._standings.high.shape[1]) < WORKED_ON * k
        self._cores: list[Probes] = []  # These lack all that the last trimming found needless.

    def start(self, slopes: Floats | None) -> Asking[None]:
        n_numbers, prober = self._team.spaces.n_numbers, self._prober
        nearest = self._nearest()
        flips = self._team.members()[..., :n_numbers]
        # Behind a plane, the nearest flip lies along the slopes.
        slopes = flips[:, 0] if slopes is None else slopes[:, :n_numbers]
        may_move = np.where(slopes > 0, prober.greatest[:, 0], prober.least[:, 0]) != 0
        aligned = candidates.best_aligned(slopes * may_move, 2 * self._k, nearest)
        for part in batches(2 * self._k, 1, 2 * WIDEST_ROUND):
            self._take_in([(yield from self._try(Probes._make(x[:, part] for x in aligned)))])
        toward_flips = candidates.toward(flips, nearest)
        singles = candidates.single_features(n_numbers, nearest)
        self._take_in((yield from in_step(self._try(toward_flips), self._try(singles))))

    def round(self, may_explore: bool) -> Asking[bool]:
        """Returns whether any row had something left to do."""
        standings = self._standings
        left = np.full((len(standings.high), 1), np.inf)
        if not self._is_from_memory:
            left = self._team.left[:, None]
        explores = may_explore & (left > MEASURING_QUERIES * self._k)
        kth = np.minimum(standings.high[:, self._k - 1, None], self._prober.max_radius)

        tolerance = np.where(explores, standings.tolerance, PRECISION)
        ceilings = np.minimum(standings.high, kth) * (1 - tolerance)
        is_wide = (standings.high < np.inf) & (standings.low < ceilings) & (left >= 1)
        is_ready = standings.is_measured & self._is_worked_on & (left >= 1)
        is_untrimmed = is_ready & ~standings.is_minimal
        is_waiting = is_ready & standings.is_minimal & (standings.expanded < kth) & explores
        has_cores = any(cores.radii.any() for cores in self._cores)
        if not (explores.any() or is_wide.any() or is_untrimmed.any() or has_cores):
            return False
        _, *newcomers = yield from in_step(
            self._narrow(is_wide, kth, tolerance, explores),
            self._trim(is_untrimmed),
            self._expand(is_waiting, kth),
            self._mix(explores),
            *map(self._try, self._cores),
        )
        self._take_in(newcomers)
        return True

    def top_offsets(self, line: int) -> Floats:
        standings, spaces = self._standings, self._team.spaces
        top = np.flatnonzero(standings.high[line, : self._k] < np.inf)
        offsets = np.zeros((len(top), spaces.n_coordinates))
        radii = standings.high[line, top, None]
        offsets[:, : spaces.n_numbers] = offsets_at(standings.clusters[line, top], radii)
        return offsets

    def _narrow(
        self, is_wide: Mask, kth: Floats, tolerance: Floats, explores: Mask
    ) -> Asking[None]:
        standings = self._standings
        at, is_real = standings.first(is_wide, NARROWED * self._width + 1)
        clusters, low = standings.clusters[at], standings.low[at]
        high = np.where(is_real, np.minimum(standings.high[at], kth), 1)
        limits = standings.limits(clusters)
        may_be_padded = is_real & (limits < high)
        is_outside = at[1] >= self._k

        counts = np.where(explores, ROUGH_PROBES, FINE_PROBES)
        counts = np.where(is_outside | may_be_padded, 1, counts) * is_real
        floor = np.where(low > 0, low, 0.9 * np.minimum(self._nearest(), high))
        shares = np.arange(1, FINE_PROBES + 1) / (counts[..., None] + 1)
        radii = floor[..., None] * (high / floor)[..., None] ** np.minimum(shares, 1)
        # One query rules out most runners-up, and measures a newcomer that shares a threshold.
        just_inside = high * (1 - tolerance[at] / 2)
        radii[..., 0] = np.where(is_outside | (low == 0), just_inside, radii[..., 0])
        radii[..., 0] = np.where(may_be_padded, limits, radii[..., 0])
        radii *= np.arange(FINE_PROBES) < counts[..., None]

        flipped = yield from self._prober.ask(Probes(clusters, radii))
        standings.low[at], high = bracket(low, standings.high[at], radii, flipped)
        standings.high[at] = np.where(may_be_padded & ~flipped[..., 0], np.inf, high)

    def _trim(self, is_untrimmed: Mask) -> Asking[Standings]:
        """A cluster gives way to any part of it that flips with the same moves."""
        standings = self._standings
        at, is_real = standings.first(is_untrimmed, self._width)
        clusters = standings.clusters[at]
        moves = np.where(is_real, standings.high[at], 0) / norms(clusters)
        parts = candidates.trimmed(clusters, self._rng)
        radii = moves[..., None] * norms(parts) * (norms(parts) < norms(clusters)[..., None])
        probes = _listed(parts, radii)
        flipped = yield from self._prober.ask(probes)
        is_needless = flipped.reshape(radii.shape)
        cores = clusters * ((parts != 0) | ~is_needless[..., None]).all(axis=2)
        self._cores = [Probes(cores, (moves * norms(cores) * is_needless.any(axis=2))[..., None])]
        standings.high[at] = np.where(is_needless.any(axis=2), np.inf, standings.high[at])
        standings.is_minimal[at] |= is_real
        return self._prober.newcomers(probes, flipped)

    def _expand(self, is_waiting: Mask, kth: Floats) -> Asking[Standings]:
        standings = self._standings
        at, is_real = standings.first(is_waiting, ceil(EXPANDED * self._width))
        before = standings.expanded[at]
        reach = np.where(before > 0, kth, np.minimum(kth, FIRST_REACH * standings.high[at]))
        standings.expanded[at] = np.where(is_real, reach, before)
        neighbours = candidates.neighbours(standings.clusters[at], self._rng)
        radii = np.broadcast_to((reach * is_real)[..., None], neighbours.shape[:3])
        return self._try(_listed(neighbours, radii))

    def _mix(self, explores: Mask) -> Asking[Standings]:
        standings, k = self._standings, self._k
        mixtures = candidates.mixtures(standings.clusters[:, : 2 * k], MIXTURES, self._rng)
        far = FARTHEST_MIXTURE * self._team.spaces.unit[:, None] / 10 ** self._rng.random(MIXTURES)
        far = np.maximum(far, candidates.AXIS_RADIUS * self._nearest())
        kth = standings.high[:, k - 1, None]
        # Dense clusters meet the most conjunctions, and are worth it while the list has room.
        is_dense = (kth == np.inf)[..., None] & (np.arange(MIXTURES) < DENSE_MIXTURES)[:, None]
        mixtures = np.where(is_dense, random_signs(mixtures.shape[1:], self._rng), mixtures)
        radii = np.where(kth < np.inf, kth, far) * explores
        return self._try(Probes(mixtures, radii[..., None]))

    def _try(self, probes: Probes) -> Asking[Standings]:
        probes = self._prober.fresh(probes, self._standings)
        flipped = yield from self._prober.ask(probes)
        return self._prober.newcomers(probes, flipped)

    def _take_in(self, newcomers: list[Standings]) -> None:
        for each in newcomers:
            self._standings = self._standings.joined_by(each)

    def _nearest(self) -> Floats:
        """(n, 1), the length of each row's nearest flip."""
        return np.maximum(lengths(self._team.best()[0]), NEGLIGIBLE)[:, None]


def _listed(clusters: Clusters, radii: Floats) -> Probes:
    """From (n, sources, count, numbers) clusters, each with one radius."""
    n_rows, n_numbers = len(clusters), clusters.shape[3]
    return Probes(clusters.reshape(n_rows, -1, n_numbers), radii.reshape(n_rows, -1, 1))
