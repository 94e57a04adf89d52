"""The time that the solver has for one row, from reading the model to its last question."""

from dataclasses import dataclass
from time import monotonic


class GaveUp(Exception):
    """The time is over, or the work left is far too much for it."""


@dataclass(frozen=True)
class Deadline:
    end: float

    @classmethod
    def after(cls, seconds: float) -> "Deadline":
        return cls(monotonic() + seconds)

    @property
    def seconds_left(self) -> float:
        return self.end - monotonic()

    def check(self, seconds_needed: float = 0) -> None:
        if self.seconds_left <= seconds_needed:
            raise GaveUp
