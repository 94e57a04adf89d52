"""The search for a row's options. Its steps are those of "Options" in docs/method.md."""

from dataclasses import dataclass

import numpy as np

from dfest_cli.core import Problem, Space
from dfest_cli.core.arrays import Floats
from dfest_cli.core.budget import Budget
from dfest_cli.core.steps import Asking
from dfest_cli.search.advice.combining import draw_in, exchange_partners, levers_of, try_sets
from dfest_cli.search.advice.lines import Lines
from dfest_cli.search.advice.routes import SPARE_ROUTES, Routes
from dfest_cli.search.advice.singles import sweep_singles
from dfest_cli.search.asking import limited, remembered

SINGLES_SHARE, SETS_SHARE = 0.5, 0.2  # The rest of the queries draw the flips in.
REAL_ROWS = 32


@dataclass
class OptionSearch:
    """
    Attributes:
        usual: the row's space, held to usual points. Single changes may use all of it.
        typical: the same, held more strictly, since several changes are drawn in to its edge.
        known: (n, d) flips that the row's own search has found.
    """

    problem: Problem
    usual: Space
    typical: Space
    known: Floats
    lines: Lines
    count: int
    seed: int

    def steps(self, queries: float) -> Asking[Floats]:
        """It gives the best routes, which may be more than `count`."""
        routes = Routes(self.usual, self.problem.max_radius)
        routes.offer(self.known[self.usual.permits(self.usual.decode(self.known))])
        yield from limited(remembered(self._search(routes, queries), routes.offer), Budget(queries))
        return routes.best(self.count + SPARE_ROUTES)

    def _search(self, routes: Routes, queries: float) -> Asking[None]:
        space, count, real_rows = self.typical, self.count, self.problem.background
        swept = yield from sweep_singles(
            self.usual, self.lines, real_rows, SINGLES_SHARE * queries, count
        )
        if len(routes.lone_features) >= count or space.n_moving - len(routes.lone_features) < 2:
            return

        n_real = int(min(REAL_ROWS, SETS_SHARE * queries / 2))
        starts = np.vstack([self.known, real_rows[:n_real]])
        starts[:, np.isin(space.free, routes.lone_features)] = 0
        starts = space.project(starts)
        flipping = np.vstack([self.known, starts[(yield starts) > 0]])
        levers = yield from levers_of(space, swept, flipping, routes)
        yield from try_sets(space, levers, routes, count, SETS_SHARE * queries)
        yield from exchange_partners(space, routes, count)
        for_the_rest = (1 - SINGLES_SHARE - SETS_SHARE) * queries
        yield from draw_in(space, routes, count, for_the_rest, np.random.default_rng(self.seed))
