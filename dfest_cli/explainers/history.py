"""What an explainer has asked so far, for those that learn from every query."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from dfest_cli.core import BudgetExceeded, Explanation, Problem
from dfest_cli.core.arrays import Floats
from dfest_cli.explainers.peers import answer_from

FIRST_MOVE, GROWTH, GROWTH_STEPS = 0.12, 1.3, 12  # of the bold moves, in spans


class History:
    """It spends at most `samples` queries. With `labels_only`, every margin is 1 or -1.

    Attributes:
        offsets, margins: (n, d) and (n,), of the allowed points that were asked about.
        nearest: the nearest flip among those; the row itself until there is one.
        to_beat: its distance; infinite until there is one.
    """

    def __init__(self, problem: Problem, samples: int, labels_only: bool = False) -> None:
        self._problem = problem
        self._labels_only = labels_only
        self.left = problem.oracle.affordable(samples)
        self._offsets = np.empty((self.left, problem.n_features))
        self._margins = np.empty(self.left)
        self.offsets: Floats = self._offsets[:0]
        self.margins: Floats = self._margins[:0]
        self.nearest: Floats = np.zeros(problem.n_features)
        self.to_beat = np.inf

    def ask(self, offsets: Floats) -> tuple[Floats, Floats]:
        """The allowed points, with margins. Short of queries, it asks what it can and raises."""
        space, oracle = self._problem.space, self._problem.oracle
        asked = space.project(offsets[: self.left])
        if self._labels_only:
            margins: Floats = np.where(oracle.flips(asked), 1.0, -1.0)
        else:
            margins = oracle.margins(asked)
        self._keep(asked, margins)
        if len(asked) < len(offsets):
            raise BudgetExceeded("its queries are spent")
        return asked, margins

    def answer(self) -> Explanation:
        return answer_from(self._problem, self.offsets[self.margins > 0])

    def _keep(self, asked: Floats, margins: Floats) -> None:
        start, end = len(self.margins), len(self.margins) + len(margins)
        self._offsets[start:end], self._margins[start:end] = asked, margins
        self.offsets, self.margins = self._offsets[:end], self._margins[:end]
        self.left -= len(margins)

        distances = np.where(margins > 0, self._problem.space.distance(asked), np.inf)
        if distances.min(initial=np.inf) < self.to_beat:
            self.nearest, self.to_beat = asked[distances.argmin()], float(distances.min())


def guesses_at_a_flip(problem: Problem, rng: np.random.Generator) -> Iterator[Floats]:
    """Without end: a bold move of every number, and beside it a row of the data, ever farther."""
    space, n = problem.space, problem.space.n_numbers
    rows = space.project(problem.background)
    rows = rows[np.argsort(space.distance(rows), kind="stable")]
    for turn in count(1):
        bold = np.zeros((1, problem.n_features))
        size = FIRST_MOVE * GROWTH ** (turn % GROWTH_STEPS)
        bold[0, :n] = rng.choice([-1, 1], n) * size * space.spans[:n]
        row = rows[[turn**2 % len(rows)]] if len(rows) else rows
        yield np.concatenate([bold, row])


def find_first_flip(history: History, problem: Problem, rng: np.random.Generator) -> None:
    guesses = guesses_at_a_flip(problem, rng)
    while history.to_beat == np.inf:
        history.ask(next(guesses))
