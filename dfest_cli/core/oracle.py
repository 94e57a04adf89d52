"""The only way from a stage or an explainer to a model. It counts every row that they send."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil
from time import perf_counter
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from dfest_cli.core.arrays import Floats, Mask, Output, batches
from dfest_cli.core.budget import Budget
from dfest_cli.core.calls import Dialogue, Question, answer_alone
from dfest_cli.core.goal import Goal
from dfest_cli.core.margins import margins_of
from dfest_cli.core.predictor import Predictor
from dfest_cli.core.space import Space
from dfest_cli.core.steps import Result, Steps, drive, relay

Track = bool | Literal["rounded"]  # Whether scores are shown, and if so how exactly.
ROUNDED_DECIMALS = 2


@dataclass
class Phase:
    queries: int = 0
    seconds: float = 0.0


class Oracle:
    """Answers whether, and by how much, (n, d) offsets from one row reach the goal.

    `flips`, `scores` and `margins` answer at once, and are what plug-ins use. The `ask_` methods
    are the same questions as dialogues, which can share their calls with those of other rows.
    """

    def __init__(
        self,
        model: Predictor,
        space: Space,
        goal: Goal,
        max_queries: float | None = None,
        track: Track = True,
    ) -> None:
        self._model = model
        self.space = space
        self.goal = goal
        self._track = track
        self.labels_follow_scores = model.labels_follow_scores
        self.budget = Budget(np.inf if max_queries is None else max_queries)

        self.queries = 0
        self.calls = 0
        self.gave_scores = False
        self.was_asked_for_scores = False  # If not, an answer is the same on every track.
        self.labels_seen: set[Any] = set()  # These are kept only while the target is unseen.
        self.phases: dict[str, Phase] = {}
        self.lent: dict[str, Oracle] = {}

        self._phase = Phase()
        self._phase_start = perf_counter()
        self._lender: Oracle | None = None
        self._is_outside_budget = False
        self._forgoes_margins = False

    # What there is to spend

    @property
    def has_scores(self) -> bool:
        """Reading this is noted. A benchmark reuses an answer on all tracks if it never was."""
        self.was_asked_for_scores = True
        return self._track is not False and self._model.score is not None

    @property
    def margin_queries(self) -> int:
        """What one margin costs. Where a score does not tell the label, a point is sent twice."""
        return 2 if not self.labels_follow_scores and self.has_scores else 1

    @property
    def remaining(self) -> float:
        """The points that can still be asked about in any way; infinite if there is no budget."""
        left = self.budget.left
        if self._forgoes_margins or left == np.inf:
            return left
        return left // self.margin_queries

    def affordable(self, wanted: int) -> int:
        """`wanted`, or as many points as remain."""
        return int(min(wanted, self.remaining))

    def pay(self, queries: int) -> None:
        """For this row's share of those that a whole batch has asked."""
        self._count(queries)

    def forgo_margins(self) -> None:
        """Says that no margins will be asked for, so that `remaining` need not allow for them."""
        self._forgoes_margins = True

    def ignore_scores(self) -> None:
        """For a model whose scores fail, or say nothing of its labels."""
        self._track = False

    def lend(
        self,
        name: str,
        most: float | None = None,
        *,
        outside_budget: bool = False,
        labels_only: bool = False,
        space: Space | None = None,
    ) -> "Oracle":
        """An oracle for one part of the work, which may spend `most` of the queries left.

        All that it asks is counted here too. With `outside_budget`, that is not charged here.
        It stays in `lent` under its `name`, so that its own counts can be read later. It may ask
        in another `space` of the same row.
        """
        limit = np.inf if most is None else most
        if not outside_budget:
            limit = min(limit, self.budget.left)
        track = False if labels_only else self._track
        lent = Oracle(self._model, space or self.space, self.goal, limit, track)
        lent.labels_follow_scores = self.labels_follow_scores
        lent.labels_seen = self.labels_seen
        lent._lender = self
        lent._is_outside_budget = outside_budget
        self.lent[name] = lent
        return lent

    def enter_phase(self, name: str | None) -> None:
        """Counts time and queries under `name` from now on. None ends the current phase."""
        now = perf_counter()
        self._phase.seconds += now - self._phase_start
        self._phase = Phase() if name is None else self.phases.setdefault(name, Phase())
        self._phase_start = now

    # Questions about any offsets, answered at once

    def flips(self, offsets: ArrayLike) -> Mask:
        """Whether each offset changes the label."""
        return answer_alone(self.ask_flips(self._allowed(offsets)))

    def scores(self, offsets: ArrayLike) -> Floats:
        """The probability of a flip where there are scores, and else 0 or 1."""
        if not self.has_scores:
            return self.flips(offsets).astype(float)
        points = self.space.decode(self._allowed(offsets))
        if not len(points):
            return np.empty(0)
        return self._shown(self.goal, answer_alone(self.ask_scores(points)))

    def margins(self, offsets: ArrayLike) -> Floats:
        """The log-odds of a flip, above 0 just where the label changes; without scores, 1 or -1."""
        return answer_alone(self.ask_margins(self._allowed(offsets)))

    def run(self, steps: Steps[Result], most: float = np.inf) -> Result:
        """Runs a search that is sent which offsets flip, within the budget and `most` queries."""
        allowance = Budget(min(self.budget.left, most))
        if allowance.limit < np.inf:
            steps = allowance.cap(steps)
        result = drive(steps, self.flips)
        if allowance.ran_out and not self.budget.left:
            self.budget.ran_out = True
        return result

    # Dialogues about offsets that the space allows

    def ask_flips(self, offsets: Floats) -> Dialogue[Mask]:
        if not len(offsets):
            return np.zeros(0, dtype=bool)
        output = yield from self.ask_decisions(self.space.decode(offsets))
        return self.goal.reached(output)

    def ask_margins(self, offsets: Floats) -> Dialogue[Floats]:
        margins = yield from self._margins_under([self.goal], offsets)
        return margins[0]

    def ask_margins_both_ways(self, offsets: Floats) -> Dialogue[Floats]:
        """As (n, 2): each margin, and what it would be if a target range had no far end."""
        one_sided = self.goal.without_far_end()
        goals = [self.goal] if one_sided is self.goal else [self.goal, one_sided]
        margins = yield from self._margins_under(goals, offsets)
        return np.column_stack([margins[0], margins[-1]])

    def _margins_under(self, goals: list[Goal], offsets: Floats) -> Dialogue[list[Floats]]:
        has_scores = self.has_scores
        if not len(offsets):
            return [np.empty(0) for _ in goals]
        points = self.space.decode(offsets)
        if not has_scores:
            decisions = yield from self.ask_decisions(points)
            return [np.where(goal.reached(decisions), 1.0, -1.0) for goal in goals]
        if self.labels_follow_scores:
            scores = yield from self.ask_scores(points)
            decisions = scores
        else:
            decisions, scores = yield from self.ask_decisions_and_scores(points)
        self._note_labels(decisions)
        return [margins_of(goal.reached(decisions), self._shown(goal, scores)) for goal in goals]

    # Dialogues about points, which give the model's own output

    def ask_decisions(self, points: Floats) -> Dialogue[Output]:
        self._count(len(points))
        decisions = yield from self._send(self._model.decide, points)
        self._note_labels(decisions)
        return decisions

    def ask_in_turn(self, steps: Steps[Result]) -> Dialogue[Result]:
        """Runs a search that yields points. Those past the budget are not seen to flip."""

        def ask(points: Floats) -> Dialogue[Mask]:
            return self.goal.reached((yield from self.ask_decisions(points)))

        return relay(Budget(self.budget.left).cap(steps), ask)

    def ask_scores(self, points: Floats) -> Dialogue[Output]:
        self._count(len(points))
        return (yield from self._send_for_scores(points))

    def ask_decisions_and_scores(self, points: Floats) -> Dialogue[tuple[Output, Output]]:
        """Both are paid for first, so that a batch past the budget costs nothing."""
        self._count(2 * len(points))
        decisions = yield from self._send(self._model.decide, points)
        scores = yield from self._send_for_scores(points)
        return decisions, scores

    def _send_for_scores(self, points: Floats) -> Dialogue[Output]:
        if self._model.score is None:
            raise ValueError("this model has no scores")
        self.gave_scores = True
        return self._send(self._model.score, points)

    def _send(self, function: Callable[[Floats], Output], points: Floats) -> Dialogue[Output]:
        outputs = []
        for batch in batches(*points.shape):
            part = self.space.completed(points[batch])
            self.calls += ceil(len(part) / (self._model.batch_size or len(part)))
            output = yield Question(function, part)
            # The output is copied, because a model may write its next answer into the same array.
            outputs.append(np.array(output))
        if not outputs:
            return np.empty(0, dtype=object)
        return outputs[0] if len(outputs) == 1 else np.concatenate(outputs)

    def _count(self, queries: int, is_within_budget: bool = True) -> None:
        if is_within_budget:
            self.budget.charge(queries)
        self.queries += queries
        self._phase.queries += queries
        if self._lender:
            self._lender._count(queries, is_within_budget and not self._is_outside_budget)

    def _note_labels(self, decisions: Output) -> None:
        if self.goal.target_is_unseen:
            self.labels_seen.update(self.goal.labels(decisions).tolist())

    def _shown(self, goal: Goal, scores: Output) -> Floats:
        """The probability of a flip, as exactly as the track shows it."""
        probabilities = np.asarray(goal.score(scores), dtype=float)
        if self._track == "rounded":
            return np.round(probabilities, ROUNDED_DECIMALS)
        return probabilities

    def _allowed(self, offsets: ArrayLike) -> Floats:
        wanted = np.asarray(offsets, dtype=float)
        n_coordinates = len(self.space.free)
        if wanted.ndim != 2 or wanted.shape[1] != n_coordinates:
            raise ValueError(f"offsets must have shape (n, {n_coordinates}), not {wanted.shape}")
        return self.space.project(wanted)
