"""How many queries and calls each step of a search gets. It follows from the limits alone."""

from dataclasses import dataclass
from math import ceil

import numpy as np

from dfest_cli.core.budget import Budget
from dfest_cli.search.row.shares import Shares, usual_budget

MOST_CALLS = 90  # Under the usual budget, this leaves ten for the label and the checks.
WIDE = 1000  # Above so many coordinates, one batch of offsets takes several calls.

OPENING_SHARE, FEWEST_OPENING_ROWS, MOST_OPENING_ROWS = 0.1, 8, 48
FIRST_GUESSES, CHARTED_GUESSES = 130, 40
GUESS_CALLS, PLENTY = 10, 1000
FEWEST_GUESSES, MOST_GUESSES = 4, 40  # These are of one round.
GUESS_DIV = 5
SMOOTH_KEPT = 1
FEWEST_PROBES, PROBES_A_FEATURE = 12, 2  # These are of one round of a climb.
READ_ROUNDS, QUERIES_A_READ_ROUND = 10, 500  # A larger budget buys a reading further rounds.
POLISH_SHARE, POLISH_CALLS = 0.07, 15
SWAPS_FROM, SWAPS_SHARE = 1000, 0.7  # From this budget up, every value of a category is tried.


def most_calls(queries: float, n_features: int, n_coordinates: int) -> float:
    return MOST_CALLS * max(1, queries / usual_budget(n_features), n_coordinates / WIDE)


@dataclass(frozen=True)
class Pace:
    """For rows that have about so many queries and calls left."""

    queries: float
    calls: float

    def after(self, queries: float, calls: float) -> "Pace":
        return Pace(max(0, self.queries - queries), self.calls - calls)

    @property
    def opening_rows(self) -> int:
        return int(np.clip(OPENING_SHARE * self.queries, FEWEST_OPENING_ROWS, MOST_OPENING_ROWS))

    def first_guesses(self, most: float) -> tuple[int, int]:
        """Their rounds, and the queries of each. A small budget has calls to spare for them."""
        queries = min(self.queries * (1 - POLISH_SHARE), most)
        calls = GUESS_CALLS if self.queries > PLENTY else self.calls / 3
        return self.guesses(queries, min(calls, self.calls / 3))

    def guesses(self, queries: float, calls: float) -> tuple[int, int]:
        """Rounds that spend so many queries in at most so many calls, and the queries of each."""
        wanted = np.sqrt(queries / GUESS_DIV)
        count = ceil(np.clip(max(wanted, queries / max(1, calls)), FEWEST_GUESSES, MOST_GUESSES))
        return int(min(calls, ceil(queries / count))), count

    def probes(self, queries: float, calls: float, n_features: int) -> int:
        """For a round of a climb that has so many queries and calls."""
        useful = FEWEST_PROBES + PROBES_A_FEATURE * n_features
        return int(np.clip(queries / max(1, calls), FEWEST_PROBES, useful))

    @property
    def read_rounds(self) -> int:
        return READ_ROUNDS + int(self.queries / QUERIES_A_READ_ROUND)

    def shares(self, limit: float, n_numbers: int, top_k: int) -> Shares:
        """Of what is left but for polishing. `limit` is the search's whole budget."""
        left = self.queries * (1 - POLISH_SHARE)
        return Shares.of(Budget(limit, int(limit - left)), n_numbers, top_k)
