"""What stands between a search and the oracle: a memory of answers, and limits.

A search is sent margins, which are above 0 just where a point flips. It keeps what it finds in
objects that outlive it, so it can be stopped at any call.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np

from dfest_cli.core.arrays import Floats, Indices, Mask
from dfest_cli.core.budget import Budget
from dfest_cli.core.steps import Asking, Result, Steps, relay

MOST_IDLE = 20  # batches in a row with no new point
UNSEEN = -np.inf  # the margin of a point that was not asked about


def by_labels(steps: Steps[Result]) -> Asking[Result]:
    """For a search that is to be told only which points flip."""

    def ask(offsets: Floats) -> Asking[Mask]:
        return np.asarray((yield offsets) > 0)

    return relay(steps, ask)


def remembered(
    steps: Asking[Result], on_flips: Callable[[Floats], None] | None = None
) -> Asking[Result]:
    """Asks about each point once."""
    known: dict[int, float] = {}
    idle = 0

    def ask(offsets: Floats) -> Asking[Floats]:
        nonlocal idle
        keys = hashes(offsets)
        new = {key: at for at, key in enumerate(keys) if key not in known}
        idle = 0 if new else idle + 1
        if idle > MOST_IDLE:
            yield offsets[:0]  # lets a limit on calls end a search that has nothing new to ask
        if new:
            is_all = len(new) == len(keys)
            asked = offsets if is_all else offsets[list(new.values())]
            margins: Floats = yield asked
            known.update(zip(new, margins.tolist(), strict=True))
            if on_flips:
                on_flips(asked[margins > 0])
            if is_all:
                return margins
        return np.array([known[key] for key in keys])

    return relay(steps, ask)


def limited(steps: Asking[Any], budget: Budget, most_calls: float = np.inf) -> Asking[bool]:
    """Stops a search once the budget or the calls are spent. Returns whether it ended by itself."""
    try:
        offsets = next(steps)
        while budget.left >= 1 and most_calls > 0:
            paid = int(min(len(offsets), budget.left))
            budget.charge(paid)
            most_calls -= 1
            margins = yield offsets[:paid]
            if paid < len(offsets):
                budget.ran_out = True
                margins = np.append(margins, np.full(len(offsets) - paid, UNSEEN))
            offsets = steps.send(margins)
    except StopIteration:
        return not budget.ran_out
    steps.close()
    budget.ran_out |= budget.left < 1
    return False


def until(steps: Asking[Any], is_done: Callable[[], bool]) -> Asking[None]:
    with suppress(StopIteration):
        offsets = next(steps)
        while not is_done():
            offsets = steps.send((yield offsets))
    steps.close()


def hashes(offsets: Floats) -> list[int]:
    """64 bits a point, so that remembering one does not take 8d bytes."""
    halves = np.ascontiguousarray(offsets + 0.0).view(np.uint32)  # adding 0 turns -0 into 0
    keys: list[int] = np.einsum("ij,j->i", halves, _weights(halves.shape[1])).tolist()
    return keys


@cache
def _weights(count: int) -> Indices:
    return np.random.default_rng(0).integers(-(2**63), 2**63, count)
