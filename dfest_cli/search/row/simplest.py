"""The nearest flip for each small number of changes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dfest_cli.core.arrays import Indices
from dfest_cli.core.steps import Asking, together
from dfest_cli.search.nearest.climb import climb
from dfest_cli.search.nearest.guess import guess
from dfest_cli.search.nearest.process import Process
from dfest_cli.search.nearest.profiles import Guide
from dfest_cli.search.nearest.singles import single_moves, single_swaps
from dfest_cli.search.nearest.team import Team
from dfest_cli.search.row.pace import FEWEST_PROBES, MOST_GUESSES, probes

MOST_SIZES = 10
ROUNDS, READ_ROUNDS = 5, 2  # Each size gets so many.


def simplest(
    team: Team,
    queries: float,
    labelled: Process | None,
    guide: Guide | None,
    rng_for: Callable[[str], np.random.Generator],
) -> Asking[None]:
    """Single changes, and then each size that is listed, from one below the fewest so far.

    `labelled` is a process for rows that have only labels. Those with scores climb.
    """
    spaces = team.spaces
    sizes: Indices = np.ones(spaces.n_rows, dtype=np.intp)
    origin = np.zeros((spaces.n_rows, spaces.n_coordinates))
    swaps = single_swaps(team, origin, team.best(sizes)[1])
    yield from together(single_moves(team, queries), swaps)

    n_sizes = min(team.frontiers[0].most_listed, spaces.n_features - 1, MOST_SIZES)
    rounds = READ_ROUNDS if guide and guide.follows_base and not labelled else ROUNDS
    rounds = int(min(rounds, queries / max(1, n_sizes) / FEWEST_PROBES))
    for turn in range(n_sizes if rounds else 0):
        fewest = np.array([frontier.fewest_changes for frontier in team.frontiers])
        largest = np.array([frontier.largest_useful_size for frontier in team.frontiers])
        sizes = np.maximum(sizes + 1, np.minimum(fewest - 1, largest))
        part = team.allowed(np.where(sizes <= largest, team.left / (n_sizes - turn), 0))
        count, rng = probes(queries / n_sizes, rounds, spaces.n_features), rng_for(f"size {turn}")
        search: Asking[Any]
        if labelled:
            search = guess(part, labelled.copy(), rounds, min(count, MOST_GUESSES), rng, sizes)
        else:
            search = climb(part, rounds, count, guide, rng, sizes)
        yield from team.in_exactly(rounds + 1, search)
