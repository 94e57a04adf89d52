"""The search for the top clusters, from whatever the model shows: scores, a plane, or labels."""

from dataclasses import replace
from enum import Enum, auto
from itertools import islice

import numpy as np

from dfest_cli.core import Explanation, Problem, Space
from dfest_cli.core.arrays import Floats, batches, lengths
from dfest_cli.core.budget import Budget
from dfest_cli.core.clusters import by_alignment
from dfest_cli.core.cost import require_euclidean
from dfest_cli.core.margins import without_easing
from dfest_cli.core.steps import CALL_CELLS, Asking, drive
from dfest_cli.search.asking import by_labels, limited, remembered
from dfest_cli.search.clusters.scored import Scoreboard
from dfest_cli.search.clusters.search import ClusterSearch
from dfest_cli.search.clusters.tuning import (
    AGREEMENT,
    BISECTION_QUERIES,
    CANDIDATES,
    DRAWS_PER_ORTHANT,
    FIRST_DRAWS,
    KEPT_BACK,
    MANY_FEATURES,
    MEASURING_QUERIES,
    MOST_DRAWS,
    MOST_OPTIMA,
    PATIENCE,
    PLANE_BATCH,
    PLANE_QUERIES,
    QUERIES_PER_PRECURSOR,
    SCORED_RADIUS,
    SCORED_RESTARTS,
    SHORT_A_FEATURE,
    SHORT_BUDGET,
    SLOPE_ROUNDS,
    SLOPE_STEP,
)
from dfest_cli.search.clusters.uniform import random_signs
from dfest_cli.search.nearest.flatness import FEW_FEATURES, ON_BOUNDARY, is_flat
from dfest_cli.search.nearest.frontier import Frontier
from dfest_cli.search.nearest.ledger import alone
from dfest_cli.search.nearest.slopes import descend
from dfest_cli.search.nearest.starts import blind_draws
from dfest_cli.search.nearest.team import lone_team
from dfest_cli.search.nearest.tighten import draw_in, pull_back
from dfest_cli.search.plane import FULL_COVARIANCE, fitted_weights
from dfest_cli.search.rays import Rays, measure


class _Scores(Enum):
    USELESS = auto()
    SMOOTH = auto()  # They have slopes, but need not rank clusters by distance.
    TRUSTED = auto()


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
        self._team = lone_team(self.frontier)
        self._d, self._k = problem.n_features, problem.top_k

    def steps(self, has_scores: bool) -> Asking[None]:
        search = self._search
        search.enter_phase("uniform")
        scores = (yield from self._judge_scores()) if has_scores else _Scores.USELESS
        if scores is _Scores.TRUSTED and (yield from self._by_scores()):
            return
        is_smooth = scores is not _Scores.USELESS
        normal = None
        if is_smooth and self._is_short:
            normal = yield from self._normal_by_slopes()
        if normal is None:
            starts = yield from self._starts()
            normal = yield from self._normal(starts, is_smooth)
        if normal is not None:
            # A ranking that is measured only in part is worse than the plane's own.
            if not (yield from by_labels(search.rank_by(normal, self._can_measure))):
                self.budget.ran_out = True
                return
            yield from self._along(normal)
        else:
            search.prune()
            yield from by_labels(search.descend_from(starts))
            yield from by_labels(search.list_roughly())
            yield from self._corner()
        yield from by_labels(search.finish())

    @property
    def _is_short(self) -> bool:
        """Whether the queries are too few for anything but a plane's ranking."""
        return self.budget.limit < max(SHORT_BUDGET, SHORT_A_FEATURE * self._d)

    @property
    def _for_a_normal(self) -> float:
        """What is left but for a flip on each of the top k."""
        return self.budget.left - self._k - BISECTION_QUERIES // 2

    def _starts(self) -> Asking[Rays]:
        search = self._search
        count = int(min(search.precursors, max(2, self.budget.left / QUERIES_PER_PRECURSOR)))
        starts = yield from by_labels(
            search.starts.first(count, self._problem.background, 2 * count)
        )
        starts = starts if len(starts) else (yield from self._blind_starts())
        search.enter_phase("cluster")
        return starts

    def _can_measure(self) -> bool:
        return self.budget.left > MEASURING_QUERIES * self._k

    def _judge_scores(self) -> Asking[_Scores]:
        """Scores at one radius rank clusters by distance if the log-odds rise evenly on each ray.

        So the slope along a random ray must foretell where its label changes.
        """
        ray = random_signs((self._d,), self._rng) / self._d**0.5
        margins = yield np.array([[0], [SLOPE_STEP]]) * ray
        if not np.isfinite(margins).all() or margins[0] == margins[1]:
            return _Scores.USELESS
        own, nudged = without_easing(margins)
        if np.isinf([own, nudged]).any() or own == nudged:
            return _Scores.SMOOTH
        if nudged < own:
            # This ray has no boundary to foretell, so it must at least fall evenly.
            (far,) = without_easing((yield ray[None]))
            foretold = (nudged - own) / SLOPE_STEP
            is_even = abs(far - own - foretold) <= AGREEMENT * abs(foretold)
            return _Scores.TRUSTED if is_even else _Scores.SMOOTH
        crossing = ray * SLOPE_STEP * own / (own - nudged)
        short, past = (yield np.array([[1 - AGREEMENT], [1 + AGREEMENT]]) * crossing) > 0
        return _Scores.TRUSTED if past and not short else _Scores.SMOOTH

    def _slopes(self) -> Asking[tuple[float, Floats]]:
        """The log-odds at the point itself, and their slopes."""
        (own,) = without_easing((yield np.zeros((1, self._d))))
        slopes = np.empty(self._d)
        for batch in batches(self._d, self._d):
            at = np.arange(self._d)[batch]
            nudged = without_easing((yield (at[:, None] == np.arange(self._d)) * SLOPE_STEP))
            slopes[batch] = (nudged - own) / SLOPE_STEP
        return float(own), np.nan_to_num(slopes, posinf=0, neginf=0)

    def _by_scores(self) -> Asking[bool]:
        """Returns whether that led to a flip."""
        search, k, d = self._search, self._k, self._d
        if self.budget.left < 2 * d + k:
            return False
        own, slopes = yield from self._slopes()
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
        clusters, margins = board.top(CANDIDATES * k)
        if not len(clusters):
            return False
        rise = float(without_easing(margins[0])) - own
        foretold = -own * radius / rise if 0 < rise < np.inf else None
        if not (yield from by_labels(search.verify_roughly(clusters[:k], foretold))):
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

    def _normal(self, starts: Rays, is_smooth: bool) -> Asking[Floats | None]:
        """That of the boundary, if it is flat or the budget is too short for anything else."""
        d = self._d
        # Without a full covariance the fit costs more than it saves, unless a budget cuts the rest.
        is_too_wide = d > FULL_COVARIANCE and self.budget.left > 100 * d and not is_smooth
        is_too_narrow = d < (2 if self._is_short else FEW_FEATURES)
        if not len(starts) or is_too_wide or is_too_narrow:
            return None
        start = starts[starts.high.argsort()[:1]]
        yield from by_labels(measure(start, 0.1 if self._is_short else ON_BOUNDARY, most_probes=1))
        flips = start.offsets()
        if not self._is_short and not (yield from alone(is_flat(self._team, flips, self._rng)))[0]:
            return None
        if is_smooth and (slopes := (yield from self._normal_by_slopes())) is not None:
            return slopes
        queries = int(min(PLANE_QUERIES * d, self._for_a_normal))
        calls = max(1, int(queries / (PLANE_BATCH * d)))
        return (yield from fitted_weights(flips[0], queries, calls, self._rng))

    def _normal_by_slopes(self) -> Asking[Floats | None]:
        """However uneven a score is, on the boundary its slopes are the normal."""
        if self._for_a_normal <= self._d:
            return None
        team = self._team.allowed(self._for_a_normal)
        origin = np.zeros((1, 1, self._d))
        slopes, _ = yield from alone(
            descend(team, origin, origin == 0, SLOPE_ROUNDS, None, converged=0)
        )
        return np.asarray(slopes[0, 0]) if slopes.any() else None

    def _along(self, slopes: Floats) -> Asking[bool]:
        """The flip along the slopes, if that is nearer than all so far."""
        if not slopes.any():
            return False
        radius = self._problem.max_radius
        if self.frontier.found:
            radius = self.frontier.distance_to_beat()
        aim = slopes[None] * (radius / lengths(slopes))
        if is_nearer := bool((yield from self.frontier.ask(aim))[0]):
            rounds = int(np.clip(self.budget.left / 3, 1, 12))
            yield from alone(draw_in(self._team, aim[None], rounds, probes=1))
        return is_nearer

    def _corner(self) -> Asking[None]:
        """A ray through a few thresholds passes all but one of them by more than it needs."""
        if self.frontier.found and Space.changes(self.frontier.nearest()) < MANY_FEATURES:
            team = self._team.allowed(self.budget.left / 10)
            yield from alone(
                pull_back(team, self.frontier.nearest()[None, None], probes=1, least=0.01)
            )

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
