"""From labels, on any boundary: trade change between features, and pull back what flips."""

import numpy as np

from dfest_cli.core import Space
from dfest_cli.core.arrays import Floats
from dfest_cli.core.steps import Asking, together
from dfest_cli.search.nearest.frontier import Frontier
from dfest_cli.search.nearest.starts import blind_draws
from dfest_cli.search.nearest.tightening import pull_back
from dfest_cli.search.nearest.trades import sparse_guesses, strengths, trades
from dfest_cli.search.nearest.tuning import GUESSES, KEPT, LEAST_PULL


def explore(
    frontier: Frontier, seeds: Floats, lanes: int, rng: np.random.Generator
) -> Asking[None]:
    """Goes on until it is stopped. Lanes share what they find, and their calls."""
    known = [seeds]
    strength = np.zeros(2 * frontier.n_features)

    def pull(flips: Floats) -> Asking[None]:
        known.append((yield from pull_back(frontier, flips, 2, LEAST_PULL)))

    def lane(first: Floats, measures: bool) -> Asking[None]:
        yield from pull(first)
        if measures:
            strength[:] = yield from strengths(frontier, seeds[Space.changes(seeds).argmax()])
        while True:
            flips = np.concatenate([*known, frontier.members()])
            flips = flips[flips.any(axis=1)]
            _, nearest_first = np.unique(frontier.space.distance(flips), return_index=True)
            known[:] = [flips[nearest_first[:KEPT]]]
            count, radius = GUESSES, float(frontier.space.distance(frontier.nearest()))
            guesses = [trades(frontier, known[0], strength, count, rng)]
            guesses.append(blind_draws(frontier, count // 4, radius, rng))
            if frontier.fewest_changes > 1:
                guesses.append(sparse_guesses(frontier, strength, count // 4, rng))
            tried = np.concatenate(guesses)
            yield from pull(_most_promising(frontier, tried[(yield from frontier.ask(tried))]))

    yield from together(*(lane(seeds[n : n + 1], n == 0) for n in range(lanes)))


def _most_promising(frontier: Frontier, flips: Floats) -> Floats:
    """The nearest new flip, and the sparsest."""
    distances = frontier.space.distance(flips)
    sparsest = np.lexsort((distances, Space.changes(flips)))[:1]
    return flips[np.union1d(sparsest, np.argsort(distances)[:1])]
