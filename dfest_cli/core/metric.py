"""A measure of an answer. Tables, statistics, figures and the gate loop over these."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from dfest_cli.core.explanation import Explanation
from dfest_cli.core.truth import Truth


@dataclass(frozen=True)
class Metric:
    """A function of a checked answer and the truth, with all that is needed to show and judge it.

    Attributes:
        name: that of its column.
        better: the way in which it improves. With None, it is neither ranked nor judged.
        tolerance: the worsening of its mean that the gate allows. With None, the gate judges it
            only when it is given one.
        limits: those of its values, and so of its intervals.
        heading: for tables that people read, where the name is too long.
        brief: whether it is in the printed table and the figures too.
        of_clusters: whether it needs the true clusters.
        of_nearest: whether it is only for `task: nearest`. A user's own may take its name.
    """

    name: str
    function: Callable[[Explanation, Truth], float]
    better: Literal["higher", "lower"] | None = "higher"
    tolerance: float | None = 0.01
    limits: tuple[float, float] = (0, 1)
    heading: str = ""
    brief: bool = True
    of_clusters: bool = False
    of_nearest: bool = False

    def suits(self, task: str) -> bool:
        return not (self.of_nearest if task == "clusters" else self.of_clusters)

    @property
    def title(self) -> str:
        return self.heading or self.name.replace("_", " ")

    @property
    def sign(self) -> int:
        """A change times this is positive for a gain."""
        return -1 if self.better == "lower" else 1
