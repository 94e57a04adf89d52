"""The search for a row's nearest flip, simplest flips and interactions, within one budget.

Its steps are those of "Nearest and simplest flips" in docs/method.md.
"""

from dataclasses import replace

import numpy as np

from dfest_cli.core import Explanation, Problem, Space
from dfest_cli.core.arrays import Floats
from dfest_cli.core.budget import Budget
from dfest_cli.core.explanation import Stopped
from dfest_cli.core.steps import Asking, relay, together
from dfest_cli.search.asking import limited, remembered, until, widened
from dfest_cli.search.nearest import slopes, starts
from dfest_cli.search.nearest.profiles import Climber
from dfest_cli.search.nearest.tightening import pull_back, shrink
from dfest_cli.search.nearest.tuning import CONVERGED, FLATNESS_QUERIES, LEAST_PROFILE
from dfest_cli.search.plane import FEW_FEATURES, ON_BOUNDARY, is_flat
from dfest_cli.search.row import methods
from dfest_cli.search.row.parts import Parts
from dfest_cli.search.row.shares import usual_budget

MOST_SEEDS = 4
PROBES = 7  # So many probes in one call cut a bracket to an eighth.
QUIET_ROUNDS = 2  # Most rows have a first flip after so many batches.


class RowSearch:
    """It may spend all that the problem's oracle has left, or the usual budget if that has none."""

    def __init__(
        self, problem: Problem, rng: np.random.Generator, max_changes: int | None = None
    ) -> None:
        queries = problem.oracle.remaining
        if queries == np.inf:
            queries = usual_budget(problem.space.n_moving, problem.top_k)
        self._problem = problem
        self._space = problem.space
        self._has_scores = problem.oracle.has_scores
        self._rng = rng
        self._budget = Budget(queries)
        self._parts = Parts(problem, self._budget, max_changes, rng)
        self._frontier = self._parts.frontier
        self._margins_seen: set[float] = set()
        self._has_tried_everything = False

    def steps(self) -> Asking[Explanation]:
        """It yields allowed offsets, and is sent their margins."""
        search = remembered(self._search(), self._frontier.offer)
        yield from limited(relay(search, self._counted), self._budget, self._parts.most_calls)
        others = self._frontier.flips()
        explanation = Explanation.from_search(self._interactions(), others, self._space.cost)
        return replace(explanation, stopped=self._why_stopped())

    def _search(self) -> Asking[None]:
        if moves := starts.all_moves(self._space, self._budget.left):
            yield from self._try_everything(moves)
            return

        seeds = yield from self._first_flips()
        # Far past the boundary a score may be saturated, so it is judged near the boundary.
        drawn_in = yield from shrink(self._frontier, seeds[:1], rounds=4, probes=1)
        seeds = np.concatenate([drawn_in, seeds[1:MOST_SEEDS]])

        if self._has_scores and (yield from slopes.is_smooth(self._frontier, seeds[0], self._rng)):
            yield from methods.by_slopes(self._parts, seeds)
        elif self._scores_say_more_than_labels and not (yield from self._is_rounded(seeds[0])):
            yield from methods.by_profiles(self._parts, seeds)
        else:
            yield from methods.by_labels_alone(self._parts, seeds)

        best = self._frontier.members()
        for_the_others = Budget(self._budget.left / 2)
        yield from together(
            self._polish(best[-1:]), limited(self._polish(best[:-1]), for_the_others)
        )

    def _try_everything(self, moves: list[list[tuple[int, float]]]) -> Asking[None]:
        yield from starts.fewest_changes(self._frontier, moves, self._budget.left, stop=False)
        self._has_tried_everything = True
        # Every point has been asked about, so the interactions come from memory.
        yield from self._parts.interactions(self._frontier.flips())

    def _first_flips(self) -> Asking[Floats]:
        problem, frontier = self._problem, self._frontier
        seeds = None

        def from_rows_and_draws() -> Asking[None]:
            nonlocal seeds
            seeds = yield from starts.first_flips(
                frontier, problem.background, problem.more_background, self._rng
            )

        def from_the_row() -> Asking[None]:
            for _ in range(QUIET_ROUNDS):
                yield np.empty((0, frontier.n_features))
            yield from self._parts.single_changes(self._budget.left / 2)
            if self._has_scores:
                climber = Climber(frontier, {}, self._rng)
                yield from climber.climb(np.zeros(frontier.n_features), 4 * LEAST_PROFILE)

        yield from until(together(from_rows_and_draws(), from_the_row()), lambda: frontier.found)
        return frontier.members()[::-1] if seeds is None else seeds

    @property
    def _scores_say_more_than_labels(self) -> bool:
        return len(self._margins_seen) > 2

    def _is_rounded(self, flip: Floats) -> Asking[bool]:
        """Whether the score's steps hide a smooth boundary, of which labels tell more."""
        if self._budget.left < FLATNESS_QUERIES or slopes.fine(self._space).sum() < FEW_FEATURES:
            return False
        rounds = int(np.ceil(-np.log(ON_BOUNDARY) / np.log(PROBES + 1)))
        on_boundary = yield from shrink(self._frontier, flip[None], rounds, PROBES)
        return (yield from is_flat(self._space, on_boundary[0], self._rng))

    def _polish(self, flips: Floats) -> Asking[None]:
        pulled = yield from pull_back(self._frontier, flips, passes=3, least=CONVERGED)
        yield from shrink(self._frontier, pulled, rounds=3, probes=PROBES)

    def _counted(self, offsets: Floats) -> Asking[Floats]:
        self._parts.calls += 1
        margins: Floats = yield offsets
        if not self._scores_say_more_than_labels:
            self._margins_seen.update(margins[np.isfinite(margins)].tolist())
        return margins

    def _interactions(self) -> Floats:
        top_k, ranking = self._problem.top_k, self._parts.clusters.ranking
        interactions = widened(self._space, ranking.rays[ranking.top(top_k)].offsets())
        # Clusters are ranked by Euclidean length, which may be less than their distance.
        interactions = interactions[self._problem.is_within_radius(interactions)]
        if len(interactions) or not top_k or not self._frontier.found:
            return interactions
        # The queries ran out, but a flip of one number is a cluster too.
        simplest = self._frontier.members()[:1]
        moves_a_number = simplest[:, : self._space.n_numbers].any(axis=1)
        return np.asarray(simplest[(Space.changes(simplest) == 1) & moves_a_number])

    def _why_stopped(self) -> Stopped:
        if self._has_tried_everything:
            return "space"
        return "budget" if self._budget.left < 1 else "done"
