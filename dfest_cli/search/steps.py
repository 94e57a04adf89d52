"""A search is a generator: it yields (n, d) offsets and is sent back which of them flip.

So a search holds no model, and any number of them (restarts, phases, rows) can share each call.
"""

from collections.abc import Generator, Sequence
from typing import Any, TypeVar

import numpy as np

from dfest_cli.core.arrays import Floats, Mask
from dfest_cli.core.oracle import Oracle

Result = TypeVar("Result")
Steps = Generator[Floats, Mask, Result]


def drive(steps: Steps[Result], oracle: Oracle) -> Result:
    """Run a search to its end, within the oracle's budget."""
    if oracle.max_queries is not None:
        steps = within(oracle.remaining, steps)
    try:
        offsets = next(steps)
        while True:
            offsets = steps.send(oracle.flips(offsets))
    except StopIteration as stop:
        result: Result = stop.value
        return result


def within(budget: float, steps: Steps[Result]) -> Steps[Result]:
    """Let `budget` queries through, and answer "no flip" to the rest.

    Searches report only flips that they have seen, so they wind down with their best so far and
    need no budget logic of their own.
    """
    try:
        offsets = next(steps)
        while True:
            allowed = int(min(len(offsets), budget))
            budget -= allowed
            flipped = np.zeros(len(offsets), dtype=bool)
            if allowed:
                flipped[:allowed] = yield offsets[:allowed]
            offsets = steps.send(flipped)
    except StopIteration as stop:
        result: Result = stop.value
        return result


class Lockstep:
    """Advances several searches a step at a time. `asking` maps each live one to its offsets."""

    def __init__(self, searches: Sequence[Steps[Any]]) -> None:
        self._searches = searches
        self.asking: dict[int, Floats] = {}
        self.results: list[Any] = [None] * len(searches)
        for position in range(len(searches)):
            self.answer(position, None)

    def answer(self, position: int, flipped: Any) -> None:
        try:
            self.asking[position] = self._searches[position].send(flipped)
        except StopIteration as stop:
            self.asking.pop(position, None)
            self.results[position] = stop.value


def together(*searches: Steps[Any]) -> Steps[list[Any]]:
    """Run searches side by side in shared calls, and return their results in order."""
    lockstep = Lockstep(searches)
    while asking := dict(lockstep.asking):
        flipped = yield np.concatenate(list(asking.values()))
        start = 0
        for position, offsets in asking.items():
            lockstep.answer(position, flipped[start : start + len(offsets)])
            start += len(offsets)
    return lockstep.results
