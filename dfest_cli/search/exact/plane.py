"""Linear models. Each term of the distance is bounded by tangents, added as needed."""

from typing import NamedTuple, cast

import numpy as np

from dfest_cli.core.arrays import Floats, Indices
from dfest_cli.core.inside import Inside, Weights
from dfest_cli.core.moves import SLACK
from dfest_cli.search.exact.choices import Choice, forbid_together, keep_rules
from dfest_cli.search.exact.deadline import Deadline
from dfest_cli.search.exact.demands import Demand
from dfest_cli.search.exact.lattice import Lattice
from dfest_cli.search.exact.pieces import Pieces
from dfest_cli.search.exact.profiles import Profile, Reach
from dfest_cli.search.exact.programme import COST_TOLERANCE, GAP, Programme
from dfest_cli.search.exact.reading import Formulation, Reading

# The solver cannot count finer steps than this, in units, so such a number moves freely.
FINEST_STEP = 1e-4
FARTHER = (0, 1e-9, 1e-7, 3e-6, 1e-4)  # A point on a plane may round to either side of it.
ERRORS_ALLOWED_FOR = 3  # So many times the largest that was seen.
MOST_ROUNDINGS = 64  # A larger error than so many of the last digit is a misreading.
LAST_DIGIT_OF_FLOAT32 = 2.0**-23  # A step may narrow its input so far, and not say so.
# Tangents are laid at these shares of a first guess, and later at these steps around a solution.
FIRST_TANGENTS = (0.25, 0.5, 0.75, 0.9, 0.999, 1.001, 1.1, 1.5)
LATER_TANGENTS = (0, -0.5, 0.5, -1.5, 1.5)
SHORTEST_TANGENT = 1e-5


class PlaneReading(Reading):
    def __init__(
        self, inside: Inside, plane: Weights, reach: Reach, own: Floats, deadline: Deadline
    ) -> None:
        super().__init__(inside, reach, own, deadline)
        self._plane = plane
        self.pieces = [Pieces.of(profile, plane, reach.own) for profile in reach.profiles]

    def formulation(self, unit: float) -> Formulation:
        return _PlaneFormulation(self, unit)

    def falls_short(self, demand: Demand) -> bool:
        """Whether even the best value of every feature does, by the model's own scores."""
        corner = self.reach.space.row.copy()
        best = self.own @ demand.weights
        for pieces in self.pieces:
            gains = pieces.gains_at_ends() @ demand.weights
            if not gains.max() <= 0:
                ends = pieces.profile.values[np.append(pieces.first, pieces.last)]
                corner[pieces.profile.column] = ends[gains.argmax()]
                best += gains.max()
        if not best < demand.least:
            return False
        points = np.array([self.reach.space.row, corner])
        sizes = (np.abs(self.inside.matrix(points)) @ np.abs(self._plane.weights)).max(axis=0)
        noise = MOST_ROUNDINGS * self._last_digit * (sizes + np.abs(self.own))
        at_corner = self.inside.scores(points)[1] @ demand.weights
        return bool(max(best, at_corner) < demand.least - demand.slack(noise))

    def _drawn(self, profile: Profile, count: int, rng: np.random.Generator) -> Floats:
        """The programme leans on the values between those of a profile too."""
        starts = rng.integers(len(profile.values), size=count)
        if profile.lattice is None:
            return np.asarray(profile.values[starts])
        lowest = profile.values[starts]
        highest = profile.values[starts + np.append(profile.joined, False)[starts]]
        places = profile.lattice.at_or_below(rng.uniform(lowest, highest))
        return np.asarray(profile.lattice.values(places).clip(lowest, highest))

    def _gains_at(self, points: Floats) -> Floats:
        gains = np.zeros((len(points), len(self.own)))
        row = self.reach.space.row
        is_moved = np.asarray(self.reach.space.moved(points).any(axis=0))
        for pieces in self.pieces:
            if is_moved[column := pieces.profile.column]:
                gains += pieces.gains_at(points[:, column], row[column])
        return gains

    def _noise_and_limit(self, errors: Floats) -> tuple[Floats, Floats]:
        """The steps before the model round too, in ways that only their answers show."""
        sizes = np.abs(self.own) + np.abs(self.reach.own) @ np.abs(self._plane.weights)
        for pieces in self.pieces:
            sizes += np.abs(pieces.gains_at_ends()).max(axis=0)
            if lattice := pieces.profile.lattice:
                own = self.reach.space.row[lattice.axis.column]
                sizes += np.abs(pieces.slope * own / lattice.axis.scale)
        noise = np.maximum(ERRORS_ALLOWED_FOR * errors, self._last_digit * sizes)
        return noise, MOST_ROUNDINGS * max(self._last_digit, LAST_DIGIT_OF_FLOAT32) * sizes

    @property
    def _last_digit(self) -> float:
        """That of the narrowest float on the way, as a share of a value."""
        dtypes = {axis.narrow or float for axis in self.reach.space.axes} | {self.inside.precision}
        return max(float(np.finfo(dtype).eps) for dtype in dtypes)


class _Ramp(NamedTuple):
    """A number that gains as it moves. With no `in_piece` variables, it is always in its one."""

    pieces: Pieces
    lattice: Lattice
    in_piece: Indices
    is_counted: bool  # whether the programme keeps it to its steps


class _PlaneFormulation(Formulation):
    def __init__(self, reading: PlaneReading, unit: float) -> None:
        self.programme = programme = Programme()
        self._row, self._unit = reading.reach.space.row, unit
        self._cost = reading.reach.space.cost
        self._tangents: set[tuple[int, float]] = set()
        sloping = [pieces for pieces in reading.pieces if not pieces.is_flat]
        self._lower = np.array([min(0, each.profile.moves[0]) for each in sloping]) / unit
        self._upper = np.array([max(0, each.profile.moves[-1]) for each in sloping]) / unit
        self._moves = programme.variables(len(sloping), self._lower, self._upper)
        self._terms = programme.variables(len(sloping), highest=np.inf, cost=1)
        self._slopes = np.reshape([each.slope for each in sloping], (-1, len(reading.own))) * unit

        # Under the Manhattan norm, these two tangents are the whole of each term.
        for way in (-1.0, 1.0):
            self._touch(np.full(len(sloping), way))

        variables, gains = [self._moves], [self._slopes]
        self._ramps = [self._ramp(*each) for each in zip(sloping, self._moves, strict=True)]
        for ramp in self._ramps:
            variables.append(ramp.in_piece)
            gains.append(ramp.pieces.constants[: len(ramp.in_piece)])
        self.fixed_gain = np.zeros(len(reading.own))
        self._choices: dict[int, Choice] = {}
        for pieces in reading.pieces:
            if pieces.is_flat:
                reading.deadline.check()
                choice, own_gains = self._choice(pieces)
                self._choices[pieces.profile.column] = choice
                variables.append(choice.steps)
                gains.append(np.diff(own_gains, axis=0))
                self.fixed_gain += own_gains[0]
        self.variables, self.gains = np.concatenate(variables), np.concatenate(gains)
        keep_rules(programme, reading.reach, self._choices)

    def demand(self, demand: Demand, gain: float) -> None:
        """It lays tangents around the answer of the numbers alone, and shorter versions of it."""
        super().demand(demand, gain)
        slope = self._slopes @ demand.weights
        if gain <= 0 or not slope.any():
            return
        low, high = np.array([1e-6, 1e12]) / np.abs(slope).max()
        for _ in range(80):
            pull = low**0.5 * high**0.5
            moves = np.clip(pull * slope, self._lower, self._upper)
            low, high = (pull, high) if moves @ slope < gain else (low, pull)
        for share in FIRST_TANGENTS:
            self._touch(np.clip(high * share * slope, self._lower, self._upper))

    def points(self, solution: Floats) -> Floats:
        points = np.tile(self._row, (len(FARTHER), 1))
        for column, choice in self._choices.items():
            points[:, column] = choice.values[choice.chosen(solution)]
        for ramp, move in zip(self._ramps, solution[self._moves].tolist(), strict=True):
            points[:, ramp.lattice.axis.column] = self._values(ramp, move, solution)
        return points

    def rule_out(self, solution: Floats) -> bool:
        if self._ramps or not self._choices:
            return False
        chosen = [choice.at(choice.chosen(solution)) for choice in self._choices.values()]
        forbid_together(self.programme, chosen)
        return True

    def refine(self, solution: Floats) -> bool:
        moves = solution[self._moves]
        shortfalls = np.maximum(self._cost.terms(moves) - solution[self._terms], 0)
        if shortfalls.sum() <= 5 * (GAP * self.programme.cost_of(solution) + COST_TOLERANCE):
            return False
        short = self._cost.distance_of_sum(shortfalls)
        for share in LATER_TANGENTS:
            self._touch(np.where(short > SHORTEST_TANGENT, moves + share * short, 0))
        return True

    def _touch(self, moves: Floats) -> None:
        slopes = self._cost.derivatives(moves)
        intercepts = self._cost.terms(moves) - slopes * moves
        for place in np.flatnonzero(np.abs(moves) > SHORTEST_TANGENT).tolist():
            if (place, slopes[place]) not in self._tangents:
                self._tangents.add((place, slopes[place]))
                pair = [self._terms[place], self._moves[place]]
                self.programme.require(pair, [1, -slopes[place]], least=intercepts[place])

    def _choice(self, pieces: Pieces) -> tuple[Choice, Floats]:
        """Between staying put and the nearest value of each piece, with the gains of each."""
        profile = pieces.profile
        is_other = profile.moves[pieces.nearest] != 0
        values = np.append(self._row[profile.column], profile.values[pieces.nearest][is_other])
        moves = np.append(0, profile.moves[pieces.nearest][is_other])
        gains = np.vstack([np.zeros_like(pieces.slope), pieces.constants[is_other]])
        order = np.argsort(moves, kind="stable")
        choice = Choice(self.programme, values[order], self._cost.terms(moves[order] / self._unit))
        return choice, gains[order]

    def _ramp(self, pieces: Pieces, move: int) -> _Ramp:
        """The number stays put, or lands within a piece and on its steps."""
        programme, profile = self.programme, pieces.profile
        lattice = cast(Lattice, profile.lattice)  # Listed values have no slope.
        axis = lattice.axis
        spacing = axis.step / axis.scale / self._unit
        is_counted = spacing >= FINEST_STEP and not lattice.is_uneven
        is_plain = len(pieces.first) == 1 and 0 in profile.moves
        in_piece = programme.variables(0 if is_plain else len(pieces.first), whole=True)
        if not is_plain:
            programme.require(in_piece, np.ones(len(in_piece)), most=1)
            lowest, highest = profile.moves[[pieces.first, pieces.last]] / self._unit
            programme.require([move, *in_piece], [1, *-lowest], least=0)
            programme.require([move, *in_piece], [1, *-highest], most=0)
        if is_counted:
            # The row's own value may lie between two steps.
            fraction = profile.moves[pieces.nearest[0]] * axis.scale / axis.step
            fraction -= np.rint(fraction)
            count = programme.variables(1, -np.inf, np.inf, whole=True)[0]
            weights = [
                1 / spacing,
                -1,
                *np.full(len(in_piece), -fraction * (abs(fraction) > SLACK)),
            ]
            programme.require([move, count, *in_piece], weights, 0, 0)
        return _Ramp(pieces, lattice, in_piece, is_counted)

    def _values(self, ramp: _Ramp, move: float, solution: Floats) -> Floats | float:
        """One for each of `FARTHER`. A value that the column cannot hold is rounded outward."""
        pieces, lattice = ramp.pieces, ramp.lattice
        own = float(self._row[lattice.axis.column])
        taken = np.flatnonzero(solution[ramp.in_piece] > 0.5)
        stays = not len(taken) if len(ramp.in_piece) else abs(move) < SLACK
        if stays:
            return own
        wanted = own + move * self._unit * lattice.axis.scale * (1 + np.array(FARTHER))
        if ramp.is_counted:
            places = lattice.at_or_below(wanted[:1] + lattice.axis.step / 2)
        else:
            places = lattice.at_or_above(wanted) if move > 0 else lattice.at_or_below(wanted)
        piece = taken[0] if len(taken) else 0
        lowest, highest = pieces.profile.values[[pieces.first[piece], pieces.last[piece]]]
        return np.asarray(lattice.values(places).clip(lowest, highest))
