"""Changes of one feature: each number alone, and each value of a category."""

import numpy as np

from dfest_cli.core.arrays import Floats, Mask
from dfest_cli.core.steps import Asking
from dfest_cli.search.nearest import tuning
from dfest_cli.search.nearest.team import Team

ROUNDS, PROBES = 2, 3  # The first flip along an axis is then known to a sixteenth of its bracket.
SINGLES_CALLS = 1 + ROUNDS


def single_moves(team: Team, queries: float = np.inf) -> Asking[None]:
    """Tries each axis both ways at a few lengths, and narrows those that could be the nearest.

    If the `queries` are too few for all, it tries the ways that the nearest flip goes farthest.
    """
    spaces = team.spaces
    n_rows, n_axes = spaces.n_rows, spaces.n_axes
    most = np.array([frontier.max_radius for frontier in team.frontiers])[:, None, None]
    ends = np.stack([spaces.upper, spaces.lower], axis=1)[..., :n_axes].clip(-most, most)
    origin = np.zeros((n_rows, 1, spaces.n_coordinates))

    def first_flips(shares: Floats, wanted: Mask) -> Asking[Floats]:
        """The least of the (n, k, 2, axes) shares of each way that flips; infinity for none."""
        count = shares.shape[1]
        moves = spaces.snapped((shares * ends[:, None]).reshape(n_rows, 2 * count, n_axes))
        is_wanted = (moves.reshape(shares.shape) != 0) & wanted[:, None]
        coordinates = np.tile(np.arange(n_axes), 2 * count)
        flat = (n_rows, 1, len(coordinates))
        asking = team.ask_changed(origin, coordinates, moves.reshape(flat), is_wanted.reshape(flat))
        flipped = (yield from asking).reshape(shares.shape) > 0
        return np.asarray(np.where(flipped, shares, np.inf).min(axis=1))

    ladder = np.ones((n_rows, 1, 2, n_axes)) * tuning.AXIS_RADII[:, None, None]
    used = team.best()[0][:, None, :n_axes] * np.sign(ends)
    places = np.argsort(np.argsort(-used.reshape(n_rows, -1), kind="stable")).reshape(ends.shape)
    is_affordable = places < max(1, queries / (len(tuning.AXIS_RADII) + ROUNDS))
    high = yield from first_flips(ladder, is_affordable)
    low = np.where(ladder < high[:, None], ladder, 0).max(axis=1)
    for _ in range(ROUNDS):
        is_found = high < np.inf
        high = np.where(is_found, high, 1)
        nearest = np.where(is_found, high * np.abs(ends), np.inf).min(axis=(1, 2), initial=np.inf)
        could_win = is_found & (low * np.abs(ends) < nearest[:, None, None])
        width = (high - low) / (PROBES + 1)
        shares = low[:, None] + width[:, None] * np.arange(1, PROBES + 1)[:, None, None]
        high = np.minimum(high, (yield from first_flips(shares, could_win)))
        low = high - width
        high[~could_win] = np.inf


def single_swaps(team: Team, bases: Floats, radii: Floats) -> Asking[Floats]:
    """What each change of category within the radius adds to the margin of the (n, d) bases.

    It is NaN for those that were not asked about.
    """
    spaces = team.spaces
    swaps = np.arange(spaces.n_axes, spaces.n_coordinates)
    costs = spaces.upper[:, None, swaps]
    wanted = costs < radii[:, None, None]
    own = yield from team.ask(bases[:, None], np.asarray(wanted.any(axis=2)))
    margins = yield from team.ask_changed(bases[:, None], swaps, costs, wanted)
    is_known = np.isfinite(margins[:, 0]) & np.isfinite(own)
    return np.asarray(np.where(is_known, margins[:, 0], np.nan) - np.where(is_known, own, 0))


def swaps_with_numbers(team: Team) -> Asking[Floats]:
    """As `single_swaps`, beside as much of the nearest flip's other moves as there is room for."""
    spaces, cost = team.spaces, team.spaces.cost
    bases, radii = team.best()
    costs = spaces.upper[:, spaces.n_axes :]
    dearest = np.where(costs < radii[:, None], costs, 0).max(axis=1, initial=0)
    bases[:, spaces.n_axes :] = 0
    room = cost.left_of(tuning.PLAN_SHARES[1] * radii, dearest)
    bases *= np.minimum(room / (cost.distance(bases) + 1e-300), 1)[:, None]
    return single_swaps(team, spaces.project(bases[:, None])[:, 0], radii)
