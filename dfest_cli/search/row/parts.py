"""What the three methods of a row's search have in common: its record, its limits, and parts."""

import numpy as np

from dfest_cli.core import Problem
from dfest_cli.core.arrays import Floats
from dfest_cli.core.budget import Budget
from dfest_cli.core.clusters import axes
from dfest_cli.core.steps import Asking, together
from dfest_cli.search.asking import by_labels, confined, limited, remembered
from dfest_cli.search.clusters.search import ClusterSearch
from dfest_cli.search.clusters.uniform import Ways
from dfest_cli.search.nearest import starts
from dfest_cli.search.nearest.frontier import Frontier
from dfest_cli.search.nearest.tuning import AXIS_RADII, MOST_CALLS, POLISH_CALLS, PRECISION
from dfest_cli.search.rays import first_flips, measure
from dfest_cli.search.row.shares import Shares, usual_budget

WIDE = 1000  # Above so many coordinates, one batch of offsets takes several calls.
SINGLES_PRECISION = 0.01  # Polishing does the rest.


class Parts:
    """Each part is a search that is sent margins. The flips that it sees reach the `frontier`."""

    def __init__(
        self, problem: Problem, budget: Budget, max_changes: int | None, rng: np.random.Generator
    ) -> None:
        space = problem.space
        self.space = space
        self.budget = budget
        self.rng = rng
        self.frontier = Frontier(space, problem.max_radius, max_changes)
        self._top_k = problem.top_k

        self.calls = 0
        times_usual = budget.left / usual_budget(space.n_moving)
        self.most_calls = MOST_CALLS * max(1, times_usual, len(space.free) / WIDE)

        # The paper's clusters are a matter of numbers, which are the first coordinates.
        may_fall = np.sign(space.lower[: space.n_numbers]).astype(np.int8)
        may_rise = np.sign(space.upper[: space.n_numbers]).astype(np.int8)
        self.clusters = ClusterSearch(
            max(1, space.n_numbers),
            max(1, problem.top_k),
            problem.max_radius,
            rng,
            ways=Ways(may_fall, may_rise),
            minimal=True,
            precision=PRECISION,
        )

    @property
    def calls_before_polishing(self) -> float:
        return self.most_calls - self.calls - POLISH_CALLS

    def shares(self) -> Shares:
        return Shares.of(self.budget, self.space.n_numbers, self._top_k)

    def side_by_side(
        self, nearest: Asking[None] | None, simplest: Asking[None], slopes: Floats | None = None
    ) -> Asking[None]:
        """Runs those searches and the one for interactions together, as calls cost the most."""
        shares = self.shares()
        if not self.space.n_numbers:
            shares = shares.for_categories_alone()
        if nearest is None:
            shares = shares.without_nearest()
        interactions = self.interactions(self.frontier.members(), slopes)

        capped = []
        for search, share in zip((nearest, simplest, interactions), shares, strict=True):
            if search is not None:
                capped.append(
                    limited(remembered(search), Budget(share), self.calls_before_polishing)
                )
        yield from together(*capped)

    def interactions(self, flips: Floats, slopes: Floats | None = None) -> Asking[None]:
        """The top clusters, starting from the slopes or else from the directions of the flips."""
        n_numbers = self.space.n_numbers
        if not n_numbers or not self._top_k:
            return
        if slopes is not None:
            slopes = slopes[:n_numbers]
        search = self.clusters.from_hints(flips[:, :n_numbers], slopes)
        yield from confined(self.space, by_labels(search))

    def single_changes(self, most_swaps: float) -> Asking[None]:
        """Each number alone, and beside that the fewest changes of category."""
        yield from together(self._single_numbers(), self._swaps(most_swaps))

    def _single_numbers(self) -> Asking[None]:
        space, n_numbers = self.space, self.space.n_numbers
        room = np.concatenate([space.upper[:n_numbers], -space.lower[:n_numbers]])
        room = np.minimum(room, self.frontier.max_radius)
        can_move = room > 0
        probing = first_flips(axes(n_numbers)[can_move], room[can_move, None] * AXIS_RADII)
        rays = yield from confined(space, by_labels(probing))

        could_be_nearest = rays.low < rays.high.min(initial=np.inf)
        yield from confined(space, by_labels(measure(rays[could_be_nearest], SINGLES_PRECISION)))

    def _swaps(self, most_queries: float) -> Asking[None]:
        n_numbers = self.space.n_numbers
        categories = []
        for moves in self.space.listed_moves():
            coordinates = [coordinate for coordinate, _ in moves]
            if coordinates and coordinates[0] >= n_numbers:
                categories.append(moves)
        if not n_numbers:
            most_queries = self.budget.left
        return starts.fewest_changes(self.frontier, categories, most_queries, stop=True)
