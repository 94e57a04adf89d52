"""A row's result, cut down to what an audit compares. A run keeps its baseline's in this form."""

from typing import Any, NamedTuple

from dfest_cli.results.row import RowResult
from dfest_cli.statuses import ALREADY_TARGET, FAULTS


class Route(NamedTuple):
    """A flip without its values."""

    distance: float
    ways: list[str]


class Outcome(NamedTuple):
    status: str
    label: Any
    distance: float | None  # That of its nearest flip.
    routes: list[Route]  # The simplest flips, and last the nearest.
    lone_categories: list[Any]

    @classmethod
    def of(cls, result: RowResult) -> "Outcome":
        flips = [*result.simplest, result.nearest] if result.nearest else []
        routes = [Route(flip.distance, flip.ways) for flip in flips]
        distance = result.nearest.distance if result.nearest else None
        return cls(result.status, result.label, distance, routes, list(result.lone_categories))

    @property
    def counts(self) -> bool:
        """A row that failed, or has the target already, is neither fragile nor sturdy."""
        return self.status not in (*FAULTS, ALREADY_TARGET)

    def is_fragile(self, within: float) -> bool:
        return self.distance is not None and self.distance <= within

    def ways(self, within: float) -> list[str]:
        """Those of its simplest flip within the distance, or else of its simplest of all."""
        near = [route for route in self.routes if route.distance <= within]
        routes = near or self.routes
        return routes[0].ways if routes else []
