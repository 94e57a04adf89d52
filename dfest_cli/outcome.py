"""A row's result, cut down to what an audit needs."""

from typing import Any, NamedTuple

from dfest_cli.results import RowResult
from dfest_cli.statuses import ALREADY_TARGET, FAULTS


class Outcome(NamedTuple):
    status: str
    label: Any
    distance: float | None  # of its nearest flip
    flips: list[tuple[float, list[str]]]  # the simplest and the nearest: distance, and each way
    lone_categories: list[Any]

    @classmethod
    def of(cls, result: RowResult) -> "Outcome":
        flips = [*result.simplest, result.nearest] if result.nearest else []
        listed = [(flip.distance, sorted(each.way for each in flip.changes)) for flip in flips]
        distance = result.nearest.distance if result.nearest else None
        return cls(result.status, result.label, distance, listed, list(result.lone_categories))

    @property
    def counts(self) -> bool:
        """A row that failed, or has the target already, is neither fragile nor sturdy."""
        return self.status not in (*FAULTS, ALREADY_TARGET)

    def is_fragile(self, within: float) -> bool:
        return self.distance is not None and self.distance <= within

    def ways(self, within: float) -> list[str]:
        """Those of its simplest flip within the distance, or else of its simplest."""
        near = (ways for distance, ways in self.flips if distance <= within)
        return next(near, self.flips[0][1] if self.flips else [])
