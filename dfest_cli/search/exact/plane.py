"""Linear models. Each square in the distance is bounded by tangents, added as needed."""

import numpy as np

from dfest_cli.core import Space
from dfest_cli.core.arrays import Floats
from dfest_cli.core.cost import require_euclidean
from dfest_cli.core.inside import Inside, Weights
from dfest_cli.search.exact import options
from dfest_cli.search.exact.programme import Programme

FARTHEST = 1e4  # units, for a number with no bound


class PlaneProgramme:
    def __init__(
        self, inside: Inside, plane: Weights, space: Space, radius: float, unit: float
    ) -> None:
        require_euclidean(space.cost, "the exact solver, on a linear model,")
        self.programme = programme = Programme()
        self._space, self._unit = space, unit
        own = inside.read(space.row[None])[0][0]
        self._at = at = options.unlisted(space)
        self._lower = np.maximum(space.lower[at], -min(radius, FARTHEST * unit)) / unit
        self._upper = np.minimum(space.upper[at], min(radius, FARTHEST * unit)) / unit
        self._moves = programme.variables(len(at), self._lower, self._upper)
        self._squares = programme.variables(len(at), highest=np.inf, cost=1)
        self._slopes = options.slopes(inside, space, own) @ plane.weights * unit
        self._keep_to_steps()

        variables, gains = [self._moves], [self._slopes]
        self._listed = []
        for each in options.listed(space):
            costs = space.cost.terms(each.moves / unit)
            chosen = programme.variables(len(costs), cost=costs, whole=True)
            programme.require(chosen, np.ones(len(chosen)), most=1)
            variables.append(chosen)
            gains.append((options.seen_by_scorer(inside, space, each) - own) @ plane.weights)
            self._listed.append((each, chosen))
        self.variables, self.gains = np.concatenate(variables), np.concatenate(gains)
        self.base = np.zeros(plane.weights.shape[1])

    def offset(self, point: Floats) -> Floats:
        offset = np.zeros(len(self._space.free))
        offset[self._at] = point[self._moves] * self._unit
        grid = self._space.grid
        offset[grid.at] = grid.project(
            offset[grid.at] + np.sign(offset[grid.at]) * grid.spacing / 1e3
        )
        for each, chosen in self._listed:
            taken = point[chosen] > 0.5
            offset[each.coordinates[taken]] = each.moves[taken]
        offset[np.abs(offset) < 1e-9 * self._unit] = 0
        far = np.maximum(np.abs(offset[self._at]), self._space.gap[self._at])
        offset[self._at] = np.sign(offset[self._at]) * far
        return self._space.project(offset)

    def aim(self, weights: Floats, needed: float) -> None:
        """Tangents around the answer of the numbers alone, and around shorter versions of it."""
        slope, low, high = self._slopes @ weights, 1e-12, 1e12
        for _ in range(80):
            pull = (low * high) ** 0.5
            moves = np.clip(pull * slope, self._lower, self._upper)
            low, high = (pull, high) if moves @ slope < needed else (low, pull)
        for share in (0.25, 0.5, 0.75, 0.9, 0.999, 1.001, 1.1, 1.5):
            self._touch(np.clip(high * share * slope, self._lower, self._upper))

    def refine(self, point: Floats) -> None:
        moves = point[self._moves]
        short = np.sqrt(np.maximum(moves**2 - point[self._squares], 0))
        for share in (0, -0.5, 0.5, -1.5, 1.5):
            self._touch(np.where(short > 1e-5, moves + share * short, 0))

    def _touch(self, moves: Floats) -> None:
        for place in np.flatnonzero(moves).tolist():
            pair, move = [self._squares[place], self._moves[place]], moves[place]
            self.programme.require(pair, [1, -2 * move], least=-(move**2))

    def _keep_to_steps(self) -> None:
        """A number stays put, or lands on its grid and within its range."""
        space, programme, grid = self._space, self.programme, self._space.grid
        steps = dict(
            zip(grid.at.tolist(), zip(grid.spacing, grid.fraction, strict=True), strict=True)
        )
        for place, at in enumerate(self._at.tolist()):
            move, (spacing, fraction) = self._moves[place], steps.get(at, (0, 0))
            if not spacing and not space.gap[at]:
                continue
            moved = programme.variables(1, lowest=not (fraction or space.gap[at]), whole=True)[0]
            gap = space.gap[at] / self._unit
            lowest = gap if gap and space.upper[at] > 0 else self._lower[place]
            highest = -gap if gap and space.lower[at] < 0 else self._upper[place]
            programme.require([move, moved], [1, -lowest], least=0)
            programme.require([move, moved], [1, -highest], most=0)
            if spacing:
                count = programme.variables(1, -np.inf, np.inf, whole=True)[0]
                programme.require([move, count, moved], [self._unit / spacing, -1, fraction], 0, 0)
