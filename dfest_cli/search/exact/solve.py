"""From a goal to programmes, and from their answers to a flip that the model has confirmed.

Whatever is in doubt counts in a flip's favour, and so can only lower the bound: rounding, a rule
that is left out, and steps too fine to count. The model then decides whether a point flips.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dfest_cli.core import Goal, Space
from dfest_cli.core.arrays import Floats, Output
from dfest_cli.core.calls import ModelFailed
from dfest_cli.core.inside import Inside, Unreadable, Weights
from dfest_cli.search.exact.deadline import Deadline, GaveUp
from dfest_cli.search.exact.demands import Way, agrees, ways_to
from dfest_cli.search.exact.plane import PlaneReading
from dfest_cli.search.exact.profiles import reach_of
from dfest_cli.search.exact.reading import Formulation, Reading
from dfest_cli.search.exact.trees import TreeReading

CLOSED = 1e-5  # The solver stops once a flip is within this share of the bound.
PROVED = 1e-3  # Rounding may keep the two further apart. Within this share it is still a proof.
UNDERFLOW = 1e-30  # No distance is known more finely than this.
UNITS = 30  # in the radius, which keeps HiGHS's absolute tolerances small beside it
RADIUS_SPARE = 1e-4  # The flip to beat must itself be safely within the radius.
TOO_COARSE = 3  # A flip so many times nearer than the radius calls for finer units.
RADII = (1.0, 1e3, 1e6, 1e9)  # These are tried in turn until a flip is known.
MOST_REFINEMENTS = 100
MOST_RULED_OUT = 50  # Points that the model does not confirm, before a margin is demanded.
MARGINS = (1e-9, 1e-7, 1e-5, 1e-3)  # of the largest gain, until the model agrees
KNOWN_FLIPS_ASKED = 8
POINTS_FOR_THE_GOAL = 24


class Proof(NamedTuple):
    """
    Attributes:
        points: (1, columns), the nearest flip that is known; or (0, columns).
        lower_bound: no flip is nearer than this. It is infinite if there is none at all.
    """

    points: Floats
    lower_bound: float
    is_proved: bool


def solve(
    inside: Inside,
    space: Space,
    goal: Goal,
    decide: Callable[[Floats], Output],
    known: Floats,
    seconds: float,
) -> Proof:
    """`decide` asks the model about points, and `known` has flips' offsets, nearest first.

    At the time limit, or if the model fails on a point, the bound is the best so far.
    """
    solver = _Solver(inside, space, goal, decide, Deadline.after(seconds))
    ways = ways_to(goal, inside, solver.own)
    solver.try_points(space.decode(known[:KNOWN_FLIPS_ASKED]))
    bound = min((solver.bound_of(way) for way in ways), default=np.inf)

    distance = solver.distance
    if bound > distance * (1 + CLOSED):
        bound = 0.0  # A flip refutes it, so the solver's arithmetic is not to be trusted here.
    bound = min(bound, distance)
    is_proved = bound + UNDERFLOW >= distance * (1 - (CLOSED if solver.was_cut_short else PROVED))
    return Proof(solver.best, max(0.0, bound * (1 - CLOSED) - UNDERFLOW), is_proved)


class _Solver:
    """It keeps the nearest flip that the model has confirmed, by whichever way."""

    def __init__(
        self,
        inside: Inside,
        space: Space,
        goal: Goal,
        decide: Callable[[Floats], Output],
        deadline: Deadline,
    ) -> None:
        self._inside = inside
        self._space = space
        self._goal = goal
        self._decide = decide
        self._deadline = deadline
        self.own = inside.scores(space.row[None])[0]
        self.best = space.row[None][:0]
        self.distance = np.inf
        self.was_cut_short = False
        self._checked: dict[float, tuple[Reading, Floats]] = {}
        self._cleared = 0.0  # The way in hand has no flip within this radius,
        self._bound = 0.0  # and this is its bound within the radius in hand.

    def try_points(self, points: Floats) -> bool:
        """Whether any of them keeps the rules and flips."""
        space = self._space
        points = points[space.permits(points) & space.moved(points).any(axis=1)]
        flips = points[self._goal.reached(self._decide(points))] if len(points) else points
        distances = space.distance(space.encode(flips))
        if distances.min(initial=np.inf) < self.distance:
            self.best, self.distance = flips[[distances.argmin()]], float(distances.min())
        return len(flips) > 0

    def bound_of(self, way: Way) -> float:
        """Infinite if this way has no flip at all, or none as near as the best."""
        self._cleared = self._bound = 0.0
        try:
            self._widen_until_found(way)
        except (GaveUp, ModelFailed):
            self.was_cut_short = True
        return max(self._cleared, self._bound)

    def _widen_until_found(self, way: Way) -> None:
        radii = list(RADII)
        while radii or len(self.best):
            had_flip = len(self.best) > 0
            radius = self.distance * (1 + RADIUS_SPARE) if had_flip else radii.pop(0)
            self._solve_within(radius, way)
            if self.distance < radius / TOO_COARSE:
                continue
            if had_flip or self._bound < np.inf:
                return
            extent = self._space.distance(np.maximum(self._space.upper, -self._space.lower))
            if radius >= extent:
                return
            self._cleared, self._bound = radius, 0.0
            if radius == RADII[0] and not len(self.best) and self._is_hopeless(way):
                self._bound = np.inf
                return

    def _is_hopeless(self, way: Way) -> bool:
        """Whether no point at any distance meets the demands. Costs are left out of this."""
        if isinstance(self._inside.scorer, Weights):
            reach = reach_of(self._inside, self._space, np.inf, self._deadline)
            plane = PlaneReading(self._inside, self._inside.scorer, reach, self.own, self._deadline)
            return any(map(plane.falls_short, way))
        self._solve_within(np.inf, way)
        return self._bound == np.inf

    def _solve_within(self, radius: float, way: Way) -> None:
        self._bound = 0.0
        reading, noise = self._checked_reading(radius)
        formulation = reading.formulation(radius / UNITS)
        gains = [demand.least - demand.weights @ self.own for demand in way]
        for demand, gain in zip(way, gains, strict=True):
            formulation.demand(demand, gain - demand.slack(noise))
        if self._solve(formulation, radius, raises_bound=True):
            return
        # The bound stands. All that is left is to find a flip near it.
        for margin in MARGINS:
            for demand, gain in zip(way, gains, strict=True):
                largest = np.abs(formulation.gains @ demand.weights).max(initial=0)
                formulation.demand(demand, gain + demand.slack(noise) + margin * largest)
            if self._solve(formulation, radius, raises_bound=False):
                return

    def _solve(self, formulation: Formulation, radius: float, raises_bound: bool) -> bool:
        """It is false if the model confirms none of the solutions, and a margin may help."""
        n_refined = n_ruled_out = 0
        while True:
            solution, least_cost, finished = formulation.programme.solve(self._deadline)
            if raises_bound and (least_cost == np.inf or radius < np.inf):
                self._raise_bound(least_cost, radius)
            self.was_cut_short |= not finished
            if solution is None:
                return True
            points = formulation.points(solution)
            is_confirmed = self.try_points(points)
            is_closed = self._bound >= self.distance * (1 - CLOSED)
            if not finished or is_closed or self.distance < radius / TOO_COARSE:
                return True
            if n_refined < MOST_REFINEMENTS and formulation.refine(solution):
                n_refined += 1
            elif is_confirmed or not self._space.permits(points[:1])[0]:
                return True
            elif raises_bound and n_ruled_out < MOST_RULED_OUT and formulation.rule_out(solution):
                n_ruled_out += 1
            else:
                return False

    def _raise_bound(self, least_cost: float, radius: float) -> None:
        bound = float(self._space.cost.distance_of_sum(np.array(least_cost))) * radius / UNITS
        # What lies past the radius was left out, so nothing is known but that no flip is within.
        self._bound = max(self._bound, np.inf if bound > radius else bound)

    def _checked_reading(self, radius: float) -> tuple[Reading, Floats]:
        """With the noise in its scores. The ways share it for as long as the radius stays."""
        if radius not in self._checked:
            inside, deadline = self._inside, self._deadline
            reach = reach_of(inside, self._space, radius, deadline)
            reading: Reading
            if isinstance(inside.scorer, Weights):
                reading = PlaneReading(inside, inside.scorer, reach, self.own, deadline)
            else:
                reading = TreeReading(inside, inside.scorer, reach, self.own, deadline)
            noise = reading.checked_noise()
            if not self._checked:
                self._check_goal(reading, noise)
            self._checked = {radius: (reading, noise)}
        return self._checked[radius]

    def _check_goal(self, reading: Reading, noise: Floats) -> None:
        points = np.vstack([self._space.row, self.best, reading.mixed_points(POINTS_FOR_THE_GOAL)])
        points = points[self._space.permits(points)]
        scores = self._inside.scores(points)
        if not agrees(self._goal, self._inside, scores, noise, self._decide(points)):
            raise Unreadable("this model: its predictions do not follow from the scores read")
