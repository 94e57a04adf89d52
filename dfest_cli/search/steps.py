"""A search is a generator: it yields (n, d) offsets and is sent back which of them flip.

So a search holds no model, and any number of them (restarts, phases, rows) can share each call.
"""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from dfest_cli.core.arrays import Floats, Mask
from dfest_cli.core.oracle import Oracle

Result = TypeVar("Result")
Steps = Generator[Floats, Mask, Result]
Asking = Generator[Floats, Any, Result]  # as Steps, but the answers may be labels


def relay(steps: Steps[Result], ask: Callable[[Floats], Asking[Mask]]) -> Asking[Result]:
    """Run a search with each of its batches put through `ask`, which may change or hold it back."""
    try:
        offsets = next(steps)
        while True:
            offsets = steps.send((yield from ask(offsets)))
    except StopIteration as stop:
        result: Result = stop.value
        return result


@dataclass
class Budget:
    """Once it is spent, every answer is "no flip", with no query.

    Searches report only flips that they have seen, so they wind down with their best so far and
    need no budget logic of their own.
    """

    left: float

    def spend(self, steps: Steps[Result], most: float = np.inf) -> Steps[Result]:
        def ask(offsets: Floats) -> Steps[Mask]:
            nonlocal most
            allowed = int(max(0, min(len(offsets), self.left, most)))
            self.left, most = self.left - allowed, most - allowed
            flipped = np.zeros(len(offsets), dtype=bool)
            if allowed:
                flipped[:allowed] = yield offsets[:allowed]
            return flipped

        return relay(steps, ask)


def drive(steps: Steps[Result], oracle: Oracle, most: float = np.inf) -> Result:
    """Run a search to its end, within the oracle's budget and `most` queries."""
    if min(oracle.remaining, most) < np.inf:
        steps = Budget(oracle.remaining).spend(steps, most)
    lockstep = Lockstep([steps])
    while lockstep.asking:
        lockstep.answer(0, oracle.flips(lockstep.asking[0]))
    result: Result = lockstep.results[0]
    return result


class Lockstep:
    """Advances several searches a step at a time. `asking` maps each live one to its offsets."""

    def __init__(self, searches: Sequence[Asking[Any]]) -> None:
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


def done(result: Result) -> Steps[Result]:
    """A search that has nothing left to ask."""
    yield from ()
    return result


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
