"""Mean ranks with Friedman's test and Nemenyi's critical difference, after Demšar (2006)."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np
import pandas as pd

LEVEL = 0.05


@dataclass(frozen=True, eq=False)
class Standings:
    """`ranks` has a column for each method, and a line for each block: a model, or a row."""

    ranks: pd.DataFrame
    block: str

    @classmethod
    def of(cls, gains: pd.DataFrame, block: str) -> Self:
        """From values of which more is better. A block that lacks one is left out."""
        return cls(gains.dropna().rank(axis=1, ascending=False), block)

    @property
    def has_contest(self) -> bool:
        return len(self.ranks.columns) > 1 and len(self.ranks) > 0

    @cached_property
    def mean_ranks(self) -> "pd.Series[float]":
        """The best first."""
        return self.ranks.mean().sort_values(kind="stable")

    @cached_property
    def friedman(self) -> tuple[float, float]:
        """The statistic and its p-value. They are NaN where the test does not apply."""
        from scipy.stats import friedmanchisquare

        n_blocks, n_methods = self.ranks.shape
        if n_methods < 3 or n_blocks < 2 or not np.ptp(self.ranks.to_numpy()):
            return np.nan, np.nan
        statistic, p = friedmanchisquare(*self.ranks.to_numpy().T)
        return float(statistic), float(p)

    @property
    def critical_difference(self) -> float:
        """Two mean ranks that are at least this far apart differ at the 5% level."""
        if not self.has_contest:
            return np.nan
        n_blocks, n_methods = self.ranks.shape
        return float(
            _range_quantile(n_methods) * np.sqrt(n_methods * (n_methods + 1) / (12 * n_blocks))
        )

    def groups(self) -> list[tuple[float, float]]:
        """The lowest and highest mean rank of each widest set that cannot be told apart."""
        ranks = self.mean_ranks.to_numpy()
        if self.friedman[1] >= LEVEL:  # Then no pair may be said to differ.
            return [(ranks[0], ranks[-1])]
        lasts = ranks.searchsorted(ranks + self.critical_difference) - 1
        is_new = np.diff(lasts, prepend=-1) > 0
        return [
            (ranks[at], ranks[last]) for at, last in enumerate(lasts) if is_new[at] and last > at
        ]

    def in_words(self) -> str:
        if not self.has_contest:
            return ""
        n_blocks, n_methods = self.ranks.shape
        blocks = f"{n_blocks:,} {self.block}{'s' if n_blocks > 1 else ''}"
        statistic, p = self.friedman
        if np.isnan(p):
            why = (
                "three methods and two blocks"
                if min(n_methods - 1, n_blocks) < 2
                else "one block without a tie"
            )
            return f"Ranks are over {blocks}. Friedman's test needs {why}."
        return (
            f"Ranks are over {blocks}. Friedman's test: χ²({n_methods - 1}) = {statistic:.1f}, "
            f"{p_in_words(p)}. The critical difference is {self.critical_difference:.2f}."
        )


def p_in_words(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.2g}"


@cache
def _range_quantile(n_methods: int) -> float:
    from scipy.stats import studentized_range

    return float(studentized_range.ppf(1 - LEVEL, n_methods, np.inf))
