"""A number of queries: an oracle's whole budget, or the part of it that one search may spend."""

from dataclasses import dataclass

import numpy as np

from dfest_cli.core.arrays import Floats, Mask
from dfest_cli.core.steps import Result, Steps, relay


class CannotRun(Exception):
    """Raised by a method that cannot work at this size or budget. The trial is marked `skipped`."""


class BudgetExceeded(CannotRun):
    """A batch would pass `max_queries`. None of it was sent. Left uncaught, it scores 0."""


@dataclass
class Budget:
    limit: float = np.inf
    spent: int = 0
    ran_out: bool = False  # Whether a query was wanted that it could not pay for.

    @property
    def left(self) -> float:
        return self.limit - self.spent

    def charge(self, queries: int) -> None:
        """Pays for all of the queries, or raises `BudgetExceeded` and pays for none."""
        total = self.spent + queries
        if total > self.limit:
            self.ran_out = True
            raise BudgetExceeded(
                f"it asked for {total:,} queries, and max_queries is {self.limit:,}"
            )
        self.spent = total

    def cap(self, steps: Steps[Result]) -> Steps[Result]:
        """Passes on as much of each batch as there is budget for. The rest is not seen to flip.

        Searches report only flips that they have seen, so they wind down with their best so far.
        """

        def ask(offsets: Floats) -> Steps[Mask]:
            n_paid = int(max(0, min(len(offsets), self.left)))
            self.spent += n_paid
            if n_paid < len(offsets):
                self.ran_out = True
            flipped = np.zeros(len(offsets), dtype=bool)
            if n_paid:
                flipped[:n_paid] = yield offsets[:n_paid]
            return flipped

        return relay(steps, ask)
