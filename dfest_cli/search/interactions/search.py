"""Rows' interactions: the nearest clusters of their numbers that need each of their features."""

from math import ceil

import numpy as np

from dfest_cli.core import Problem, Space
from dfest_cli.core.arrays import Floats
from dfest_cli.core.steps import Asking
from dfest_cli.search.interactions.rounds import WIDEST_ROUND, Rounds
from dfest_cli.search.nearest.frontier import Frontier
from dfest_cli.search.nearest.team import Team

# Rounds that explore, and then those that only measure.
USUAL_ROUNDS, BRIEF_ROUNDS = (30, 8), (5, 5)


class Interactions:
    """Those of all the rows of a ledger. They outlive a search, which may stop at any call."""

    def __init__(self, top_k: int, is_brief: bool = False) -> None:
        self.top_k = top_k
        self._exploring, self._measuring = BRIEF_ROUNDS if is_brief else USUAL_ROUNDS
        self._searches: dict[int, tuple[Rounds, int]] = {}

    def search(
        self,
        team: Team,
        calls: int,
        slopes: Floats | None,
        rng: np.random.Generator,
        is_from_memory: bool = False,
    ) -> Asking[None]:
        """For rows that have a flip. It starts from their flips, and from any (n, axes) slopes."""
        if not team.spaces.n_numbers or not self.top_k:
            return
        search = Rounds(team, self.top_k, rng, is_from_memory)
        self._searches.update({row: (search, line) for line, row in enumerate(team.rows.tolist())})
        turns = ceil(self.top_k / WIDEST_ROUND)
        rounds = min(calls - turns - 1, turns * (self._exploring + self._measuring))
        yield from search.start(slopes)
        for left in range(rounds, 0, -1):
            if not (yield from search.round(may_explore=left > turns * self._measuring)):
                return

    def flips(self, row: int, problem: Problem, frontier: Frontier) -> Floats:
        """One on the ray of each of the row's top clusters so far, in their order."""
        space = problem.space
        flips: Floats = np.empty((0, len(space.free)))
        if row in self._searches:
            search, line = self._searches[row]
            flips = space.project(search.top_offsets(line))
        # Clusters are ranked by Euclidean length, which may be less than their distance.
        flips = flips[problem.is_within_radius(flips)]
        if len(flips) or not self.top_k or not frontier.found:
            return flips
        # The queries ran out, but a flip of one number is a cluster too.
        simplest = frontier.members()[:1]
        moves_a_number = simplest[:, : space.n_numbers].any(axis=1)
        return np.asarray(simplest[(Space.changes(simplest) == 1) & moves_a_number])
