"""From labels: whether a boundary is a plane in many features, and the nearest flip if it is."""

import numpy as np

from dfest_cli.core.arrays import Floats, Mask, lengths
from dfest_cli.core.steps import Asking
from dfest_cli.search.nearest.ledger import for_row, in_step
from dfest_cli.search.nearest.team import Team
from dfest_cli.search.nearest.tighten import draw_in
from dfest_cli.search.plane import fitted_weights

FEW_FEATURES = 8  # Below that, there are cheaper ways than a plane's.
ON_BOUNDARY, MIRROR_STEP = 2e-4, 0.03  # These are shares of a flip's distance.
MIRROR_PAIRS, FIRST_PAIRS, MOST_ALIKE = 10, 4, 2  # At a plane, only so many pairs agree.
_ALONG = np.geomspace(0.05, 1, 12)  # These are shares of the distance to beat.


def is_flat(team: Team, flips: Floats, rng: np.random.Generator) -> Asking[Mask]:
    """For (n, d) flips within `ON_BOUNDARY` of the boundary.

    At a plane exactly one of two opposite steps flips. At a tree's threshold, most features do
    nothing.
    """
    spaces, flips = team.spaces, flips[:, None]
    size = MIRROR_STEP * lengths(flips)[..., None]
    can_move = spaces.least_moves[:, None] < size / spaces.n_features
    can_move &= (spaces.lower[:, None] < flips) & (flips < spaces.upper[:, None])
    n_moving = can_move.sum(axis=2, keepdims=True)

    shape = (MIRROR_PAIRS, spaces.n_coordinates)
    places = np.argsort(np.argsort(np.where(can_move, rng.random(shape), 1), kind="stable"))
    is_moved = places < n_moving / 3
    steps = rng.normal(size=shape) * is_moved
    along = flips * is_moved
    steps -= along * ((steps * along).sum(axis=2) / (lengths(along) ** 2 + 1e-300))[..., None]
    steps *= size / (lengths(steps)[..., None] + 1e-300)

    # The first few pairs rule out most boundaries that are not flat.
    n_alike = np.zeros((spaces.n_rows, 1), dtype=np.intp)
    for some in np.split(steps, [FIRST_PAIRS], axis=1):
        points = spaces.project(flips + np.concatenate([some, -some], axis=1))
        is_open = (n_moving[:, 0] >= FEW_FEATURES) & (n_alike <= MOST_ALIKE)
        one_way, other_way = np.split((yield from team.ask(points, is_open)) > 0, 2, axis=1)
        n_alike += (one_way == other_way).sum(axis=1, keepdims=True)
    return np.asarray(n_alike[:, 0] <= MOST_ALIKE)


def follow_plane(team: Team, queries: int, calls: int, rng: np.random.Generator) -> Asking[Floats]:
    """Fits each row's plane in its axes, and finds the nearest flip on it. Returns the slopes."""
    spaces = team.spaces
    flips, radii = team.best()
    axes = slice(spaces.n_axes)
    seed = rng.integers(2**63)

    def fit(line: int) -> Asking[Floats]:
        def allowed(moves: Floats) -> Floats:
            points = np.tile(flips[line], (len(moves), 1))
            points[:, axes] = moves
            return spaces.each[line].project(points)

        own_rng = np.random.default_rng(seed)
        fitting = fitted_weights(flips[line, axes], queries, calls, own_rng, allowed)
        return for_row(fitting, int(team.rows[line]))

    slopes = np.array((yield from in_step(*map(fit, range(spaces.n_rows)))))
    points = np.repeat(flips[:, None], len(_ALONG), axis=1)
    sums = spaces.cost.terms(radii[:, None] * _ALONG)
    points[..., axes] = spaces.uphill(np.repeat(slopes[:, None], len(_ALONG), axis=1), sums)
    yield from team.ask(spaces.project(points))
    yield from draw_in(team, team.best()[0][:, None], rounds=3, probes=7)
    return slopes
