"""A search is a generator: it yields (n, d) offsets, and is sent which flip or their margins.

So a search holds no model, and any number of searches can share each call.
"""

from collections.abc import Callable, Generator, Mapping
from typing import Any, TypeVar

import numpy as np

from dfest_cli.core.arrays import Floats, Mask

Result = TypeVar("Result")
Yielded = TypeVar("Yielded")
Steps = Generator[Floats, Mask, Result]  # This kind of search is sent which offsets flip.
Asking = Generator[Floats, Any, Result]  # This kind is sent margins, unless it says otherwise.
CALL_CELLS = 2**22  # A shared call takes in no more searches once it holds 32 MB.


def drive(steps: Asking[Result], answer: Callable[[Floats], Any]) -> Result:
    """Runs a search to its end, and answers each of its batches with the given function."""
    answers = None
    while True:
        try:
            offsets = steps.send(answers)
        except StopIteration as stop:
            result: Result = stop.value
            return result
        answers = answer(offsets)


def relay(
    steps: Asking[Result], ask: Callable[[Floats], Generator[Yielded, Any, Any]]
) -> Generator[Yielded, Any, Result]:
    """Runs a search with each batch put through `ask`, which may change it or hold it back."""
    try:
        offsets = next(steps)
        while True:
            answers = yield from ask(offsets)
            offsets = steps.send(answers)
    except StopIteration as stop:
        result: Result = stop.value
        return result


def done(result: Result) -> Steps[Result]:
    """A search that has nothing left to ask."""
    yield from ()
    return result


def together(*searches: Asking[Any], most_cells: float = CALL_CELLS) -> Asking[list[Any]]:
    """Runs searches side by side in shared batches, and returns their results in order."""
    waiting: dict[int, Floats] = {}
    results: list[Any] = [None] * len(searches)

    def advance(position: int, answers: Any) -> None:
        try:
            waiting[position] = searches[position].send(answers)
        except StopIteration as stop:
            waiting.pop(position, None)
            results[position] = stop.value

    for position in range(len(searches)):
        advance(position, None)
    while waiting:
        for sharing in group_into_calls(waiting, most_cells):
            answers = yield np.concatenate([waiting[position] for position in sharing])
            for position in sharing:
                count = len(waiting[position])
                advance(position, answers[:count])
                answers = answers[count:]
    return results


def group_into_calls(
    waiting: Mapping[int, Floats], most_cells: float = CALL_CELLS
) -> list[list[int]]:
    """The keys of the waiting batches, in groups that are small enough for one call each."""
    calls: list[list[int]] = []
    cells = 0
    for key, batch in waiting.items():
        if not calls or cells >= most_cells:
            calls.append([])
            cells = 0
        calls[-1].append(key)
        cells += batch.size
    return calls
