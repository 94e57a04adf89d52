"""The nearest flip for each small number of changes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dfest_cli.core.steps import Asking
from dfest_cli.search.nearest.climb import climb
from dfest_cli.search.nearest.frontier import Frontier
from dfest_cli.search.nearest.guess import guess
from dfest_cli.search.nearest.ledger import in_step
from dfest_cli.search.nearest.process import Process
from dfest_cli.search.nearest.profiles import Guide
from dfest_cli.search.nearest.singles import SINGLES_CALLS, single_moves, single_swaps
from dfest_cli.search.nearest.team import MOST_MEMBERS, Team
from dfest_cli.search.row.pace import FEWEST_PROBES, MOST_GUESSES, probes

ROUNDS, READ_ROUNDS = 5, 2  # Each size gets so many.


def simplest(
    team: Team,
    queries: float,
    calls: int,
    labelled: Process | None,
    guide: Guide | None,
    rng_for: Callable[[str], np.random.Generator],
) -> Asking[None]:
    """Single changes, and then one size after another.

    `labelled` is a process for rows that have only labels. Those with scores climb.
    """
    spaces = team.spaces
    origin = np.zeros((spaces.n_rows, spaces.n_coordinates))
    _, radii = team.best(np.ones(spaces.n_rows, dtype=np.intp))
    yield from in_step(single_moves(team, queries), single_swaps(team, origin, radii))

    n_turns = min(team.frontiers[0].most_listed + 1, spaces.n_features - 1, MOST_MEMBERS)
    most_rounds = READ_ROUNDS if guide and guide.follows_base else ROUNDS
    if labelled:
        # A label says little, so guesses take all the calls that there are.
        most_rounds = max(ROUNDS, (calls - SINGLES_CALLS) // max(1, n_turns) - 1)
    rounds = int(min(most_rounds, queries / max(1, n_turns) / FEWEST_PROBES))
    tried: list[set[int]] = [{1} for _ in team.frontiers]
    for turn in range(n_turns if rounds else 0):
        sizes = np.array(list(map(_next_size, team.frontiers, tried)))
        part = team.allowed(np.where(sizes > 1, team.left / (n_turns - turn), 0))
        count, rng = probes(queries / n_turns, rounds, spaces.n_features), rng_for(f"size {turn}")
        search: Asking[Any]
        if labelled:
            search = guess(
                part, labelled.copy(), rounds, min(count, MOST_GUESSES), rng, sizes, is_last=True
            )
        else:
            search = climb(part, rounds, count, guide, rng, sizes)
        yield from team.in_exactly(rounds + 1, search)


def _next_size(frontier: Frontier, tried: set[int]) -> int:
    """Fewer changes than any flip has, and then those that are listed. It is 1 if none is left."""
    fewest, largest = frontier.fewest_changes, frontier.largest_useful_size
    failed = max(size for size in tried | {0} if size < fewest)
    between = min((failed + fewest) // 2, largest)
    wanted = [between, *range(fewest, largest + 1)]
    size = next((size for size in wanted if size > 1 and size not in tried), 1)
    tried.add(size)
    return size
