"""With smooth scores: measure the slopes at a flip, and go where the boundary is nearest."""

import numpy as np

from dfest_cli.core import Space
from dfest_cli.core.arrays import Floats, Indices, Mask, batches
from dfest_cli.core.steps import Asking
from dfest_cli.search.nearest.frontier import Frontier
from dfest_cli.search.nearest.knapsack import Knapsack, Profile
from dfest_cli.search.nearest.tuning import (
    CONVERGED,
    FINE_GRID,
    GRID_OPTIONS,
    LINE_CALLS,
    MOST_DESCENTS,
    NUDGE,
    SAME_AIM,
    SHORTLIST,
)


def fine(space: Space) -> Mask:
    """The coordinates that move by as little as is wished, or nearly."""
    is_fine = space.least_moves <= FINE_GRID * space.spans
    is_fine[space.levels.at] = False
    return np.asarray(is_fine)


def nudges(space: Space, base: Floats) -> Floats:
    """For each coordinate, the least move that shows its slope, away from the nearer bound."""
    size = np.maximum(NUDGE * space.spans, space.least_moves)
    return np.asarray(np.where(space.upper - base >= base - space.lower, size, -size))


def is_smooth(frontier: Frontier, base: Floats, rng: np.random.Generator) -> Asking[bool]:
    """Whether twice a tiny move changes the margin twice as much."""
    space = frontier.space
    nudge = nudges(space, base) * fine(space) * rng.integers(1, 4, len(base))
    first, second = np.diff((yield from frontier.margins(base + nudge * np.arange(3)[:, None])))
    return bool(first and abs(second - first) < abs(first) / 2)


def measure(
    frontier: Frontier, base: Floats, radius: float
) -> Asking[tuple[Floats, list[Profile]]]:
    """The slopes of the `fine` coordinates, and profiles of the others."""
    space, is_fine = frontier.space, fine(frontier.space)
    axes = np.setdiff1d(np.arange(len(space.axes)), space.levels.at)
    listed = [
        [(at, m) for at, m in each if abs(m) < radius or base[at] == m]
        for each in space.listed_moves()
    ]
    listed = [[(each[0][0], 0.0), *each] for each in listed if each]
    pairs = [(0, base[0]), *zip(axes, (base + nudges(space, base))[axes], strict=True)]
    coordinates, moves = map(
        np.array, zip(*pairs, *(pair for each in listed for pair in each), strict=True)
    )
    margins, reached = np.zeros(len(moves)), np.zeros(len(moves))
    for batch in batches(len(moves), len(base), 2**22):
        points = space.project(space.with_moves(base, coordinates[batch], moves[batch]))
        if not batch.start:
            points[0] = base
        margins[batch] = yield from frontier.margins(points)
        reached[batch] = points[np.arange(len(points)), coordinates[batch]]
    slopes, start = np.zeros(len(base)), 1 + len(axes)
    if not np.isfinite(margins).all():
        return slopes, []
    moved = reached[1:start] - base[axes]
    slopes[axes] = (margins[1:start] - margins[0]) / np.where(moved, moved, np.inf)
    profiles = [
        linear_profile(space, at, slopes[at], radius) for at in axes[~is_fine[axes]].tolist()
    ]
    for each in listed:
        own, start = slice(start, start + len(each)), start + len(each)
        profiles.append(
            Profile(coordinates[own], moves[own], margins[own] - margins[own][0]).useful()
        )
    return slopes * is_fine, [each for each in profiles if len(each.moves)]


def linear_profile(space: Space, at: int, slope: float, radius: float) -> Profile:
    reach = np.sign(slope) * min(radius, space.upper[at] if slope > 0 else -space.lower[at])
    moves = np.unique(space.along(at, reach * np.linspace(0, 1, GRID_OPTIONS + 1) ** 1.5))
    return Profile(np.full(len(moves), at), moves, moves * slope).useful()


class Plans:
    """The best point within any radius up to the given one, if the margin were additive."""

    def __init__(
        self,
        space: Space,
        slopes: Floats,
        profiles: list[Profile],
        radius: float,
        most_changes: int | None,
    ) -> None:
        self._space, self._slopes, self._is_limited = space, slopes, most_changes is not None
        if self._is_limited:  # then the knapsack also chooses which numbers move
            worth = np.abs(slopes * np.clip(np.sign(slopes) * radius, space.lower, space.upper))
            best = np.argsort(-worth)[: max(SHORTLIST, most_changes or 0)]
            profiles = [
                *profiles,
                *(linear_profile(space, at, slopes[at], radius) for at in best[worth[best] > 0]),
            ]
        knapsack = Knapsack(
            [each for each in profiles if len(each.moves)], space.cost, radius, most_changes
        )
        places: Indices = np.flatnonzero(np.diff(knapsack.gains, prepend=-1) > 0)
        places = places[np.unique(np.linspace(0, len(places) - 1, 32).astype(np.intp))]
        offsets = knapsack.offsets(places, len(slopes))
        self._free = np.where((offsets != 0) | (not self._is_limited), slopes, 0)
        self._fixed = np.where(slopes == 0, offsets, 0)
        self._gains = knapsack.gains[places] - offsets @ slopes

    def at(self, radii: Floats) -> Floats:
        space = self._space
        costs = space.cost.terms(space.distance(self._fixed))
        left = (space.cost.terms(radii)[:, None] - costs).ravel()
        moves = space.uphill(np.tile(self._free, (len(radii), 1)), left).reshape(
            len(radii), len(costs), -1
        )
        gains = np.where(
            left.reshape(len(radii), -1) >= 0, self._gains + moves @ self._slopes, -np.inf
        )
        best = gains.argmax(axis=1)
        return self._space.project(self._fixed[best] + moves[np.arange(len(radii)), best])


def line_search(
    frontier: Frontier, plans: Plans, radius: float, guess: float | None = None
) -> Asking[Floats | None]:
    """The nearest of the plans that flips, by interpolating the margins; None if none does."""
    radii = radius * (
        np.array([0.25, 0.6, 0.9, 1.0]) if guess is None else np.array([guess, 0.97, 0.995, 1.0])
    )
    seen = np.empty((0, 2))
    flip = None
    for _ in range(LINE_CALLS):
        points = plans.at(radii)
        margins = yield from frontier.margins(points)
        if (margins > 0).any():
            flip = points[np.argmax(margins > 0)]
        seen = np.concatenate([seen, np.column_stack([radii, margins])])
        if flip is None:
            return None
        high, above = min(seen[seen[:, 1] > 0].tolist())
        low, below = max(seen[seen[:, 0] < high].tolist(), default=(0.0, -above))
        if high - low < CONVERGED * high / 2 or not np.isfinite(below):
            break
        width = high - low
        crossing = low + width * -below / (above - below)
        tried = [
            crossing - width / 100,
            crossing + width / 3000,
            crossing + width / 25,
            low + width / 2,
        ]
        radii = np.sort(np.clip(tried, low + width / 1e4, high))
    return flip


def descend(
    frontier: Frontier, base: Floats, most_changes: int | None = None
) -> Asking[tuple[Floats, list[Profile]]]:
    """From any point, for as long as that gains. Returns the last slopes and profiles."""
    space = frontier.space
    for turn in range(MOST_DESCENTS):
        best = frontier.best(most_changes)
        radius = frontier.max_radius if best is None else float(space.distance(best))
        slopes, profiles = yield from measure(frontier, base, radius)
        plans = Plans(space, slopes, profiles, radius, most_changes)
        if turn:
            aim_as_far = plans.at(space.distance(base[None]))[0]
            if space.distance(aim_as_far - base) < SAME_AIM * radius:
                break
        flip = yield from line_search(frontier, plans, radius, 0.9 if turn else None)
        if flip is None:  # on a curved boundary the full turn may overshoot
            aim = plans.at(np.array([radius]))[0]
            between = base + (aim - base) * np.array([[0.5], [0.2]]) * (slopes != 0)
            between = space.project(
                between * (radius * (1 - CONVERGED) / (space.distance(between) + 1e-300))[:, None]
            )
            margins = yield from frontier.margins(np.concatenate([between, aim[None]]))
            if margins.max() <= 0 and turn:
                break
            flip = np.concatenate([between, aim[None]])[margins.argmax()]
        base = flip
    return slopes, profiles
