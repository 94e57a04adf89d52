"""The search for the top clusters, from whatever the model shows: scores, a plane, or labels."""

from dataclasses import replace
from itertools import islice

import numpy as np

from dfest_cli.core import Explanation, Problem, Space
from dfest_cli.core.arrays import Floats, batches, lengths
from dfest_cli.core.budget import Budget
from dfest_cli.core.clusters import by_alignment
from dfest_cli.core.cost import require_euclidean
from dfest_cli.core.steps import CALL_CELLS, Asking, drive
from dfest_cli.search.asking import by_labels, limited, remembered
from dfest_cli.search.clusters.scored import Scoreboard
from dfest_cli.search.clusters.search import ClusterSearch
from dfest_cli.search.clusters.tuning import (
    BISECTION_QUERIES,
    CANDIDATES,
    DRAWS_PER_ORTHANT,
    FIRST_DRAWS,
    FORGETTING,
    KEPT_BACK,
    MANY_FEATURES,
    MOST_DRAWS,
    MOST_OPTIMA,
    PATIENCE,
    PLANE_QUERIES,
    PLANE_SHARE,
    QUERIES_PER_PRECURSOR,
    RING,
    SCORED_RADIUS,
    SCORED_RESTARTS,
    SLOPE_STEP,
)
from dfest_cli.search.clusters.uniform import random_signs
from dfest_cli.search.nearest.frontier import Frontier
from dfest_cli.search.nearest.starts import blind_draws
from dfest_cli.search.nearest.tightening import pull_back, shrink
from dfest_cli.search.plane import FEW_FEATURES, FULL_COVARIANCE, ON_BOUNDARY, Plane, is_flat
from dfest_cli.search.rays import Rays, measure


def find_clusters(problem: Problem, search: ClusterSearch) -> Explanation:
    """The top k, and the nearest flip that was seen on the way."""
    require_euclidean(problem.space.cost, "the search for clusters")
    oracle = problem.oracle
    run = _Run(problem, search, Budget(oracle.remaining))
    steps = remembered(run.steps(oracle.has_scores), run.frontier.offer)
    drive(limited(steps, run.budget), oracle.margins)

    ranking = search.ranking
    top = ranking.rays[ranking.top(problem.top_k)].offsets()
    nearest = run.frontier.nearest()[None] if run.frontier.found else top[:0]
    explanation = Explanation.from_search(top, nearest, problem.space.cost)
    return replace(explanation, stopped="budget" if run.budget.ran_out else "done")


class _Run:
    def __init__(self, problem: Problem, search: ClusterSearch, budget: Budget) -> None:
        self.frontier, self.budget = Frontier(problem.space, problem.max_radius, None), budget
        self._problem, self._search, self._rng = problem, search, search.rng
        self._d, self._k = problem.n_features, problem.top_k

    def steps(self, has_scores: bool) -> Asking[None]:
        search = self._search
        search.enter_phase("uniform")
        if (
            has_scores
            and (slopes := (yield from self._slopes())) is not None
            and (yield from self._by_scores(slopes))
        ):
            return
        count = int(min(search.precursors, max(2, self.budget.left / QUERIES_PER_PRECURSOR)))
        starts = yield from by_labels(
            search.starts.first(count, self._problem.background, 2 * count)
        )
        starts = starts if len(starts) else (yield from self._blind_starts())
        search.enter_phase("cluster")
        normal = (yield from self._normal(starts)) if len(starts) else None
        if normal is not None and (yield from self._along(normal)):
            yield from by_labels(search.rank_by(normal))
        else:
            search.prune()
            yield from by_labels(search.descend_from(starts))
            yield from by_labels(search.list_roughly())
            yield from self._corner()
        yield from by_labels(search.finish())

    def _slopes(self) -> Asking[Floats | None]:
        """At the point itself, if the score is smooth there."""
        own, nudged = (
            yield np.array([0, 1])[:, None]
            * random_signs((self._d,), self._rng)
            * SLOPE_STEP
            / self._d**0.5
        )
        if own == nudged or self.budget.left < 2 * self._d + self._k:
            return None
        slopes = np.empty(self._d)
        for batch in batches(self._d, self._d):
            at = np.arange(self._d)[batch]
            slopes[batch] = (yield (at[:, None] == np.arange(self._d)) * SLOPE_STEP) - own
        return slopes

    def _by_scores(self, slopes: Floats) -> Asking[bool]:
        """Returns whether that led to a flip."""
        search, k, d = self._search, self._k, self._d
        radius = min(SCORED_RADIUS, self._problem.max_radius)
        board = Scoreboard(d, radius, CANDIDATES * k, self._rng)
        search.enter_phase("cluster")

        def climbing() -> Asking[None]:
            ranked = islice(by_alignment(slopes), CANDIDATES * k if slopes.any() else 0)
            clusters = np.array(
                [*(cluster for _, cluster in ranked), random_signs((d,), self._rng)]
            )
            yield from board.climb(clusters[(yield from board.score(clusters)).argmax()])
            idle = 0
            while True:
                yield from board.combine(k)
                if idle >= min(PATIENCE, 2 * len(board.optima) - 1 if board.optima else PATIENCE):
                    return
                is_new = yield from board.restart(min(SCORED_RESTARTS << idle, 4 << min(d, 20)))
                idle = 0 if is_new and len(board.optima) < MOST_OPTIMA else idle + 1

        to_verify = 2 * k + BISECTION_QUERIES
        yield from limited(climbing(), Budget(self.budget.left * (1 - KEPT_BACK) - to_verify))
        clusters = board.top(CANDIDATES * k)[0]
        if not len(clusters) or not (yield from by_labels(search.verify_roughly(clusters[:k]))):
            return False
        if not (yield from self._along(slopes)):
            yield from self._corner()
        yield from by_labels(search.verify(clusters))
        search.prune()
        # Among several basins a steep one hides from the scores, so labels get the last word.
        if has_basins := len(board.optima) > 1:
            yield from by_labels(search.note_optima(np.array(board.optima)))
        yield from by_labels(search.finish(restarts=has_basins))
        return True

    def _normal(self, starts: Rays) -> Asking[Floats | None]:
        """From labels, that of the boundary, if it is flat."""
        d, rng = self._d, self._rng
        # Without a full covariance the fit costs more than it saves, unless a budget cuts the rest.
        if d < FEW_FEATURES or (d > FULL_COVARIANCE and self.budget.left > 100 * d):
            return None
        start = starts[starts.high.argsort()[:1]]
        yield from by_labels(measure(start, ON_BOUNDARY))
        flip = start.offsets()[0]
        if not (yield from is_flat(self._problem.space, flip, rng)):
            return None
        plane, count = Plane(self._problem.space, flip, roughness=0), max(FEW_FEATURES, d // 2)
        queries = min(PLANE_QUERIES * d, self.budget.left * PLANE_SHARE)
        for spent in range(0, int(queries), count):
            # On one ring around its nearest point, where a boundary that curves evenly is flat.
            centre = plane.weights / (plane.weights @ plane.weights)
            asked = centre + _sideways(rng.normal(size=(count, d)), centre, RING)
            plane.learn(asked, (yield from self.frontier.ask(asked)))
            plane.forget(FORGETTING * count / d * (1 - spent / queries))
        return plane.weights

    def _along(self, slopes: Floats) -> Asking[bool]:
        """The flip along the slopes, if that is nearer than all so far."""
        if not slopes.any():
            return False
        radius = (
            self.frontier.distances_to_beat()[-1]
            if self.frontier.found
            else self._problem.max_radius
        )
        aim = slopes[None] * (radius / lengths(slopes))
        if is_nearer := bool((yield from self.frontier.ask(aim))[0]):
            yield from shrink(
                self.frontier, aim, rounds=int(np.clip(self.budget.left / 3, 1, 12)), probes=1
            )
        return is_nearer

    def _corner(self) -> Asking[None]:
        """A ray through a few thresholds passes all but one of them by more than it needs."""
        if self.frontier.found and Space.changes(self.frontier.nearest()) < MANY_FEATURES:
            pulling = pull_back(self.frontier, self.frontier.nearest()[None], passes=2, least=0.01)
            yield from limited(pulling, Budget(self.budget.left / 10))

    def _blind_starts(self) -> Asking[Rays]:
        """Where no ray on the ladder flips, a thin band or a long conjunction still may."""
        d, count, spent = self._d, FIRST_DRAWS, 0
        most = min(MOST_DRAWS, DRAWS_PER_ORTHANT * 2**d) if self.budget.limit == np.inf else np.inf
        while spent < most:
            draws = blind_draws(self.frontier, count, self._problem.max_radius, self._rng)[
                : count // 2
            ]
            if len(flips := draws[(yield from self.frontier.ask(draws))]):
                flips = flips[np.argsort(lengths(flips))[:2]]
                self._search.screened = max(self._search.screened, 2 * spent)  # others are as rare
                return Rays.flipping_at(np.sign(flips).astype(np.int8), lengths(flips))
            spent, count = spent + len(draws), min(2 * count, max(FIRST_DRAWS, CALL_CELLS // d))
        return self._search.ranking.rays[:0]


def _sideways(steps: Floats, axis: Floats, share: float) -> Floats:
    """At right angles to the axis, and this share of its length."""
    steps = steps - np.outer(steps @ axis, axis) / (axis @ axis)
    return np.asarray(steps * (share * lengths(axis) / lengths(steps))[:, None])
