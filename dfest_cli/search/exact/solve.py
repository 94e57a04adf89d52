"""From a goal to programmes, and from their answers to a flip that the model has confirmed."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from time import monotonic
from typing import NamedTuple

import numpy as np

from dfest_cli.core import Explanation, Goal, Space
from dfest_cli.core.arrays import Floats, Mask
from dfest_cli.core.goal import RangeGoal
from dfest_cli.core.inside import Inside, Unreadable, Weights
from dfest_cli.search.exact.plane import PlaneProgramme
from dfest_cli.search.exact.trees import CROSSINGS, TreeProgramme

PROVED = 1e-5  # a flip within this share of the bound is the nearest
UNITS = 30  # in the distance to beat, which keeps HiGHS's absolute tolerances small beside it
TIES_RULED_OUT = 3  # one by one, before a margin is demanded
MARGINS = (0, 1e-9, 1e-7, 1e-5, 1e-3)  # of the largest gain, until the model agrees


class Demand(NamedTuple):
    """`weights` times the scores is at least `least`. A `strict` one is lost in a tie."""

    weights: Floats
    least: float
    strict: bool = False


def solve(
    inside: Inside,
    space: Space,
    goal: Goal,
    flips: Callable[[Floats], Mask],
    known: Floats,
    seconds: float,
) -> Explanation:
    """The nearest flip and a lower bound, which is infinite if there is none.

    `flips` asks the model, and `known` holds flips found already. At the time limit the bound is
    the best so far, and `stopped` says so.
    """
    deadline = monotonic() + seconds
    check(inside, space, known)
    own = inside.read(space.row[None])[1][0]
    best = known[np.argsort(space.distance(known))[:1]]
    bounds = []
    for demands in _ways(goal, inside, own):
        best, bound = _nearest(inside, space, demands, own, flips, best, deadline)
        bounds.append(bound)
    distance = float(space.distance(best).min(initial=np.inf))
    bound = min(distance, *bounds)
    is_proved = bound >= distance * (1 - PROVED)
    answer = Explanation.from_flips(best, space.cost)
    # In float32, a flip may lie a little short of the steps taken past each threshold.
    narrow = np.array([axis.narrow is not None for axis in space.axes], dtype=bool)
    slack = 2 * CROSSINGS[-1] * space.distance((np.abs(space.origin) / space.scale + 1) * narrow)
    bound = max(bound - float(slack), bound / 2)
    return replace(
        answer, lower_bound=bound * (1 - PROVED), stopped="done" if is_proved else "time"
    )


def check(inside: Inside, space: Space, offsets: Floats) -> None:
    """Refuses a model whose own scores differ from those read, here and at random points."""
    if space.rules:
        raise Unreadable(
            "a rule in `require`, or a special code within a column's range",
            "Remove the rule or fix that column, or leave out --exact.",
        )
    drawn = np.random.default_rng(0).normal(size=(64, len(space.free)))
    drawn *= np.geomspace(0.02, 0.5, len(drawn))[:, None]
    points = space.decode(space.project(np.concatenate([drawn[:1] * 0, drawn, offsets[:8]])))
    matrix, scores = inside.read(points)
    read = inside.scorer.scores(matrix)
    if not np.allclose(read - read[0], scores - scores[0], 0, 1e-4 * np.abs(scores).max() + 1e-9):
        raise Unreadable("this model: the scores that it reads differ from the model's own")


def _ways(goal: Goal, inside: Inside, own: Floats) -> Iterator[list[Demand]]:
    """Any one of these reaches the goal, if all of its demands are met."""
    unit = np.eye(len(own))
    if isinstance(goal, RangeGoal):
        ends = Demand(unit[0], goal.lowest), Demand(-unit[0], -goal.highest)
        yield [demand for demand in ends if demand.least > -np.inf]
        return
    flipping = goal.reached(goal.classes_of(len(own)))
    if goal.threshold is not None:
        if len(own) != 2 or inside.scale not in ("votes", "log-odds"):
            raise Unreadable("a threshold on this model's probabilities")
        t = goal.threshold
        level = 2 * t - 1 if inside.scale == "votes" else np.log(t / (1 - t))
        way = 1 if flipping[goal.positive] else -1
        yield [Demand(way * (unit[goal.positive] - unit[1 - goal.positive]), way * level, way < 0)]
        return
    for rival in sorted(np.flatnonzero(flipping).tolist(), key=lambda each: -own[each]):
        # The first of equal classes wins.
        yield [
            Demand(unit[rival] - unit[at], 0, bool(rival > at)) for at in np.flatnonzero(~flipping)
        ]


def _nearest(
    inside: Inside,
    space: Space,
    demands: list[Demand],
    own: Floats,
    flips: Callable[[Floats], Mask],
    best: Floats,
    deadline: float,
) -> tuple[Floats, float]:
    """The better of `best` and this way's flip, and this way's bound, as far as that is lower."""
    distance = float(space.distance(best).min(initial=np.inf))
    radius, unit = distance * (1 + PROVED), (distance if len(best) else 1.0) / UNITS
    scorer = inside.scorer
    model = (
        PlaneProgramme(inside, scorer, space, radius, unit)
        if isinstance(scorer, Weights)
        else TreeProgramme(inside, scorer, space, radius, unit)
    )
    needs = [float(demand.least - demand.weights @ (own + model.base)) for demand in demands]
    if isinstance(model, PlaneProgramme):
        model.aim(demands[int(np.argmax(needs))].weights, max(needs))

    votes = inside.scale == "votes"

    def demand_more_than(margin: float) -> None:
        for demand, need in zip(demands, needs, strict=True):
            gains = model.gains @ demand.weights
            size = np.abs(gains).max(initial=0) or 1.0
            # Where every leaf casts a whole vote, a tie is exact, and a win is a whole vote away.
            whole = (
                demand.strict and votes and not np.any((np.append(gains, need) / size).round(9) % 1)
            )
            model.programme.require(model.variables, gains / size, need / size + margin + whole / 2)

    bound, margins, ties = 0.0, iter(MARGINS), 0
    demand_more_than(margin := next(margins))
    while True:
        point, proved, finished = model.programme.solve(deadline - monotonic())
        if margin <= PROVED:
            bound = max(bound, float(space.cost.distance_of_sum(np.array(proved))) * unit)
        if point is None:
            return best, bound
        offset = model.offset(point)
        # A point on a plane may round to either side of it.
        versions = space.project(offset * (1 + np.array([[0], [1e-9], [1e-7], [3e-6]])))
        versions = versions[flips(versions)][:1]
        if space.distance(versions).min(initial=np.inf) < distance:
            best, distance = versions, float(space.distance(versions[0]))
        if not finished or bound >= distance * (1 - PROVED) or monotonic() > deadline:
            return best, bound
        if isinstance(model, PlaneProgramme) and space.distance(offset) > bound * (1 + PROVED / 4):
            model.refine(point)
        elif isinstance(model, TreeProgramme) and (ties := ties + 1) <= TIES_RULED_OUT:
            model.rule_out(point)
        elif margin := next(margins, 0):
            demand_more_than(margin)
        else:
            return best, bound
