"""A second search that may not lean on the best flip's largest move.

One far threshold often flips a row by itself, and then draws every guess toward it. A nearer flip
may lie elsewhere, made of many small moves.
"""

import numpy as np

from dfest_cli.core.arrays import Floats
from dfest_cli.core.steps import Asking
from dfest_cli.search.nearest import tuning
from dfest_cli.search.nearest.guess import guess
from dfest_cli.search.nearest.process import Process
from dfest_cli.search.nearest.team import Team


def detour(
    team: Team, starts: Floats, rounds: int, queries: int, rng: np.random.Generator
) -> Asking[None]:
    """Guesses from labels, from (n, points, d) starts of which the first is the row itself."""
    moves = team.best()[0][:, : team.spaces.n_axes]
    is_largest = np.abs(moves) == np.abs(moves).max(axis=1, keepdims=True, initial=0)
    apart = team.apart(tuning.DETOUR_LIMIT * moves * is_largest)
    starts = apart.spaces.project(starts)
    margins = yield from apart.ask(starts)
    process = Process(apart.spaces, starts, margins, has_scores=False)
    yield from guess(apart, process, rounds, queries, rng, is_last=True)
