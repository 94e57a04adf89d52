"""All that an explainer may know."""

from collections.abc import Callable
from dataclasses import dataclass

from dfest_cli.core.arrays import Floats, Mask
from dfest_cli.core.goal import Goal
from dfest_cli.core.moves import SLACK
from dfest_cli.core.oracle import Oracle
from dfest_cli.core.space import Space


@dataclass(frozen=True)
class Problem:
    """One decision to explain. The explained row is the origin, and all vectors are offsets.

    Attributes:
        top_k: how many clusters to find.
        max_radius: how far to look.
        background: (n, d) typical rows, without labels. It may be empty.
        task: "clusters" or "nearest", whichever the answer is judged by.
        further_rows: makes more typical rows, for when the background has no flip.
        wants_options: whether options are what the user is after, more than clusters.
    """

    oracle: Oracle
    top_k: int
    max_radius: float
    background: Floats
    task: str = "clusters"
    further_rows: Callable[[], Floats] | None = None
    wants_options: bool = False

    @property
    def space(self) -> Space:
        return self.oracle.space

    @property
    def goal(self) -> Goal:
        return self.oracle.goal

    @property
    def n_features(self) -> int:
        """The d of an offset."""
        return len(self.space.free)

    def is_within_radius(self, offsets: Floats) -> Mask:
        return self.space.distance(offsets) <= self.max_radius * (1 + SLACK)

    def more_background(self) -> Floats:
        return self.further_rows() if self.further_rows else self.background[:0]
