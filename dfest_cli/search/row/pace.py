"""How many queries and calls each step of a search gets. It follows from the limits alone."""

from dataclasses import dataclass, replace
from math import ceil, sqrt
from typing import Self

import numpy as np

from dfest_cli.core.budget import Budget
from dfest_cli.search.row.shares import Shares, usual_budget

MOST_CALLS = 90  # Under the usual budget, this leaves ten for the label and the checks.
WIDE = 1000  # Above so many coordinates, one batch of offsets takes several calls.

OPENING_SHARE, FEWEST_OPENING_ROWS, MOST_OPENING_ROWS = 0.1, 8, 48
FLATNESS_FROM = 700  # A smaller budget cannot spare the test for a plane.
WIDE_PLANE = 48  # From so many numbers, the process forgets too much to find a plane.
# With so many queries a plane is fitted in fewer numbers too, since it ranks their clusters.
AMPLE_BUDGET, AMPLE_PLANE = 4000, 16
PLANE_QUERIES, PLANE_SHARE = 14, 0.6  # The first is for each axis.
DESCENTS, DESCENT_SHARE = 3, 0.7
MOST_STARTS, STARTS_SHARE = 8, 0.12
FIRST_GUESSES, GUIDED_GUESSES = 130, 40
GUESS_CALLS, PLENTY = 10, 1000  # With more queries than that, calls are the scarcer.
FEWEST_GUESSES, MOST_GUESSES = 4, 40  # These are of one round.
DETOUR_FROM, MOST_DETOUR_GUESSES = 500, 100
CALLS_BEFORE_DETOUR, CALLS_AFTER_DETOUR = 5, 9  # In the latter, the guesses refine what it found.
FEWEST_PROBES, PROBES_A_FEATURE = 12, 2  # These are of one round of a climb.
FIRST_READ_ROUNDS, READ_ROUNDS = 5, 7
QUERIES_A_READ_ROUND = 1000  # A larger budget buys a reading further rounds.
SWAPS_FROM, SWAPS_SHARE = 1000, 0.7  # From this budget up, every value of a category is tried.
POLISH_SHARE, POLISH_CALLS = 0.07, 15


def most_calls(queries: float, n_features: int, n_coordinates: int) -> float:
    return MOST_CALLS * max(1, queries / usual_budget(n_features), n_coordinates / WIDE)


def guesses(queries: float, calls: float, n_features: int = 0) -> tuple[int, int]:
    """Rounds that spend so many queries in at most so many calls, and the queries of each."""
    wanted = max(sqrt(queries / 5), queries / max(1, calls))
    count = ceil(np.clip(wanted, FEWEST_GUESSES, max(MOST_GUESSES, n_features)))
    return int(min(calls, ceil(queries / count))), count


def detour(queries: float, calls: int, n_features: int) -> tuple[int, int]:
    """As `guesses`, for a detour beside so many calls of the other guesses."""
    rounds = max(1, calls - CALLS_BEFORE_DETOUR - CALLS_AFTER_DETOUR)
    return rounds, min(ceil(queries / rounds), max(MOST_DETOUR_GUESSES, n_features))


def probes(queries: float, calls: float, n_features: int) -> int:
    """For each round of a climb that has so many queries and calls."""
    useful = FEWEST_PROBES + PROBES_A_FEATURE * n_features
    return int(np.clip(queries / max(1, calls), FEWEST_PROBES, useful))


@dataclass(frozen=True)
class Pace:
    """For rows that have about so many queries and calls left, of a budget of `limit`."""

    limit: float
    queries: float
    calls: float

    def after(self, queries: float, calls: float) -> Self:
        return replace(self, queries=max(0, self.queries - queries), calls=self.calls - calls)

    @property
    def opening_rows(self) -> int:
        return int(np.clip(OPENING_SHARE * self.queries, FEWEST_OPENING_ROWS, MOST_OPENING_ROWS))

    def fits_planes(self, n_numbers: int) -> bool:
        """Whether a flat boundary gets a fit of its own before any guesses."""
        return n_numbers >= (AMPLE_PLANE if self.limit >= AMPLE_BUDGET else WIDE_PLANE)

    def for_a_plane(self, n_axes: int) -> tuple[int, int]:
        """Its queries and its calls."""
        queries = min(PLANE_QUERIES * n_axes, PLANE_SHARE * self.queries)
        return int(queries), max(1, int(PLANE_SHARE * min(self.calls_before_polishing, n_axes)))

    def for_descents(self, n_numbers: int) -> float:
        """About what one start takes: two sets of slopes, and a search along each."""
        return min(DESCENT_SHARE * self.queries, 2 * (n_numbers + 6))

    def starts(self, n_numbers: int) -> int:
        affordable = STARTS_SHARE * self.queries / (self.for_descents(n_numbers) + 1)
        return int(np.clip(affordable, 1, MOST_STARTS))

    def first_guesses(self, is_guided: bool) -> tuple[int, int]:
        most = GUIDED_GUESSES if is_guided else FIRST_GUESSES
        calls = min(self.calls / 3, GUESS_CALLS if self.queries > PLENTY else np.inf)
        return guesses(min(self.queries * (1 - POLISH_SHARE), most), calls)

    @property
    def is_nearly_spent(self) -> bool:
        """Whether too little is left for a climb."""
        return self.queries < 2 * FEWEST_PROBES

    @property
    def read_rounds(self) -> int:
        return READ_ROUNDS + int(self.queries / QUERIES_A_READ_ROUND)

    @property
    def calls_before_polishing(self) -> int:
        return max(0, int(self.calls - POLISH_CALLS))

    @property
    def polishing_probes(self) -> int:
        return int(np.clip(self.limit / PLENTY, 1, 3))

    def shares(self, n_numbers: int, top_k: int) -> Shares:
        """Of what is left but for polishing."""
        spent = self.limit - self.queries * (1 - POLISH_SHARE)
        return Shares.of(Budget(self.limit, int(spent)), n_numbers, top_k)
