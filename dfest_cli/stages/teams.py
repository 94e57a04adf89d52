"""Runs dfest's own search for many rows, with all their questions joined into shared calls."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

from dfest_cli.core import Explanation, Problem
from dfest_cli.core.arrays import Floats, Indices
from dfest_cli.core.calls import Dialogue, ModelFailed, answer_together
from dfest_cli.core.inside import Inside
from dfest_cli.search.asking import UNSEEN
from dfest_cli.search.guides.chart import Chart, ChartGuide
from dfest_cli.search.guides.reading import reading
from dfest_cli.search.nearest.ledger import split_by_row
from dfest_cli.search.nearest.profiles import Guide
from dfest_cli.search.nearest.spaces import Spaces
from dfest_cli.search.row.search import RowsSearch, team_of

TEAM_ROWS = 32  # The arrays of so many rows still fit the processor's cache.


def _watch_nothing(offsets: Floats, margins: Floats) -> None:
    pass


@dataclass(eq=False)
class Seeker:
    """A problem, and what may guide its search. Its `explanation` or `failure` is filled in.

    Attributes:
        inside: the model's trees or weights, if they are to be read.
        chart: else, what a survey has found.
        watch: is shown the offsets and the margins of each of its calls.
    """

    problem: Problem
    inside: Inside | None = None
    chart: Chart | None = None
    watch: Callable[[Floats, Floats], None] = _watch_nothing
    explanation: Explanation = field(init=False)
    failure: ModelFailed | None = field(init=False, default=None)
    weights: Floats = field(init=False)  # These turn the chart's levels into its margin.

    def weigh_chart(self) -> Dialogue[None]:
        oracle = self.problem.oracle
        if self.chart and not self.chart.is_blank and oracle.has_scores and oracle.remaining >= 1:
            scores = yield from oracle.ask_scores(oracle.space.row[None])
            self.weights = oracle.goal.weights(oracle.goal.levels(scores))[0]
        else:
            self.chart = None


def seek_alone(seeker: Seeker, rng: np.random.Generator) -> Explanation:
    seek([seeker], int(rng.integers(2**63)))
    if seeker.failure:
        raise seeker.failure
    return seeker.explanation


def seek(seekers: Sequence[Seeker], seed: int, max_changes: int | None = None) -> None:
    """The seekers share one model."""
    answer_together([_guarded(each, each.weigh_chart()) for each in seekers])
    alike: dict[Hashable, list[Seeker]] = {}
    for seeker in seekers:
        key = team_of(seeker.problem), seeker.inside is None, id(seeker.chart)
        if not seeker.failure:
            alike.setdefault(key, []).append(seeker)
    teams = [
        _Team(members[start : start + TEAM_ROWS], seed, max_changes)
        for members in alike.values()
        for start in range(0, len(members), TEAM_ROWS)
    ]
    while teams:
        with _one_thread():
            teams = [team for team in teams if team.advance()]
        answer_together([dialogue for team in teams for dialogue in team.dialogues()])


def _guarded(seeker: Seeker, dialogue: Dialogue[None]) -> Dialogue[None]:
    try:
        yield from dialogue
    except ModelFailed as failure:
        seeker.failure = failure


class _Team:
    def __init__(self, seekers: Sequence[Seeker], seed: int, max_changes: int | None) -> None:
        self._seekers = seekers
        self._search = RowsSearch(
            [each.problem for each in seekers], seed, max_changes, self._guide
        )
        self._steps = self._search.steps()
        self._answers: Any = None

    def advance(self) -> bool:
        """Up to its next questions. Returns whether it has any."""
        try:
            self._asked = self._steps.send(self._answers)
        except StopIteration as stop:
            for seeker, explanation in zip(self._seekers, stop.value, strict=True):
                seeker.explanation = explanation
            return False
        self._answers = np.full((len(self._asked), 2), UNSEEN)
        return True

    def dialogues(self) -> list[Dialogue[None]]:
        return [self._turn(row, places) for row, places in split_by_row(self._asked).items()]

    def _turn(self, row: int, places: Indices) -> Dialogue[None]:
        seeker = self._seekers[row]
        yield from _guarded(seeker, self._ask(seeker, places))
        if seeker.failure:
            self._search.give_up(row)

    def _ask(self, seeker: Seeker, places: Indices) -> Dialogue[None]:
        offsets = self._asked[places, :-1]
        self._answers[places] = yield from seeker.problem.oracle.ask_margins_both_ways(offsets)
        seeker.watch(offsets, self._answers[places, 0])

    def _guide(self, rows: Sequence[int], spaces: Spaces) -> Guide | None:
        seekers = [self._seekers[row] for row in rows]
        first = seekers[0]
        if first.inside:
            return reading(first.inside, [each.problem.goal for each in seekers], spaces)
        if first.chart:
            return ChartGuide(first.chart, spaces, np.array([each.weights for each in seekers]))
        return None


def _one_thread() -> AbstractContextManager[Any]:
    """The search's matrices are small, so more threads would only wait for each other."""
    limiter: AbstractContextManager[Any] = _threads().limit(limits=1, user_api="blas")
    return limiter


@cache
def _threads() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
