"""A Gaussian process on the margins so far, which chooses the next queries."""

from contextlib import suppress
from typing import Annotated

import numpy as np
from pydantic import Field

from dfest_cli.config.values import Real, Whole
from dfest_cli.core import BudgetExceeded, Explanation, Problem, Space
from dfest_cli.core.arrays import Floats
from dfest_cli.explainers.gaussian_process import Process
from dfest_cli.explainers.history import History, guesses_at_a_flip
from dfest_cli.explainers.peers import MostQueries, Rounds, refuse_above, sample_count, shrunk

LEAST_BATCH = 4
CANDIDATES = 80  # in a generation, and two more for each query of the batch
PARENTS = 6
JUST_INSIDE, WELL_INSIDE = 0.97, (0.9, 0.75, 0.5)  # shares of the distance to beat
LAST_SHARES = (0.995, 0.97)
LAST_PART = 0.15  # of the queries, which only tighten the flip
STEPS = (0, 0.1, 0.3, 0.7)  # of a mutation, as shares of the radius
FIRST_RADIUS = 1.5  # in units, until there is a flip to beat
LONGEST_SCALE = 0.5  # of the kernel, in units


def explain(
    problem: Problem,
    rng: np.random.Generator,
    *,
    samples: MostQueries = 8000,
    rounds: Rounds = 30,
    data_share: Annotated[
        Real, Field(ge=0, le=1, description="of the queries, for real rows")
    ] = 0.3,
    memory: Annotated[Whole, Field(ge=4, le=4000, description="queries that it fits")] = 300,
    generations: Annotated[Whole, Field(ge=1, le=100, description="of candidates")] = 2,
    optimism: Annotated[Real, Field(ge=0, description="the weight of doubt")] = 1.0,
) -> Explanation:
    """Fits the margins so far, and asks about the best points inside the distance to beat."""
    refuse_above(problem, 1024, "its kernel takes minutes")
    space = problem.space
    history = History(problem, sample_count(problem, samples, least=2))
    batch = max(LEAST_BATCH, history.left // rounds)
    relevance = np.ones(problem.n_features)
    guesses = guesses_at_a_flip(problem, rng)
    with suppress(BudgetExceeded):
        # Real rows show what the values of categories do, which single changes are slow to.
        n_rows = int(min(data_share * history.left, memory / 3))
        history.ask(np.vstack([np.zeros(problem.n_features), problem.background[:n_rows]]))
        n_first = len(history.margins)
        while history.left:
            if history.to_beat == np.inf:
                history.ask(next(guesses))
            is_late = history.left < LAST_PART * len(history.margins)
            model = _Model(space, history, memory, n_first, relevance, rng)
            shares = LAST_SHARES if is_late else (JUST_INSIDE, rng.choice(WELL_INSIDE))
            doubt = 0 if is_late else 2 * optimism * rng.random()
            picks = [model.best(share, batch // 2, generations, doubt) for share in shares]
            queries = np.concatenate(picks)
            if not len(queries):
                queries = next(guesses)
            _interpolate(history, space, *history.ask(queries))
            relevance = 0.7 * relevance + 0.3 * (0.4 + 0.6 * np.minimum(model.effects, 4) ** 0.5)
    return history.answer()


class _Model:
    """One round's fit, and an evolutionary search over it.

    Attributes:
        effects: for each coordinate, how much it moves the fit, with a mean of 1.
    """

    def __init__(
        self,
        space: Space,
        history: History,
        memory: int,
        n_first: int,
        relevance: Floats,
        rng: np.random.Generator,
    ) -> None:
        self._space, self._history, self._rng = space, history, rng
        self._is_number = np.arange(len(relevance)) < space.n_numbers
        offsets, margins = history.offsets, history.margins
        self._centre, self._to_beat = history.nearest, history.to_beat
        if self._to_beat == np.inf:
            self._centre, self._to_beat = offsets[margins.argmax()], FIRST_RADIUS * space.unit
        # It fits the first batch, the latest queries and those nearest to the best point.
        nearby = np.argsort(space.distance(offsets - self._centre))[: memory // 2]
        latest = np.arange(len(margins))[-(memory // 2) :]
        kept = np.unique([*range(n_first), *nearby, *latest])
        length = min(self._to_beat, LONGEST_SCALE * space.unit)
        scales = relevance * np.where(self._is_number, 1, 0.5) / length
        self._process = Process(offsets[kept], margins[kept] - margins[0], scales)
        self._known = {each.tobytes() for each in offsets[kept]}

        moves = np.diag(np.where(self._is_number, length, space.least_moves))
        rises, falls = np.split(self._process.mean(space.project(np.vstack([moves, -moves]))), 2)
        self._slopes = np.where(rises > falls, rises, -falls) * (np.maximum(rises, falls) > 0)
        effects = np.maximum(np.abs(rises), np.abs(falls))
        self.effects: Floats = effects / (effects.mean() + 1e-12)

    def best(self, share: float, count: int, generations: int, doubt: float) -> Floats:
        """Up to `count` new points within that share of the distance to beat."""
        space, history = self._space, self._history
        radius = share * self._to_beat
        is_inside = space.distance(history.offsets) < self._to_beat
        highest = np.argsort(np.where(is_inside, -history.margins, np.inf))[: PARENTS - 2]
        parents = np.vstack([self._centre, self._centre, history.offsets[highest]])
        ranked = parents[:0]
        for _ in range(generations):
            mutants = self._mutants(parents, CANDIDATES + 4 * count, radius)
            candidates = self._new(self._fitted_in(np.vstack([mutants, parents]), radius))
            if len(candidates):
                ranked = candidates[np.argsort(-self._process.hope(candidates, doubt))]
                parents = ranked[:PARENTS]
        # The runners-up are much alike, so they are drawn from a longer list.
        picks = np.vstack([ranked[:1], self._rng.permutation(ranked[1 : 4 * count])[: count - 1]])
        self._known.update(each.tobytes() for each in picks)
        return picks

    def _mutants(self, parents: Floats, count: int, radius: float) -> Floats:
        space, rng = self._space, self._rng
        mutants = parents[rng.integers(len(parents), size=count)]
        lines = np.arange(count)
        odds = self.effects + 0.5
        odds *= np.where(self._is_number, 1, 0.3 * (space.least_moves < radius) + 1e-12)
        for _ in range(2):
            at = rng.choice(len(odds), count, p=odds / odds.sum())
            already_moved = (np.abs(mutants) * rng.random(mutants.shape) ** 3).argmax(axis=1)
            at = np.where(rng.random(count) < 0.4, already_moved, at)
            steps = radius * rng.choice(STEPS, count) * rng.normal(size=count)
            steps = np.sign(steps) * np.maximum(np.abs(steps), space.least_moves[at])
            steps = np.where(at < len(space.axes), steps, np.abs(steps))
            mutants[lines, at] = np.where(rng.random(count) < 0.25, 0, mutants[lines, at] + steps)

        # A quarter turn part of the way toward the fit's own slopes.
        total = space.cost.terms(np.array([radius]))
        (aim,) = space.uphill((self._slopes * self._is_number)[None], total)
        turns = rng.random((count, 1)) * (rng.random((count, 1)) < 0.25) * self._is_number
        return np.asarray(mutants + turns * (aim - mutants))

    def _fitted_in(self, offsets: Floats, radius: float) -> Floats:
        """All come within the radius, and half are stretched out to it."""
        most_growth = np.where(self._rng.random(len(offsets)) < 0.5, 1.0, 50.0)
        return shrunk(self._space, offsets, np.full(len(offsets), radius), most_growth)

    def _new(self, offsets: Floats) -> Floats:
        places = {each.tobytes(): place for place, each in enumerate(offsets + 0.0)}
        return offsets[[place for key, place in places.items() if key not in self._known]]


def _interpolate(history: History, space: Space, asked: Floats, margins: Floats) -> None:
    """If the margin were linear, a new flip would cross the boundary nearer to the row."""
    flips, own = asked[margins > 0], history.margins[0]
    if not len(flips):
        return
    crossings = own / (own - margins[margins > 0])
    best = (space.distance(flips) * crossings).argmin()
    if crossings[best] < JUST_INSIDE:
        n = space.n_numbers
        nearer = np.tile(flips[best], (2, 1))
        nearer[:, :n] *= 1.01 * crossings[best]
        # The second also gives up its changes of category, if it has any.
        nearer[1, n:] = 0
        history.ask(nearer if nearer[0, n:].any() else nearer[:1])
