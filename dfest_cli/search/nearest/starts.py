"""A first flip: from the data, from the whole of a small space, or from blind draws."""

from collections.abc import Callable, Iterator
from itertools import chain, combinations, islice, product
from math import prod

import numpy as np

from dfest_cli.core import Space
from dfest_cli.core.arrays import BATCH_CELLS, Floats
from dfest_cli.core.steps import Asking
from dfest_cli.search.asking import hashes
from dfest_cli.search.nearest.frontier import Frontier
from dfest_cli.search.nearest.tuning import FIRST_ROWS, ONE_DEVIATION, SMALLEST_MOVE

OPENING_SAMPLE = 256  # The first real rows are chosen among so many.
# Steps and rules may leave few points. Repeats cost no queries, so no budget would limit a batch.
MOST_REPEATING_DRAWS = 1024
Moves = list[tuple[int, float]]  # of one feature: a coordinate and a value each


def all_moves(space: Space, most: float) -> list[Moves] | None:
    """For each feature, if together they make at most this many points."""
    counts = [len(swaps.codes) + 1 for swaps in space.swaps] + list(map(len, space.levels.choices))
    spans = (space.upper - space.lower)[space.grid.at] / space.grid.spacing
    if not space.discrete.all() or prod([*counts, *np.ceil(spans - 1e-6).tolist()]) > 2 * most:
        return None
    moves = space.listed_moves()
    for at, spacing in zip(space.grid.at.tolist(), space.grid.spacing, strict=True):
        tried = np.arange(space.lower[at], space.upper[at] + spacing, spacing)
        moves.append([(at, move) for move in np.unique(space.along(at, tried)).tolist() if move])
    return moves if prod(len(each) + 1 for each in moves) <= most else None


def fewest_changes(frontier: Frontier, moves: list[Moves], most: float, stop: bool) -> Asking[None]:
    """Every combination of moves from the fewest up; if it is to `stop`, to a flip."""
    for size in range(1, len(moves) + 1):
        sets: Iterator[tuple[tuple[int, float], ...]] = chain.from_iterable(
            product(*features) for features in combinations(moves, size)
        )
        chosen = np.array(list(islice(sets, int(most))))
        if not len(chosen):
            return
        offsets = np.zeros((len(chosen), frontier.n_features))
        np.put_along_axis(offsets, chosen[:, :, 0].astype(np.intp), chosen[:, :, 1], axis=1)
        if (yield from frontier.ask(offsets)).any() and stop:
            return
        most -= len(chosen)


def fewest_swaps(frontier: Frontier, most: float) -> Asking[None]:
    """Every combination of changes of category, from the fewest up to the first that flips."""
    n_numbers = frontier.space.n_numbers
    listed = frontier.space.listed_moves()
    categories = [moves for moves in listed if moves and moves[0][0] >= n_numbers]
    return fewest_changes(frontier, categories, most, stop=True)


def opening(frontier: Frontier, rows: Floats, count: int, rng: np.random.Generator) -> Floats:
    """So many allowed offsets: real rows from the nearest to the farthest, or else blind draws."""
    rows = _nearest_first(frontier.space, rows[:OPENING_SAMPLE])
    if len(rows) >= count:
        return np.asarray(rows[np.linspace(0, len(rows) - 1, count).astype(int)])
    return np.concatenate(
        [rows, blind_draws(frontier, count - len(rows), frontier.max_radius, rng)]
    )


def draws(
    frontier: Frontier, rows: Floats, more_rows: Callable[[], Floats], rng: np.random.Generator
) -> Asking[None]:
    """Ever larger batches of real rows and blind draws. It goes on until it is stopped."""
    rows = _nearest_first(frontier.space, rows)
    count, has_more = FIRST_ROWS, True
    most = max(FIRST_ROWS, 4 * BATCH_CELLS // frontier.n_features)
    while True:
        count = min(4 * count, most)
        if len(rows) < count and has_more:
            rows, has_more = np.concatenate([rows, more_rows()]), False
        n_blind = len(rows[:count]) // 4 + 2 if len(rows) else count
        blind = blind_draws(frontier, n_blind, frontier.max_radius, rng)
        if len(set(hashes(blind))) < len(blind) / 2:
            most = min(most, MOST_REPEATING_DRAWS)
        # Half are spread to the farthest, for a row that lies deep among its own kind.
        spread = np.linspace(0, len(rows) - 1, min(count // 2, len(rows))).astype(int)
        taken = np.union1d(np.arange(len(rows))[: count // 2], spread)
        yield from frontier.margins(np.concatenate([rows[taken], blind]))
        rows = np.delete(rows, taken, axis=0)


def _nearest_first(space: Space, rows: Floats) -> Floats:
    allowed = space.project(rows)
    return np.asarray(allowed[np.argsort(space.distance(allowed), kind="stable")])


def blind_draws(frontier: Frontier, count: int, radius: float, rng: np.random.Generator) -> Floats:
    """Points within the radius, at every scale.

    Half move all features equally far, which meets the most conjunctions and bands. The others move
    any number of them by unequal amounts.
    """
    space, d = frontier.space, frontier.n_features
    signs = rng.choice([-1.0, 1.0], (count, d))
    signs[:2] = [[1], [-1]][:count]  # rules often want everything high, or everything low
    signs = np.where(
        space.lower == 0, signs > 0, np.where(space.upper == 0, -1.0 * (signs < 0), signs)
    )
    half = count // 2 + 1
    share = float(d) ** -rng.random((count, 1))
    signs[half:] *= (rng.random((count, d)) * 2 * (rng.random((count, d)) < share))[half:]
    reach = radius / space.unit
    widest = min(reach, max(3 * ONE_DEVIATION, reach / space.cost.of_equal_moves(d)))
    sizes = widest * min(SMALLEST_MOVE / widest, 0.3) ** rng.random((count, 1)) ** 1.5
    draws = signs * sizes * space.spans
    swaps = slice(len(space.axes), None)
    draws[:, swaps] = (rng.random(draws[:, swaps].shape) < share / 3) * space.upper[swaps]
    draws[:, swaps] *= 1 + rng.random(draws[:, swaps].shape)
    draws = space.project(draws)
    return space.project(draws * np.minimum(1, radius / (space.distance(draws) + 1e-300))[:, None])
