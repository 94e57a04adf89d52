"""What a worker is given, and what it sends back."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Generic, NamedTuple, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS")
CRASHED = "its worker process died, as after a crash in compiled code or running out of memory"
OTHER_CODE = "A worker has other dfest code than this command. Install the same there, and restart."


@dataclass(frozen=True)
class Task(Generic[Item, Result]):
    """
    Attributes:
        do: gives a result for each item of a group, in order, or raises a `UserError`.
        lost: gives the result of an item that crashed its worker or ran out of time.
        load: imports libraries and reads files, which no timeout counts.
    """

    do: Callable[[Sequence[Item]], Iterable[Result]]
    lost: Callable[[Item, str], Result]
    load: Callable[[], object]


class Packed(NamedTuple):
    """A pickled task, and a digest of the dfest code that can read it."""

    code: str
    task: bytes


class Event(Enum):
    """What a message tells. Its content is named beside each."""

    STARTED = auto()  # Nothing. The task is loaded, so the clock may run.
    RESULT = auto()  # That of the next item.
    WARNING = auto()  # The arguments of `warnings.showwarning`.
    REFUSED = auto()  # Why the whole task cannot be done, as text or as an `Outage`.
    ENDED = auto()  # Nothing. The process has closed its pipe.
    STOPPED = auto()  # Why the group did not finish. It is not known yet which item is at fault.
    LOST = auto()  # The item at fault, and why.


class Message(NamedTuple):
    event: Event
    content: Any = None
