"""What the stages learn about a row, besides its flips."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from dfest_cli.stages.trace import Trace

_NO_COLUMN = {"is_column": False}


@dataclass(eq=False, kw_only=True)
class Facts:
    """A field here is an attribute of a result, a part of its record, and a column of rows.csv.

    Each needs a default, which is what a record from before the field gets.

    Attributes:
        status: one of `statuses`. It is empty until the row's fate is known.
        lower_bound: no flip is nearer than this. Only the exact solver gives one.
        proved: whether that bound proves the nearest flip, or that there is none.
        lone_categories: the features of which one change of category flips the row.
        saw_scores: whether the search had scores. It is None for a row that was not searched.
        advice_holds: whether a baseline's simplest flip still has its outcome.
        witnesses, trace: the model's answers by which a resume knows it again.
    """

    status: str = ""
    label: Any = None
    queries: int = 0
    reason: str = ""
    lower_bound: float | None = None
    proved: bool = False
    lone_categories: Sequence[Any] = field(default_factory=list, metadata=_NO_COLUMN)
    saw_scores: bool | None = field(default=None, metadata=_NO_COLUMN)
    advice_holds: bool | None = field(default=None, metadata=_NO_COLUMN)
    witnesses: Sequence[Any] = field(default_factory=list, metadata=_NO_COLUMN)
    trace: Trace | None = field(default=None, metadata=_NO_COLUMN)

    def facts(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(Facts)}

    def columns(self) -> dict[str, Any]:
        """The facts that rows.csv shows."""
        shown = [each.name for each in fields(Facts) if each.metadata.get("is_column", True)]
        return {name: getattr(self, name) for name in shown}
