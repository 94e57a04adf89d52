"""With scores that change in steps, as trees' do: profile, knapsack, verify, and again.

A profile tries values of one feature at a time from a base point. Its gains hold only near that
base, but the thresholds that it reveals hold everywhere, so those are kept and narrowed.
"""

import sys

import numpy as np

from dfest_cli.core import Cost
from dfest_cli.core.arrays import Floats, Indices
from dfest_cli.core.steps import Asking
from dfest_cli.search.nearest.frontier import Frontier
from dfest_cli.search.nearest.knapsack import Knapsack, Profile
from dfest_cli.search.nearest.tuning import (
    CONVERGED,
    COST_STEPS,
    IN_BASE_URGENCY,
    INSIDE,
    JUMPS_TRIED,
    KICK_REACH,
    LEAST_URGENCY,
    SWAPS_TRIED,
    WORTH_SPLITTING,
)


class Jumps:
    """For one number, the moves at which the margin was seen to rise: by each, a shorter move at
    which it had not yet, and the size of the rise.
    """

    def __init__(self, cost: Cost) -> None:
        self._cost = cost
        self.known: dict[float, tuple[float, float]] = {}

    def to_try(self, own: float, radius: float, rng: np.random.Generator) -> list[float]:
        within = [
            (size, move, short) for move, (short, size) in self.known.items() if abs(short) < radius
        ]
        tried = [0.0, own]
        for _, move, short in sorted(within, reverse=True)[:JUMPS_TRIED]:
            tried.append(max(-radius, min(radius, move)))
            at_move, at_short, at_radius = self._cost.terms(np.array([move, short, radius]))
            if at_move - at_short > WORTH_SPLITTING * at_radius:
                tried.append((tried[-1] + short) / 2)
        if own and own not in self.known:
            tried.append(own / 2)
        fresh, turn = radius * rng.random(), rng.random()
        if not within:
            if own:
                return tried
            return [*tried, radius * (0.4 + turn / 2), -radius * (0.4 + turn / 2)]
        way = 1 if max(within)[1] > 0 else -1
        return [*tried, fresh * (way if turn < 0.8 else -way)]

    def learn(self, moves: list[float], gains: list[float]) -> None:
        """From a profile whose moves rise, with 0 among them."""
        zero, earlier = moves.index(0), dict(self.known)
        for side in (range(zero + 1, len(moves)), range(zero - 1, -1, -1)):
            short, level = 0.0, 0.0
            for move, gain in ((moves[at], gains[at]) for at in side):
                if gain > level:
                    inner = [
                        a
                        for b, (a, _) in earlier.items()
                        if a * move > 0 and abs(a) < abs(move) <= abs(b)
                    ]
                    self.known[move] = max([short, *inner], key=abs), gain - level
                elif move in earlier:
                    was, size = earlier[move]
                    if abs(short) > abs(was):  # the rise has been found nearer
                        del self.known[move]
                    else:
                        self.known[move] = was, size / 2
                short, level = move, gain


class Climber:
    """Climbs the margin just inside the distance to beat. Climbers share their `jumps`."""

    def __init__(
        self, frontier: Frontier, jumps: dict[int, Jumps], rng: np.random.Generator
    ) -> None:
        self._frontier, self._space, self._jumps, self._rng = frontier, frontier.space, jumps, rng
        space = frontier.space
        self._starts = np.flatnonzero(np.diff(space.free, prepend=-1))  # each feature's coordinates
        self._ends = np.append(self._starts[1:], len(space.free))
        self.profiles: dict[int, Profile] = {}
        self._worth = np.zeros(len(self._starts))
        self._age = np.full(len(self._starts), np.inf)

    def climb(self, base: Floats, queries: int, most_changes: int | None = None) -> Asking[None]:
        """Goes on until it is stopped."""
        while True:
            yield from self.ascend(base, queries, most_changes, rounds=sys.maxsize)
            base = self.kicked(most_changes)

    def ascend(
        self, base: Floats, queries: int, most_changes: int | None, rounds: int
    ) -> Asking[None]:
        """Until a round gains nothing."""
        height = -np.inf
        for _ in range(rounds):
            radius = self._radius(most_changes)
            points, margins = yield from self._profile(base, radius, queries)
            plans = self._plans(self._radius(most_changes), most_changes)
            points = np.concatenate([points, plans])
            margins = np.append(margins, (yield from self._frontier.margins(plans)))
            best = self._frontier.best(most_changes)
            if best is not None and self._space.distance(best) < radius * (1 - 3 * CONVERGED):
                base, height = best, -np.inf
                continue
            inside = (self._space.distance(points) < radius * INSIDE[0]) & (margins > height)
            inside &= self._space.changes(points) <= (most_changes or np.inf)
            if not inside.any():
                return
            top = np.where(inside, margins, -np.inf).argmax()
            base, height = points[top], margins[top]

    def kicked(self, most_changes: int | None) -> Floats:
        """A random mix of known thresholds, from which gains that need several may show."""
        base, radius = np.zeros(len(self._space.free)), self._radius(most_changes)
        known = [
            (size, at, move)
            for at, each in self._jumps.items()
            for move, (_, size) in each.known.items()
            if abs(move) < radius
        ]
        # Adding Gumbel noise and sorting draws without replacement, here by the root of the size.
        odds = np.log([size + 1e-300 for size, _, _ in known]) / 2 + self._rng.gumbel(
            size=len(known)
        )
        for _, at, move in map(known.__getitem__, np.argsort(-odds).tolist()):
            if self._space.distance(base) > KICK_REACH * radius:
                break
            base[at] = move
        return self._space.project(base)

    def _radius(self, most_changes: int | None) -> float:
        best, space = self._frontier.best(most_changes), self._space
        if best is not None:
            return float(self._space.distance(best))
        farthest = np.minimum(np.maximum(space.upper, -space.lower), space.spans).max()
        with_all = space.cost.of_equal_moves(most_changes or len(self._starts))
        return min(self._frontier.max_radius, farthest * with_all)

    def _profile(self, base: Floats, radius: float, queries: int) -> Asking[tuple[Floats, Floats]]:
        """Of the features most in need of one. Returns the points asked, and their margins."""
        space, rng = self._space, self._rng
        in_base = np.add.reduceat(base != 0, self._starts) > 0
        urgency = self._worth / (self._worth.max() or 1) + LEAST_URGENCY + IN_BASE_URGENCY * in_base
        urgency *= self._age * rng.uniform(0.5, 1, len(urgency))
        urgency[np.isinf(self._age) & ~in_base] = np.finfo(float).max
        chosen: dict[int, tuple[Indices, Floats]] = {}
        for feature in np.lexsort((rng.random(len(urgency)), -urgency)).tolist():
            if queries <= 0:
                break
            coordinates, moves = self._to_try(feature, base, radius)
            if len(moves) > 1:
                chosen[feature] = coordinates, moves
                queries -= len(moves) - 1
            self._age[feature] = 0
        self._age += 1
        if not chosen:
            return np.empty((0, len(base))), np.empty(0)
        points = space.with_moves(base, *map(np.concatenate, zip(*chosen.values(), strict=True)))
        points = space.project(points)
        margins = rest = yield from self._frontier.margins(points)
        for feature, (coordinates, moves) in chosen.items():
            seen, rest = rest[: len(moves)], rest[len(moves) :]
            if np.isfinite(seen).all():
                self._learn(
                    feature, Profile(coordinates, moves, seen - seen[moves == 0][0]), radius
                )
        return points, margins

    def _to_try(self, feature: int, base: Floats, radius: float) -> tuple[Indices, Floats]:
        space, at, end = self._space, int(self._starts[feature]), self._ends[feature]
        if at < len(space.axes):
            tried = self._jumps.setdefault(at, Jumps(space.cost)).to_try(
                float(base[at]), radius, self._rng
            )
            moves = np.unique(space.along(at, np.array(tried)))
            return np.full(len(moves), at), moves
        is_open = space.upper[at] < radius or base[at:end].any()
        drawn = self._rng.permutation(np.arange(at, end))[: SWAPS_TRIED * bool(is_open)]
        kept = self.profiles[feature].coordinates if feature in self.profiles else drawn
        coordinates = np.union1d(drawn, kept)
        return np.append(at, coordinates), np.append(0, space.upper[coordinates])

    def _learn(self, feature: int, profile: Profile, radius: float) -> None:
        self.profiles[feature] = useful = profile.useful()
        rates = useful.gains / (np.abs(useful.moves) + radius / 4)
        self._worth[feature] = rates.max(initial=self._worth[feature] / 2)
        if (at := int(profile.coordinates[0])) < len(self._space.axes):
            self._jumps[at].learn(profile.moves.tolist(), profile.gains.tolist())

    def _plans(self, radius: float, most_changes: int | None) -> Floats:
        profiles = [each for each in self.profiles.values() if len(each.moves)]
        space = self._space
        places = (space.cost.terms(INSIDE) * COST_STEPS).astype(np.intp)
        knapsack = Knapsack(profiles, space.cost, radius, most_changes)
        return space.project(knapsack.offsets(places, len(space.free)))
