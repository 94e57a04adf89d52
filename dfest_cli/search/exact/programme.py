"""A mixed-integer programme, built a line at a time and solved by SciPy's HiGHS."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dfest_cli.core.arrays import Floats, Indices
from dfest_cli.search.exact.deadline import Deadline

GAP = 1e-6  # between the best point and the bound, as a share, at which it counts as proved
COST_TOLERANCE = 1e-6  # HiGHS's bound may be too high by about this much.
SMALLEST_WEIGHT = 1e-8  # Beside a weight of 1, HiGHS may take a smaller one for 0.
# HiGHS does not look at the clock while it sets out, which takes about a second for so many.
WEIGHTS_A_SECOND = 200_000
_OPTIMAL, _OUT_OF_TIME = 0, 1
_INFEASIBLE = "HiGHS Status 8:"  # SciPy's own code for this stands for a faulty model too.


class Solved(NamedTuple):
    solution: Floats | None
    bound: float  # on the cost; infinite if there is no solution at all
    finished: bool


class Programme:
    def __init__(self) -> None:
        self.n_variables = 0
        self._blocks: list[Floats] = []  # of variables: lowest, highest, cost and whether whole
        self._lines: list[tuple[Any, Any, float, float]] = []
        self._fixed_cost = 0.0
        self._most_cost = np.inf

    def variables(
        self, count: int, lowest: Any = 0, highest: Any = 1, cost: Any = 0, whole: bool = False
    ) -> Indices:
        block = np.empty((count, 4))
        block[:, 0], block[:, 1], block[:, 2], block[:, 3] = lowest, highest, cost, whole
        self._blocks.append(block)
        self.n_variables += count
        return np.arange(self.n_variables - count, self.n_variables)

    def add_cost(self, cost: float) -> None:
        self._fixed_cost += cost

    def cap_cost(self, most: float) -> None:
        self._most_cost = most

    def require(
        self, which: ArrayLike, weights: ArrayLike, least: float = -np.inf, most: float = np.inf
    ) -> None:
        self._lines.append((which, weights, least, most))

    def require_falling(self, which: Indices) -> None:
        self._lines += [(pair, (1, -1), 0, np.inf) for pair in pairwise(which.tolist())]

    def require_at_least(self, which: Indices, weights: Floats, least: float) -> None:
        """For weights of any size. What is too small for the solver counts in its favour."""
        size = np.abs(weights).max(initial=0) or 1.0
        is_small = np.abs(weights) < SMALLEST_WEIGHT * size
        extents = np.abs(self._table()[which[is_small], :2]).max(axis=1, initial=0)
        least -= np.abs(weights[is_small]) @ extents
        self.require(which[~is_small], weights[~is_small] / size, least / size)

    def cost_of(self, solution: Floats) -> float:
        return float(self._table()[:, 2] @ solution[: self.n_variables]) + self._fixed_cost

    def solve(self, deadline: Deadline) -> Solved:
        from scipy.optimize import Bounds, LinearConstraint, milp
        from scipy.sparse import csr_array

        # One more variable, which is always 1, carries the fixed cost.
        table = np.vstack([self._table(), [1, 1, self._fixed_cost, 0]])
        lowest, highest, cost, whole = table.T
        priced = np.flatnonzero(cost)
        cap = priced, cost[priced], -np.inf, self._most_cost
        which, weights, least, most = zip(*self._lines, cap, strict=True)
        starts = np.cumsum([0, *map(len, which)])
        deadline.check(starts[-1] / WEIGHTS_A_SECOND)
        entries = (
            np.concatenate(weights),
            np.concatenate(which).astype(np.int32),
            starts.astype(np.int32),
        )
        matrix = csr_array(entries, shape=(len(least), len(table)), dtype=float)
        with _silenced():
            result = milp(
                cost,
                constraints=LinearConstraint(matrix, least, most),
                integrality=whole,
                bounds=Bounds(lowest, highest),
                options={"time_limit": max(deadline.seconds_left, 1e-3), "mip_rel_gap": GAP},
            )
        if _INFEASIBLE in result.message:
            return Solved(None, np.inf, True)
        if result.status not in (_OPTIMAL, _OUT_OF_TIME):
            return Solved(None, 0.0, False)
        bound = result.mip_dual_bound if whole.any() else result.fun if result.success else 0
        bound = max(0.0, (bound or 0.0) - COST_TOLERANCE)
        return Solved(result.x, bound if np.isfinite(bound) else 0.0, bool(result.success))

    def _table(self) -> Floats:
        return np.concatenate([np.empty((0, 4)), *self._blocks])


@contextmanager
def _silenced() -> Iterator[None]:
    """HiGHS prints a stray line now and then, from C, which would land in piped tables."""
    sys.stdout.flush()
    saved = os.dup(1)
    try:
        with Path(os.devnull).open("wb") as sink:
            os.dup2(sink.fileno(), 1)
        yield
    finally:
        if os.name == "posix":
            ctypes.CDLL(None).fflush(None)
        os.dup2(saved, 1)
        os.close(saved)
