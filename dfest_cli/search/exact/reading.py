"""What the solver needs of a model within one radius, whether it is linear or made of trees."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from dfest_cli.core.arrays import Floats, Indices, batches, with_one_value
from dfest_cli.core.inside import Inside, Unreadable
from dfest_cli.search.exact.deadline import Deadline
from dfest_cli.search.exact.demands import Demand
from dfest_cli.search.exact.profiles import Profile, Reach
from dfest_cli.search.exact.programme import Programme

MIXED_POINTS = 64
POINTS_A_CHECK = 1024  # The clock is read between two such batches.


class Formulation(ABC):
    """A programme whose solutions are points. It is built anew for each way to the goal.

    Attributes:
        variables, gains: (n,) and (n, scores). With `fixed_gain`, they add up to how far a
            solution's scores are from the row's.
    """

    programme: Programme
    variables: Indices
    gains: Floats
    fixed_gain: Floats

    def demand(self, demand: Demand, gain: float) -> None:
        """A solution must gain so much, in the demand's weights."""
        least = gain - float(self.fixed_gain @ demand.weights)
        self.programme.require_at_least(self.variables, self.gains @ demand.weights, least)

    @abstractmethod
    def points(self, solution: Floats) -> Floats:
        """The solution's point, and then any that are a little farther on its way."""

    @abstractmethod
    def rule_out(self, solution: Floats) -> bool:
        """Forbids the points that must get the same answer as this one, if it can name them."""

    def refine(self, solution: Floats) -> bool:
        """Corrects the programme if it puts this solution's cost too low, and says if it did."""
        return False


class Reading(ABC):
    """
    Attributes:
        own: the row's scores.
    """

    def __init__(self, inside: Inside, reach: Reach, own: Floats, deadline: Deadline) -> None:
        self.inside = inside
        self.reach = reach
        self.own = own
        self.deadline = deadline

    @abstractmethod
    def formulation(self, unit: float) -> Formulation:
        """`unit` is the distance that costs 1."""

    def checked_noise(self) -> Floats:
        """How far each of the model's scores may be from the one that is read.

        It refuses a model that is further off than rounding explains, at any value of a profile
        or at mixes of them.
        """
        errors = np.zeros(len(self.own))
        for points in self._points_to_check():
            self.deadline.check()
            gains = self.inside.scores(points) - self.own
            errors = np.maximum(errors, np.abs(gains - self._gains_at(points)).max(axis=0))
        noise, most = self._noise_and_limit(errors)
        if not (errors <= most).all():
            raise Unreadable("this model: the scores that it reads differ from the model's own")
        return noise

    def mixed_points(self, count: int) -> Floats:
        """From few changes to many, each of them within the radius."""
        rng = np.random.default_rng(0)
        profiles = self.reach.profiles
        points = np.tile(self.reach.space.row, (count, 1))
        shares = np.geomspace(1 / max(1, len(profiles)), 1, count)
        for profile in profiles:
            moves = rng.random(count) < shares
            points[moves, profile.column] = self._drawn(profile, int(moves.sum()), rng)
        return points

    @abstractmethod
    def _gains_at(self, points: Floats) -> Floats:
        """How far the scores are from the row's, going by the profiles alone."""

    @abstractmethod
    def _noise_and_limit(self, errors: Floats) -> tuple[Floats, Floats]:
        """From the largest errors seen: those to allow for, and the most that are no misreading."""

    def _drawn(self, profile: Profile, count: int, rng: np.random.Generator) -> Floats:
        return rng.choice(profile.values, count)

    def _points_to_check(self) -> Iterator[Floats]:
        yield self.mixed_points(MIXED_POINTS)
        profiles, row = self.reach.profiles, self.reach.space.row
        values = np.concatenate([[], *(profile.values for profile in profiles)])
        columns = np.repeat([each.column for each in profiles], [len(p.values) for p in profiles])
        for start in range(0, len(values), POINTS_A_CHECK):
            chosen = np.arange(start, min(start + POINTS_A_CHECK, len(values)))
            for part in batches(len(chosen), len(self.reach.own)):
                yield with_one_value(row, columns[chosen[part]], values[chosen[part]])
