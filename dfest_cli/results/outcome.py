"""A row's result, cut down to what an audit compares. A run keeps its baseline's in this form."""

from typing import Any, NamedTuple

from dfest_cli.results.row import RowResult
from dfest_cli.statuses import ALREADY_TARGET, FAULTS, NONE_FOUND, OK


class Route(NamedTuple):
    """A flip without its values."""

    distance: float
    ways: list[str]


class SecondLook(NamedTuple):
    """What a much harder search of a row gave. It is no part of the row's own result."""

    distance: float | None  # That of its nearest flip.
    queries: int


class Outcome(NamedTuple):
    status: str
    label: Any
    distance: float | None  # That of its nearest flip.
    routes: list[Route]  # The simplest flips, and last the nearest.
    lone_categories: list[Any]
    proved: bool = False
    saw_scores: bool | None = None
    advice_holds: bool | None = None
    second_look: SecondLook | None = None
    is_unusual: bool | None = None  # That is of its nearest flip, if that was judged.

    @classmethod
    def of(cls, result: RowResult, second_look: SecondLook | None = None) -> "Outcome":
        flips = [*result.simplest, result.nearest] if result.nearest else []
        return cls(
            result.status,
            result.label,
            result.nearest.distance if result.nearest else None,
            [Route(flip.distance, flip.ways) for flip in flips],
            list(result.lone_categories),
            result.proved,
            result.saw_scores,
            result.advice_holds,
            second_look,
            bool(flips[-1].unusual) if flips and flips[-1].unusual is not None else None,
        )

    @property
    def has_failed(self) -> bool:
        return self.status in FAULTS

    @property
    def has_target(self) -> bool:
        return self.status == ALREADY_TARGET

    @property
    def counts(self) -> bool:
        """A row that failed, or has the target already, is neither fragile nor sturdy."""
        return not (self.has_failed or self.has_target)

    def is_fragile(self, within: float) -> bool:
        return self.distance is not None and self.distance <= within

    def only_seems_sturdy(self, within: float) -> bool:
        """Whether it is called sturdy on the word of a search, which may have missed a flip."""
        return self.status in (OK, NONE_FOUND) and not self.proved and not self.is_fragile(within)

    def is_fragile_after_all(self, within: float) -> bool:
        distance = self.second_look.distance if self.second_look else None
        return self.only_seems_sturdy(within) and distance is not None and distance <= within

    def ways(self, within: float) -> list[str]:
        """Those of its simplest flip within the distance, or else of its simplest of all."""
        near = [route for route in self.routes if route.distance <= within]
        routes = near or self.routes
        return routes[0].ways if routes else []
