"""What the stages learn about a row, besides its flips."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from dfest_cli.stages.trace import Trace

_NO_COLUMN = {"is_column": False}


class SurveyShare(NamedTuple):
    size: int  # The most queries that the survey could take, which tells it from others.
    queries: int  # Those that the row paid.


class BestScore(NamedTuple):
    """The probability of a `label` that would flip the row, or with none a regressor's value."""

    reached: float
    own: float  # That of the row as it is.
    label: Any


@dataclass(eq=False, kw_only=True)
class Facts:
    """A field here is an attribute of a result, a part of its record, and a column of rows.csv.

    Each needs a default, which is what a record from before the field gets.

    Attributes:
        status: one of `statuses`. It is empty until the row's fate is known.
        lower_bound: no flip is nearer than this. Only the exact solver gives one.
        proved: whether that bound proves the nearest flip, or that there is none.
        best: for a row with no flip, the score that came nearest to one.
        obstacle: for such a row, the constraint that holds it back the most.
        lacks_options: whether it has flips, but none of the options that were asked for.
        lone_categories: the features of which one change of category flips the row.
        saw_scores: whether the search had scores. It is None for a row that was not searched.
        read_model: whether the model's trees or weights guided the search.
        survey: its part in its batch's survey of the model. That is among its `queries`.
        advice_holds: whether a baseline's simplest flip still has its outcome.
        witnesses, trace: the model's answers by which a resume knows it again.
    """

    status: str = ""
    label: Any = None
    queries: int = 0
    reason: str = ""
    lower_bound: float | None = None
    proved: bool = False
    best: BestScore | None = field(default=None, metadata=_NO_COLUMN)
    obstacle: str = ""
    flips_without_obstacle: bool = field(default=False, metadata=_NO_COLUMN)
    lacks_options: bool = field(default=False, metadata=_NO_COLUMN)
    lone_categories: Sequence[Any] = field(default_factory=list, metadata=_NO_COLUMN)
    saw_scores: bool | None = field(default=None, metadata=_NO_COLUMN)
    read_model: bool = field(default=False, metadata=_NO_COLUMN)
    survey: SurveyShare | None = field(default=None, metadata=_NO_COLUMN)
    advice_holds: bool | None = field(default=None, metadata=_NO_COLUMN)
    witnesses: Sequence[Any] = field(default_factory=list, metadata=_NO_COLUMN)
    trace: Trace | None = field(default=None, metadata=_NO_COLUMN)

    @property
    def best_score(self) -> float | None:
        return self.best.reached if self.best else None

    def facts(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(Facts)}

    def columns(self) -> dict[str, Any]:
        """The facts that rows.csv shows."""
        shown = [each.name for each in fields(Facts) if each.metadata.get("is_column", True)]
        return {name: getattr(self, name) for name in shown}
