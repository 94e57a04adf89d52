"""For a row with no flip: how near it came, and which one constraint holds it back the most."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from dfest_cli import statuses
from dfest_cli.core import Space
from dfest_cli.core.arrays import Floats, Mask
from dfest_cli.core.calls import Dialogue, ModelFailed, answer_together
from dfest_cli.core.goal import RangeGoal
from dfest_cli.features.lifts import Lift
from dfest_cli.search import sweeps
from dfest_cli.search.nearest.tuning import ONE_DEVIATION
from dfest_cli.stages.case import Case, side_by_side
from dfest_cli.stages.facts import BestScore

FEWEST_A_LIFT, MOST_A_LIFT = 3, 200
SWEEP = 12
LEAST_GAIN = 1e-4  # A margin may differ by less through noise alone.
STEP_BACK = 1e-4  # A number at the end of the data's range comes back by this share of its span.


class _Verdict(NamedTuple):
    """The least sorts first: a constraint without which the row flips, and else the most gain."""

    distance: float
    loss: float
    name: str


def obstacle(cases: Sequence[Case]) -> None:
    unflipped = (statuses.NONE_FOUND, statuses.NONE_EXISTS)
    stuck = [case for case in cases if case.facts.status in unflipped and case.entrant is None]
    # A row whose flips lie too far off, or do not last, has its reason already.
    stuck = [case for case in stuck if case.highest[0] <= 0]
    side_by_side(_best_score, stuck)

    verdicts: dict[Case, list[_Verdict]] = {case: [] for case in stuck}
    answer_together([trial for case in stuck for trial in _trials(case, verdicts[case])])
    for case, own in verdicts.items():
        first = min(own, default=None)
        if first and (first.distance < np.inf or first.loss < -LEAST_GAIN):
            case.facts.obstacle = first.name
            case.facts.flips_without_obstacle = first.distance < np.inf


def _best_score(case: Case) -> Dialogue[None]:
    oracle, goal = case.oracle, case.oracle.goal
    is_regression = isinstance(goal, RangeGoal)
    if oracle.budget.left < 2 or not (oracle.has_scores or is_regression):
        return
    points = case.space.decode(np.array([case.highest[1], 0 * case.highest[1]]))
    with suppress(ModelFailed):
        if is_regression:
            best, own = (yield from oracle.ask_decisions(points)).tolist()
            case.facts.best = BestScore(best, own, None)
            return
        scores = yield from oracle.ask_scores(points)
        classes = goal.classes_of(scores.shape[1])
        column = int(np.where(goal.reached(classes), scores[0], -1).argmax())
        best, own = scores[:, column].tolist()
        case.facts.best = BestScore(best, own, classes.tolist()[column])


def _trials(case: Case, verdicts: list[_Verdict]) -> list[Dialogue[None]]:
    """Each adds its verdict to the list. They share what is left of the budget."""
    left = case.oracle.remaining
    n_trials = min(len(case.lifts) + 1, int(left // FEWEST_A_LIFT))
    if not n_trials:
        return []
    count = int(min(MOST_A_LIFT, left / n_trials))
    trials = [_try_without(case, lift, count) for lift in case.lifts[:n_trials]]
    trials = [*trials, _try_the_range(case, count)][:n_trials]

    def noted(trial: Dialogue[_Verdict | None]) -> Dialogue[None]:
        # The model may fail on what a constraint rules out, and that says nothing of the row.
        with suppress(ModelFailed):
            if verdict := (yield from trial):
                verdicts.append(verdict)

    return [noted(trial) for trial in trials]


def _try_without(case: Case, lift: Lift, count: int) -> Dialogue[_Verdict | None]:
    space = lift.space()
    if not len(space.free):
        return None
    best = space.encode(case.space.decode(case.highest[1][None]))
    offsets = space.project(_tried(space, lift, best[0]))
    offsets = offsets[_are_new(case.space, space.decode(offsets))]
    offsets = offsets[np.sort(np.unique(offsets, axis=0, return_index=True)[1])][: count - 1]
    if not len(offsets):
        return None
    oracle = case.oracle.lend(f"without {lift.name}", space=space)
    margins = yield from oracle.ask_margins(np.vstack([best, offsets]))
    distance = space.distance(offsets[margins[1:] > 0]).min(initial=np.inf)
    return _Verdict(float(distance), float(margins[0] - margins[1:].max()), lift.name)


def _tried(space: Space, lift: Lift, best: Floats) -> Floats:
    """The best point and real rows in turn, with the freed features at their ends and between."""
    freed = np.flatnonzero(np.isin(space.free, lift.columns))
    ends = [(at, end) for at in freed.tolist() for end in sweeps.ends_of(space, at) if end]
    axes = freed[freed < len(space.axes)].tolist()
    inner = [(at, move) for at in axes for move in sweeps.sweep(space, at, SWEEP).tolist()]
    if not ends:
        return best[None]
    coordinates, moves = map(np.array, zip(*[*ends, *inner][:MOST_A_LIFT], strict=True))
    from_best = space.with_moves(best, coordinates, moves)

    real = space.encode(lift.real_rows[:MOST_A_LIFT])
    turns = np.arange(len(real)) % min(len(ends), MOST_A_LIFT)
    at_ends = space.with_moves(real, coordinates[turns], moves[turns])
    in_turn = np.stack([at_ends, real], axis=1).reshape(-1, len(best))
    return np.vstack([from_best, in_turn])


def _are_new(space: Space, points: Floats) -> Mask:
    """Whether each lies outside the space, which has been searched already."""
    inside = space.decode(space.project(space.encode(points)))
    return np.asarray(~np.isclose(inside, points, rtol=1e-9, atol=0, equal_nan=True).all(axis=1))


def _try_the_range(case: Case, count: int) -> Dialogue[_Verdict | None]:
    """No query leaves the data's range, so this goes by how steeply the score rises at its end."""
    space, best = case.space, case.highest[1]
    point = space.decode(best[None])[0]
    columns = space.free[: space.n_numbers].tolist()
    names = [case.data_ends.get((column, float(point[column])), "") for column in columns]
    at_end = np.flatnonzero([bool(name and best[at]) for at, name in enumerate(names)])[: count - 1]
    if not len(at_end) or not case.oracle.has_scores:
        return None
    steps = np.maximum(STEP_BACK * space.spans, space.least_moves)[at_end]
    back = space.with_moves(best, at_end, best[at_end] - np.sign(best[at_end]) * steps)
    margins = yield from case.oracle.ask_margins(np.vstack([best, space.project(back)]))
    gains = (margins[0] - margins[1:]) * ONE_DEVIATION * space.spans[at_end] / steps
    return _Verdict(np.inf, -float(gains.max()), names[int(at_end[gains.argmax()])])
