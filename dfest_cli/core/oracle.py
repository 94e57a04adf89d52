"""The only way from an explainer to a model. It counts, times and keeps the budget."""

from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dfest_cli.core.arrays import Floats, Mask, batches


class CannotRun(Exception):
    """Raised by a method that cannot work at this size or budget. The trial is marked `skipped`."""


class BudgetExceeded(CannotRun):
    """A batch would pass `max_queries`. None of it was sent."""


@dataclass
class Phase:
    queries: int = 0
    seconds: float = 0.0


class Oracle:
    """Answers whether offsets from the explained point change the model's label."""

    def __init__(
        self,
        flips: Callable[[Floats], Mask],
        n_features: int,
        *,
        scores: Callable[[Floats], Floats] | None = None,
        max_queries: int | None = None,
    ) -> None:
        self._flips = flips
        self._scores = scores
        self._phase = Phase()
        self._phase_start = perf_counter()
        self.n_features = n_features
        self.max_queries = max_queries
        self.queries = 0
        self.calls = 0
        self.gave_scores = False
        self.phases: dict[str, Phase] = {}

    @property
    def remaining(self) -> float:
        """Queries left; infinite where there is no budget."""
        return np.inf if self.max_queries is None else self.max_queries - self.queries

    def affordable(self, wanted: int) -> int:
        """`wanted`, or as many queries as the budget has left."""
        return int(min(wanted, self.remaining))

    def flips(self, offsets: ArrayLike) -> Mask:
        """For (n, d) offsets, whether each one changes the label. Costs n queries."""
        return self._ask(self._flips, offsets, bool)

    def scores(self, offsets: ArrayLike) -> Floats:
        """The probability of a flip where the experiment allows scores, and else 0 or 1."""
        self.gave_scores = self._scores is not None
        return self._ask(self._scores or self._flips, offsets, float)

    def enter_phase(self, name: str | None) -> None:
        """Count time and queries under `name` from now on; None ends the current phase."""
        now = perf_counter()
        self._phase.seconds += now - self._phase_start
        self._phase = Phase() if name is None else self.phases.setdefault(name, Phase())
        self._phase_start = now

    def _ask(self, model: Callable[[Floats], Any], offsets: ArrayLike, kind: type) -> NDArray[Any]:
        z = np.asarray(offsets, dtype=float)
        if z.ndim != 2 or z.shape[1] != self.n_features:
            raise ValueError(f"offsets must have shape (n, {self.n_features}), not {z.shape}")
        if len(z) > self.remaining:
            raise BudgetExceeded(
                f"it asked for {self.queries + len(z):,} queries, "
                f"and max_queries is {self.max_queries:,}"
            )
        self.queries += len(z)
        self._phase.queries += len(z)
        answers: NDArray[Any] = np.empty(len(z), dtype=kind)
        for batch in batches(*z.shape):
            self.calls += 1
            answers[batch] = model(z[batch])
        return answers
