"""Asks about points on clusters' rays, and remembers how far out each ray has been tried."""

import numpy as np

from dfest_cli.core.arrays import Clusters, Indices, Mask
from dfest_cli.core.clusters import norms
from dfest_cli.core.steps import Asking
from dfest_cli.search.clusters.moves import keys
from dfest_cli.search.interactions.standings import Probes, Standings
from dfest_cli.search.nearest.team import Team
from dfest_cli.search.rays import bracket

FOUND = np.inf  # A ray that has flipped counts as tried all the way.


class Prober:
    """For the rows of one team.

    Attributes:
        least, greatest: (n, 1, numbers), the signs that each number may take.
        max_radius: (n, 1).
    """

    def __init__(self, team: Team) -> None:
        numbers = slice(team.spaces.n_numbers)
        self._team = team
        self.least = np.sign(team.spaces.lower[:, None, numbers]).astype(np.int8)
        self.greatest = np.sign(team.spaces.upper[:, None, numbers]).astype(np.int8)
        self.max_radius = np.array([[frontier.max_radius] for frontier in team.frontiers])
        self._tried: dict[tuple[int, int], float] = {}

    def fresh(self, probes: Probes, standings: Standings) -> Probes:
        """Those that could find a new cluster, cut to the moves that are allowed."""
        clusters = np.clip(probes.clusters, self.least, self.greatest)
        limits = np.minimum(standings.limits(clusters), self.max_radius) * clusters.any(axis=2)
        radii = np.minimum(probes.radii, limits[..., None])
        outermost = radii.max(axis=2)
        places = outermost.nonzero()
        is_stale = []
        for name, radius in zip(_names(clusters, places), outermost[places].tolist(), strict=True):
            tried = self._tried.get(name, 0)
            is_stale.append(tried >= radius)
            self._tried[name] = max(tried, radius)
        radii[places] *= np.logical_not(is_stale)[:, None]
        return Probes(clusters, radii)

    def ask(self, probes: Probes) -> Asking[Mask]:
        """Whether each ray flips at each of its radii.

        It counts as flipping only once every feature that it names has really moved. Else the top
        k would fill with one flip under many names.
        """
        spaces = self._team.spaces
        moves = probes.radii / norms(probes.clusters)[..., None]
        which, radius = np.nonzero(moves.any(axis=0))
        offsets = np.zeros((spaces.n_rows, len(which), spaces.n_coordinates))
        offsets[..., : spaces.n_numbers] = probes.clusters[:, which] * moves[:, which, radius, None]
        allowed = spaces.project(offsets)
        is_whole = (np.sign(allowed) == np.sign(offsets)).all(axis=2) & offsets.any(axis=2)
        flipped = np.zeros(moves.shape, dtype=bool)
        flipped[:, which, radius] = (yield from self._team.ask(allowed, is_whole)) > 0
        return flipped

    def newcomers(self, probes: Probes, flipped: Mask) -> Standings:
        """The clusters that have now flipped for the first time."""
        shape = flipped.shape[:2]
        low, high = bracket(np.zeros(shape), np.full(shape, np.inf), probes.radii, flipped)
        places = (high < np.inf).nonzero()
        was_found = []
        for name in _names(probes.clusters, places):
            was_found.append(self._tried.get(name) == FOUND)
            self._tried[name] = FOUND
        high[places] = np.where(was_found, np.inf, high[places])
        return Standings.of(probes.clusters, low, high)


def _names(clusters: Clusters, places: tuple[Indices, ...]) -> list[tuple[int, int]]:
    return list(zip(places[0].tolist(), keys(clusters[places]), strict=True))
