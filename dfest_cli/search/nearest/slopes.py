"""With smooth scores: measure the slopes at a point, and go where their plane is nearest."""

import numpy as np

from dfest_cli.core.arrays import Floats, Mask, lengths
from dfest_cli.core.margins import without_easing
from dfest_cli.core.steps import Asking
from dfest_cli.search.nearest import tuning
from dfest_cli.search.nearest.ledger import ONE_SIDED
from dfest_cli.search.nearest.profiles import Guide
from dfest_cli.search.nearest.team import Team

CALLS_A_DESCENT = 3
PARALLEL = 1 - 1e-6  # Slopes whose cosine is above this belong to one plane.
SATURATED = 40.0  # A probability has no digits left beyond such log-odds.
_PATH = np.geomspace(1 / 64, 2, 8)  # These are shares of the distance to beat.


def is_smooth(team: Team, points: Floats, rng: np.random.Generator) -> Asking[Mask]:
    """Whether twice a tiny move from each of (n, d) points changes the margin twice as much."""
    spaces = team.spaces
    sizes = rng.integers(1, 4, spaces.n_coordinates)
    nudge = _nudges(team, points[:, None]) * (spaces.is_fine * sizes)[:, None]
    asked = spaces.project(points[:, None] + nudge * np.arange(3)[:, None])
    margins = yield from team.ask(asked, kind=ONE_SIDED)
    first, second = np.diff(np.where(np.isfinite(margins), margins, 0)).T
    return np.asarray((first != 0) & (np.abs(second - first) < np.abs(first) / 2))


def are_parallel(slopes: Floats, others: Floats) -> Mask:
    """Along the last axis. Slopes of 0 are parallel to any."""
    return np.asarray(
        (slopes * others).sum(axis=-1) >= PARALLEL * lengths(slopes) * lengths(others)
    )


def descend(
    team: Team,
    bases: Floats,
    is_free: Mask,
    rounds: int,
    guide: Guide | None,
    converged: float = tuning.CONVERGED,
) -> Asking[tuple[Floats, Mask]]:
    """From (n, b, d) points. Only the (n, b, axes) that are free move, and the rest stay.

    Returns each one's last slopes, and whether those were the same wherever it measured them.
    """
    descent = _Descent(team, bases, is_free, guide)
    for _ in range(rounds):
        if not descent.is_going.any():
            break
        yield from descent.measure()
        yield from descent.search_line(converged)
    slopes = descent.slopes
    if descent.hold_whole_numbers():
        yield from descent.search_line(converged)
    return slopes, descent.is_flat


class _Descent:
    def __init__(self, team: Team, bases: Floats, is_free: Mask, guide: Guide | None) -> None:
        self._team = team
        self._guide = guide
        self._axes = slice(team.spaces.n_axes)
        self._is_free = is_free
        self._bases = bases
        self._margins: Floats = np.zeros(bases.shape[:2])
        self._has_gained = np.ones(bases.shape[:2], dtype=bool)
        self._distances = np.full(bases.shape[:2], np.inf)
        self.is_going: Mask = np.asarray(is_free.any(axis=2))
        self.is_flat: Mask = self.is_going.copy()
        self.slopes: Floats = np.zeros(is_free.shape)

    def measure(self) -> Asking[None]:
        team, bases, axes = self._team, self._bases, self._axes
        known = self._guide.slopes(bases) if self._guide else None
        moves = team.spaces.snapped((bases + _nudges(team, bases))[..., axes])
        is_asked = self._is_free & self.is_going[..., None] & (known is None)

        # The base itself is asked about as one more move, which changes nothing.
        moves = np.concatenate([bases[..., :1], moves], axis=2)
        coordinates = np.append(0, np.arange(team.spaces.n_axes))
        wanted = np.concatenate([self.is_going[..., None], is_asked], axis=2)
        margins = _plain(
            (yield from team.ask_changed(bases, coordinates, moves, wanted, ONE_SIDED))
        )
        self.is_going &= (np.isfinite(margins) | ~wanted).all(axis=2)
        margins = np.where(np.isfinite(margins), margins, 0)
        self._margins = np.where(self.is_going, margins[..., 0], self._margins)
        if known is None:
            steps = moves[..., 1:] - bases[..., axes]
            known = (margins[..., 1:] - margins[..., :1]) / np.where(steps != 0, steps, np.inf)
        self._take_slopes(known * self._is_free)

    def hold_whole_numbers(self) -> bool:
        """A step of one passes the boundary by more than it needs, which the others can give back.

        Returns whether any base has numbers of both kinds.
        """
        is_fine = self._is_free & self._team.spaces.is_fine[:, None, self._axes]
        has_both = (is_fine != self._is_free).any(axis=2) & (self.slopes * is_fine).any(axis=2)
        self.is_going = np.asarray(has_both & (self._distances < np.inf))
        self._is_free = is_fine
        self.slopes = self.slopes * is_fine
        return bool(self.is_going.any())

    def _take_slopes(self, slopes: Floats) -> None:
        earlier = self.slopes
        sizes, earlier_sizes = lengths(slopes), lengths(earlier)
        is_same = are_parallel(slopes, earlier)
        self.is_flat &= is_same | ~self.is_going
        # A turn that gained nothing has crossed a ridge, which lies between the two slopes.
        between = (slopes + earlier * (sizes / (earlier_sizes + 1e-300))[..., None]) / 2
        slopes = np.where(self._has_gained[..., None], slopes, between)
        self.slopes = np.where(self.is_going[..., None], slopes, earlier)
        self.is_going &= (sizes > 0) & ~(is_same & (earlier_sizes > 0))

    def search_line(self, converged: float) -> Asking[None]:
        """Along the points that climb the plane most cheaply, to where the margin crosses 0."""
        team, cost = self._team, self._team.spaces.cost
        heights_at_row = self._margins - (self.slopes * self._bases[..., self._axes]).sum(axis=2)
        reach = np.maximum(team.best()[1][:, None], cost.distance(self._bases))
        radii = reach[..., None] * _PATH
        for _ in range(2):
            rises = (self._points_at(radii)[..., self._axes] * self.slopes[:, :, None]).sum(axis=3)
            guess = _crossing(radii, heights_at_row[..., None] + rises)
            radii = guess * tuning.FIRST_TRIES

        points = self._points_at(radii)
        margins = yield from self._ask(points)
        more_radii = _crossing(radii, margins) * tuning.SECOND_TRIES
        more_points = self._points_at(more_radii)
        more_margins = yield from self._ask(more_points)
        self._move_on(
            np.concatenate([points, more_points], 2), np.dstack([margins, more_margins]), converged
        )

    def _move_on(self, points: Floats, margins: Floats, converged: float) -> None:
        """To the nearest flip on the line, or else to its highest point."""
        distances = np.where(margins > 0, self._team.spaces.cost.distance(points), np.inf)
        nearest = distances.min(axis=2)
        top = np.where(nearest < np.inf, distances.argmin(axis=2), margins.argmax(axis=2))
        self.is_going &= np.isfinite(margins).any(axis=2)
        chosen = np.take_along_axis(points, top[..., None, None], axis=2)[:, :, 0]
        self._bases = np.where(self.is_going[..., None], chosen, self._bases)
        at_chosen = np.take_along_axis(margins, top[..., None], axis=2)[..., 0]
        self._margins = np.where(self.is_going, at_chosen, self._margins)

        self._has_gained = nearest < self._distances
        is_steady = (nearest < np.inf) & np.isclose(
            nearest, self._distances, rtol=converged, atol=0
        )
        self.is_going &= ~is_steady
        self._distances = np.minimum(nearest, self._distances)

    def _points_at(self, radii: Floats) -> Floats:
        """As (n, b, k, d), for the (n, b, k) distances that the free axes may go."""
        spaces = self._team.spaces
        n_rows, n_bases, count = radii.shape
        points = np.repeat(self._bases, count, axis=1)
        slopes = np.repeat(self.slopes, count, axis=1)
        moves = spaces.uphill(slopes, spaces.cost.terms(radii).reshape(n_rows, -1))
        np.copyto(points[..., self._axes], moves, where=np.repeat(self._is_free, count, axis=1))
        return spaces.project(points).reshape(n_rows, n_bases, count, -1)

    def _ask(self, points: Floats) -> Asking[Floats]:
        n_rows, n_bases, count, d = points.shape
        wanted = np.repeat(self.is_going, count, axis=1)
        margins = yield from self._team.ask(points.reshape(n_rows, -1, d), wanted, ONE_SIDED)
        return _plain(margins).reshape(n_rows, n_bases, count)


def _plain(margins: Floats) -> Floats:
    """The log-odds themselves, which under a linear model lie exactly on a plane."""
    plain = np.clip(without_easing(margins), -SATURATED, SATURATED)
    return np.where(np.isfinite(margins), plain, margins)


def _nudges(team: Team, bases: Floats) -> Floats:
    """For each coordinate, the least move that shows its slope, away from the nearer bound."""
    spaces = team.spaces
    sizes = np.maximum(tuning.NUDGE * spaces.spans, spaces.least_moves)[:, None]
    has_more_above = spaces.upper[:, None] - bases >= bases - spaces.lower[:, None]
    return np.asarray(np.where(has_more_above, sizes, -sizes))


def _crossing(radii: Floats, heights: Floats) -> Floats:
    """Where heights at rising radii first pass 0, by the line through the two that are nearest."""
    is_above = heights > 0
    last = radii.shape[2] - 1
    high = np.where(is_above.any(axis=2), is_above.argmax(axis=2), last).clip(1)[..., None]
    pair = np.concatenate([high - 1, high], axis=2)
    near, far = np.split(np.take_along_axis(radii, pair, axis=2), 2, axis=2)
    known = np.where(np.isfinite(heights), heights, 0)
    below, above = np.split(np.take_along_axis(known, pair, axis=2), 2, axis=2)
    crossing = near - (far - near) * below / np.maximum(above - below, 1e-100)
    return np.asarray(np.clip(crossing, near / tuning.MOST_GROWTH, far * tuning.MOST_GROWTH))
