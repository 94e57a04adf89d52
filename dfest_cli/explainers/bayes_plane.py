"""A Bayesian plane, fitted to one label at a time and asked about where it is most in doubt."""

from contextlib import suppress
from math import exp, log, pi, sqrt
from typing import Annotated

import numpy as np
from pydantic import Field

from dfest_cli.config.values import Positive, Real
from dfest_cli.core import BudgetExceeded, Explanation, Problem
from dfest_cli.core.arrays import Floats, lengths
from dfest_cli.core.steepest import steepest_points
from dfest_cli.explainers.history import History, find_first_flip
from dfest_cli.explainers.peers import MostQueries, Rounds, refuse_above, sample_count

BISECTIONS = 4
NUMBERS_DOUBT, CATEGORIES_DOUBT = 2.0, 0.3  # A weight's first variance, over the plane's own size.
CASHING_SHARE = 0.2  # of the queries try the plane's nearest point, and the last few all do
LAST_QUERIES = 8
SWAP_SHARE = 0.3  # of the other queries try a category, once one is cheap enough
SIDE_STEP = 0.8  # of the distance
RING = 1.5  # For clusters, queries lie so many distances to the side.
CLUSTERS_NOISE, CLUSTERS_FORGETTING = 0.05, 0.1


def explain(
    problem: Problem,
    rng: np.random.Generator,
    *,
    samples: MostQueries = 8000,
    rounds: Rounds = 150,
    noise: Annotated[Positive, Field(description="how far the boundary may stray")] = 0.03,
    drift: Annotated[Real, Field(ge=0, description="how fast it forgets")] = 0.02,
) -> Explanation:
    """Fits a plane to labels. It gives the plane's weights for clusters, and else its flips."""
    refuse_above(problem, 1024, "its covariance takes minutes to update")
    problem.oracle.forgo_margins()
    history = History(problem, sample_count(problem, samples, least=2), labels_only=True)
    belief = None
    with suppress(BudgetExceeded):
        find_first_flip(history, problem, rng)
        _draw_in(history, problem)
        if problem.task == "clusters":
            belief = _Belief.across(history.nearest, CLUSTERS_NOISE)
            _fit_for_clusters(belief, history, rng)
        else:
            belief = _Belief.around(history.nearest, problem.space.n_numbers, noise)
            belief.learn(history.offsets, history.margins)
            _walk_the_boundary(belief, history, problem, -(-history.left // rounds), drift, rng)
    if problem.task == "clusters" and belief:
        return Explanation.from_weights(belief.mean)
    return history.answer()


class _Belief:
    """A Gaussian over the weights of the plane `weights . offset = 1`, with a probit likelihood."""

    def __init__(self, flip: Floats, covariance: Floats, noise: float) -> None:
        self.mean: Floats = flip / (flip @ flip)
        self.covariance: Floats = covariance / (flip @ flip)
        self._noise = noise

    @classmethod
    def around(cls, flip: Floats, n_numbers: int, noise: float) -> "_Belief":
        is_number = np.arange(len(flip)) < n_numbers
        return cls(flip, np.diag(np.where(is_number, NUMBERS_DOUBT, CATEGORIES_DOUBT)), noise)

    @classmethod
    def across(cls, flip: Floats, noise: float) -> "_Belief":
        """It is nearly sure that the plane passes through the flip."""
        return cls(flip, np.eye(len(flip)) - 0.99 * np.outer(flip, flip) / (flip @ flip), noise)

    def learn(self, offsets: Floats, labels: Floats) -> None:
        from scipy.special import log_ndtr

        for offset, label in zip(offsets, labels.tolist(), strict=True):
            spread = self.covariance @ offset
            deviation = sqrt(max(float(offset @ spread), 0) + self._noise**2)
            agreement = label * (float(self.mean @ offset) - 1) / deviation
            surprise = exp(-(agreement**2) / 2 - log(2 * pi) / 2 - log_ndtr(agreement))
            self.mean = self.mean + spread * (label * surprise / deviation)
            shrinking = surprise * (surprise + agreement) / deviation**2
            # This product is exactly symmetric. Forgetting would magnify any rounding that is not.
            self.covariance -= shrinking * (spread[:, None] * spread)

    def doubtful_ways(self, count: int, rng: np.random.Generator) -> Floats:
        return rng.normal(size=(count, len(self.mean))) @ self.covariance


def _draw_in(history: History, problem: Problem) -> None:
    """Bisects the first flip's numbers toward the row."""
    flip = history.nearest
    is_number = np.arange(len(flip)) < problem.space.n_numbers
    low, high = 0.0, 1.0
    for _ in range(BISECTIONS):
        share = (low + high) / 2
        _, (label,) = history.ask(np.where(is_number, flip * share, flip)[None])
        low, high = (low, share) if label > 0 else (share, high)


def _fit_for_clusters(belief: _Belief, history: History, rng: np.random.Generator) -> None:
    while history.left:
        centre = belief.mean / (belief.mean @ belief.mean)
        (way,) = belief.doubtful_ways(1, rng)
        way -= centre * (way @ centre) / (centre @ centre)
        query = centre + way * RING * lengths(centre) / (lengths(way) + 1e-300)
        belief.learn(*history.ask(query[None]))
        belief.covariance *= 1 + CLUSTERS_FORGETTING / len(way)


def _walk_the_boundary(
    belief: _Belief,
    history: History,
    problem: Problem,
    batch: int,
    drift: float,
    rng: np.random.Generator,
) -> None:
    space = problem.space
    numbers = np.arange(space.n_numbers)
    while history.left:
        (best,) = steepest_points(space, belief.mean, np.array([history.to_beat]))
        n_cashing = batch if history.left <= LAST_QUERIES else rng.binomial(batch, CASHING_SHARE)
        queries = _on_the_plane(belief, problem, best, history.to_beat, batch - n_cashing, rng)
        if n_cashing:
            # The plane is met at this share of the distance to beat.
            share = rng.uniform(0.99, 1.1, n_cashing) / max(float(belief.mean @ best), 1e-9)
            radii = history.to_beat * np.clip(share, 0.6, 0.99)
            queries = np.concatenate([steepest_points(space, belief.mean, radii), queries])
        belief.learn(*history.ask(queries))
        if len(numbers):
            belief.covariance[numbers, numbers] += (
                batch * drift * np.mean(belief.mean[numbers] ** 2)
            )


def _on_the_plane(
    belief: _Belief,
    problem: Problem,
    centre: Floats,
    to_beat: float,
    count: int,
    rng: np.random.Generator,
) -> Floats:
    """Points to the sides of the centre that are most in doubt."""
    space, n = problem.space, problem.space.n_numbers
    points = np.tile(centre, (count, 1))
    if not count:
        return points
    cheap = n + np.flatnonzero(space.least_moves[n:] < to_beat)
    if len(cheap):
        # Each takes the change of category that is best under one draw from the belief.
        swapping = rng.random(count) < (SWAP_SHARE if n else 1)
        deviations = np.sqrt(np.abs(belief.covariance[cheap, cheap]))
        drawn = belief.mean[cheap] + deviations * rng.normal(size=(swapping.sum(), len(cheap)))
        ends = np.where(drawn > 0, space.upper[cheap], space.lower[cheap])
        chosen = (drawn * ends).argmax(axis=1)
        moves = ends[np.arange(len(chosen)), chosen]
        points[swapping] = space.with_moves(centre, cheap[chosen], moves)

    ways = belief.doubtful_ways(count, rng)[:, :n]
    side_step = SIDE_STEP * (lengths(centre) or to_beat)
    points[:, :n] += ways * (side_step / (lengths(ways) + 1e-300))[:, None]
    lever = belief.mean[:n] / (belief.mean[:n] @ belief.mean[:n] + 1e-12)
    for _ in range(2):
        points = space.project(points)
        points[:, :n] += (1 - points @ belief.mean)[:, None] * lever
    return points
