"""How sure a fragile share is: the rows are a sample, and the search misses some flips."""

from collections.abc import Sequence
from math import nan
from typing import NamedTuple, Self

from dfest_cli.results.outcome import Outcome

_Z = 1.959963984540054  # This many standard errors cover 95%.
TOLERABLE_MISSES = 0.02  # A search that misses a larger share of all rows had too small a budget.
# The second look is a search too. On hard tables it finds about this share of the missed flips.
SHARE_FOUND = 2 / 3


class Misses(NamedTuple):
    """What the second look says of some rows that the first search called sturdy."""

    n_looked_at: int
    n_fragile: int  # Of those looked at.
    n_others: int

    @classmethod
    def among(cls, outcomes: Sequence[Outcome], within: float) -> Self:
        sturdy = [each for each in outcomes if each.only_seems_sturdy(within)]
        looked_at = [each for each in sturdy if each.second_look]
        n_fragile = sum(each.is_fragile_after_all(within) for each in looked_at)
        return cls(len(looked_at), n_fragile, len(sturdy) - len(looked_at))

    @property
    def rate(self) -> float:
        return self.n_fragile / self.n_looked_at if self.n_fragile else 0.0

    @property
    def highest_rate(self) -> float:
        """Where no miss was seen, none is allowed for: a small sample would only blur the share."""
        return wilson(self.n_fragile, self.n_looked_at)[1] if self.n_fragile else 0.0

    @property
    def expected(self) -> float:
        """How many of all those rows are fragile after all."""
        return self.n_fragile + self.rate * self.n_others

    def at_most(self, overall: Self) -> float:
        """How many may be fragile, if the `overall` sample was unlucky or its search fell short."""
        by_luck = self.n_fragile + overall.highest_rate * self.n_others
        by_search = (self.n_fragile + overall.rate * self.n_others) / SHARE_FOUND
        return min(max(by_luck, by_search), self.n_looked_at + self.n_others)


def fragile_interval(
    outcomes: Sequence[Outcome], within: float, overall: Misses
) -> tuple[float, float]:
    """For the rows of one segment. The rate of misses comes from the `overall` sample."""
    n = sum(each.counts for each in outcomes)
    if not n:
        return nan, nan
    n_found = sum(each.is_fragile(within) for each in outcomes)
    n_at_most = n_found + Misses.among(outcomes, within).at_most(overall)
    return wilson(n_found, n)[0], wilson(n_at_most, n)[1]


def wilson(count: float, n: int) -> tuple[float, float]:
    """A 95% interval for a share, which stays sound at 0 and at 1."""
    centre = (count + _Z**2 / 2) / (n + _Z**2)
    reach = _Z * (count * (n - count) / n + _Z**2 / 4) ** 0.5 / (n + _Z**2)
    return (centre - reach if count else 0.0), (centre + reach if count < n else 1.0)
