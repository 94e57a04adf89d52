"""The rows on which a model and its baseline differ, in the decision or in what flips it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from dfest_cli.cells import display_label
from dfest_cli.reporting.table import Table
from dfest_cli.results.outcome import Outcome
from dfest_cli.results.row import RowResult
from dfest_cli.statuses import FAULTS

DISTANCE_TOLERANCE = 0.1  # Two searches of one model often end a few percent apart.
LISTED_ROWS = 500
_GRAVEST_FIRST = ("failure", "decision", "flip", "distance")


class Difference(NamedTuple):
    """A line of differences.csv. `differs_in` is the gravest way in which the row differs."""

    row: int
    id: Any
    differs_in: str
    label_before: Any
    label_after: Any
    distance_before: float | None
    distance_after: float | None
    flip_before: str
    flip_after: str


def differences(
    old: Sequence[Outcome], results: Sequence[RowResult], is_regression: bool
) -> list[Difference]:
    found = []
    for before, result in zip(old, results, strict=True):
        after = Outcome.of(result)
        if way := _gravest_way(before, after, result.advice_holds, is_regression):
            difference = Difference(
                result.row,
                result.id,
                way,
                label_before=before.label,
                label_after=after.label,
                distance_before=before.distance,
                distance_after=after.distance,
                flip_before=_simplest(before),
                flip_after=_simplest(after),
            )
            found.append(difference)
    return sorted(found, key=lambda each: _GRAVEST_FIRST.index(each.differs_in))


def differences_table(found: Sequence[Difference], results: Sequence[RowResult]) -> Table:
    names = {result.row: result.name for result in results}
    rows = [
        [
            names[each.row],
            each.differs_in,
            _pair(_label(each.label_before), _label(each.label_after)),
            _pair(_distance(each.distance_before), _distance(each.distance_after)),
            _pair(each.flip_before or "none", each.flip_after or "none"),
        ]
        for each in found[:LISTED_ROWS]
    ]
    note = (
        f"{len(found):,} in all, listed in differences.csv. Flip: the baseline's simplest no "
        f"longer has its outcome. Distance: the nearest has moved by over {DISTANCE_TOLERANCE:.0%}."
    )
    header = ["row", "differs in", "decision", "nearest", "simplest flip"]
    return Table("Rows that differ from the baseline", header, rows, note, is_searchable=True)


def _gravest_way(
    before: Outcome, after: Outcome, advice_holds: bool | None, is_regression: bool
) -> str | None:
    if before.status in FAULTS or after.status in FAULTS:
        return "failure" if before.status != after.status else None
    # A regressor's decision is whether its value is in the target range.
    if before.counts != after.counts or (not is_regression and before.label != after.label):
        return "decision"
    if advice_holds is False:
        return "flip"
    if before.distance is None or after.distance is None:
        return None if before.distance == after.distance else "distance"
    has_moved = abs(after.distance - before.distance) > DISTANCE_TOLERANCE * before.distance
    return "distance" if has_moved else None


def _simplest(outcome: Outcome) -> str:
    return ", ".join(outcome.routes[0].ways) if outcome.routes else ""


def _label(label: Any) -> str:
    return "none" if label is None else display_label(label)


def _distance(distance: float | None) -> str:
    return "none" if distance is None else f"{distance:.3g}"


def _pair(before: str, after: str) -> str:
    return before if before == after else f"{before} -> {after}"
