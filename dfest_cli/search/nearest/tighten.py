"""Tightens (n, b, d) flips from labels alone: straight in, or feature by feature into a corner."""

import numpy as np

from dfest_cli.core.arrays import Floats, Indices, Mask
from dfest_cli.core.steps import Asking
from dfest_cli.search.nearest import tuning
from dfest_cli.search.nearest.ledger import ONE_SIDED
from dfest_cli.search.nearest.team import Team


def draw_in(team: Team, flips: Floats, rounds: int, probes: int) -> Asking[Floats]:
    """Toward the row, as far as each still flips. A change of category stays.

    A point past the far end of a target range counts as a flip here, so this also finds the range.
    """
    n_rows, n_flips, d = flips.shape
    is_axis = np.arange(d) < team.spaces.n_axes
    wanted = np.repeat(flips[..., is_axis].any(axis=2), probes, axis=1)

    def at(shares: Floats) -> Floats:
        points = flips[:, :, None] * np.where(is_axis, shares[..., None], 1)
        return team.spaces.project(points.reshape(n_rows, -1, d))

    high = np.ones((n_rows, n_flips, 1))
    for turn in range(1, rounds + 1):
        shares = high - np.arange(probes, 0, -1) / (probes + 1) ** turn
        margins = yield from team.ask(at(shares), wanted, ONE_SIDED)
        flipped = margins.reshape(shares.shape) > 0
        high = np.where(flipped, shares, high).min(axis=2, keepdims=True)
    return at(high)


def plunge(team: Team) -> Asking[None]:
    """A row with a very near flip may lie on a threshold, where a move of any size flips it."""
    flips, radii = team.best()
    is_near = radii < tuning.VERY_NEAR * team.spaces.unit
    yield from team.ask(
        team.spaces.project(flips[:, None] * tuning.PLUNGES[:, None]), is_near[:, None]
    )


def pull_back(
    team: Team, flips: Floats, probes: int, least: float = tuning.LEAST_PULL
) -> Asking[Floats]:
    """Returns each feature toward the row, as far as the flip survives. It takes five calls.

    It finds how far each can go alone, if at least by the share `least`. It then makes those
    gains together, the largest first, and keeps the longest run of them that still flips.
    """
    spaces = team.spaces
    count = min(spaces.n_features, tuning.MOST_PULLED)
    coordinates = np.argsort(-np.abs(flips), axis=2, kind="stable")[..., :count]
    moves = np.take_along_axis(flips, coordinates, axis=2)
    pulled = yield from _pulled_alone(team, flips, coordinates, moves, probes, least)

    savings = spaces.cost.terms(moves) - spaces.cost.terms(pulled)
    places = np.argsort(np.argsort(-savings, axis=2, kind="stable"), axis=2)
    is_in_run = places[:, :, None] <= np.arange(count)[:, None]
    runs = np.repeat(flips[:, :, None], count, axis=2)
    values = np.where(is_in_run, pulled[:, :, None], moves[:, :, None])
    np.put_along_axis(runs, np.broadcast_to(coordinates[:, :, None], values.shape), values, axis=3)

    n_rows, n_flips, d = flips.shape
    wanted = np.arange(count) < (savings > 0).sum(axis=2, keepdims=True)
    runs = spaces.project(runs.reshape(n_rows, -1, d))
    margins = yield from team.ask(runs, wanted.reshape(n_rows, -1))
    holds = margins.reshape(wanted.shape) > 0
    longest = count * np.arange(n_flips) + (holds * np.arange(count)).argmax(axis=2)
    return np.where(holds.any(axis=2, keepdims=True), runs[team.lines, longest], flips)


def _pulled_alone(
    team: Team, flips: Floats, coordinates: Indices, moves: Floats, probes: int, least_pull: float
) -> Asking[Floats]:
    """The least of each move that still flips while the others stay."""
    least = moves.copy()

    def holds(given_up: Floats, wanted: Mask) -> Asking[Mask]:
        """For (n, b, m, k) shares of the moves. It notes the least move that is seen to flip."""
        tried = _shortened(team, coordinates, moves, given_up)
        flat = (*moves.shape[:2], -1)
        each = np.repeat(coordinates, tried.shape[3], axis=2)
        is_wanted = np.broadcast_to(wanted[..., None], tried.shape).reshape(flat)
        margins = yield from team.ask_changed(flips, each, tried.reshape(flat), is_wanted)
        flipped = margins.reshape(tried.shape) > 0
        sizes = np.where(flipped, np.abs(tried), np.inf).min(axis=3)
        least[:] = np.sign(moves) * np.minimum(np.abs(least), sizes)
        return flipped

    ends = np.broadcast_to([least_pull, 1.0], (*moves.shape, 2))
    flipped = yield from holds(ends, moves != 0)
    can_shrink = flipped[..., 0] & ~flipped[..., 1]
    # The share that is given up is bisected by ratio, as the last gains are small.
    given_up = np.full((*moves.shape, 1), least_pull)
    for turn in range(1, tuning.PULL_ROUNDS + 1):
        shares = given_up * least_pull ** -(np.arange(1, probes + 1) / (probes + 1) ** turn)
        flipped = yield from holds(shares, can_shrink)
        given_up = np.where(flipped, shares, given_up).max(axis=3, keepdims=True)
    return least


def _shortened(team: Team, coordinates: Indices, moves: Floats, given_up: Floats) -> Floats:
    """The (n, b, m) moves, less each of k shares, as allowed moves. A swap goes whole or stays."""
    n_rows, n_flips, _, n_shares = given_up.shape
    spaces = team.spaces
    shape = (n_rows, n_flips, n_shares, spaces.n_coordinates)
    places = np.broadcast_to(coordinates[:, :, None], (*shape[:3], moves.shape[2]))
    offsets = np.zeros(shape)
    np.put_along_axis(offsets, places, (moves[..., None] * (1 - given_up)).swapaxes(2, 3), axis=3)
    on_axes = offsets[..., : spaces.n_axes].reshape(n_rows, n_flips * n_shares, spaces.n_axes)
    offsets[..., : spaces.n_axes] = spaces.snapped(on_axes).reshape(*shape[:3], spaces.n_axes)
    offsets[..., spaces.n_axes :] = 0
    return np.take_along_axis(offsets, places, axis=3).swapaxes(2, 3)
