"""The rows on which a model and its baseline differ, in the decision or in what flips it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from dfest_cli.reporting.comparison import decides_otherwise
from dfest_cli.reporting.table import Table
from dfest_cli.results.outcome import Outcome
from dfest_cli.results.row import RowResult

DISTANCE_TOLERANCE = 0.1  # Two searches of one model often end a few percent apart.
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
        if way := _gravest_way(before, after, is_regression):
            difference = Difference(
                result.row,
                result.id,
                way,
                label_before=before.label,
                label_after=after.label,
                distance_before=before.distance,
                distance_after=after.distance,
                flip_before=_nearest(before),
                flip_after=_nearest(after),
            )
            found.append(difference)
    return sorted(found, key=lambda each: _GRAVEST_FIRST.index(each.differs_in))


def differences_table(found: Sequence[Difference], results: Sequence[RowResult]) -> Table:
    by_row = {result.row: result for result in results}
    rows = []
    for each in found:
        result = by_row[each.row]
        labels = each.label_before, each.label_after
        rows.append(
            [
                result.name,
                each.differs_in,
                _pair(*("none" if label is None else result.shown(label) for label in labels)),
                _flip(each.flip_before, each.distance_before),
                _flip(each.flip_after, each.distance_after),
            ]
        )
    note = (
        "Each flip follows its own distance. A row differs in its decision; or else in a "
        "flip, if the baseline's simplest no longer has its outcome; or else in distance, if the "
        f"nearest has moved by over {DISTANCE_TOLERANCE:.0%}."
    )
    header = ["row", "differs in", "decision", "nearest flip before", "nearest flip after"]
    return Table("Rows that differ from the baseline", header, rows, note, is_searchable=True)


def _gravest_way(before: Outcome, after: Outcome, is_regression: bool) -> str | None:
    if before.has_failed or after.has_failed:
        return "failure" if before.status != after.status else None
    if decides_otherwise(before, after, is_regression):
        return "decision"
    if after.advice_holds is False:
        return "flip"
    if before.distance is None or after.distance is None:
        return None if before.distance == after.distance else "distance"
    has_moved = abs(after.distance - before.distance) > DISTANCE_TOLERANCE * before.distance
    return "distance" if has_moved else None


def _nearest(outcome: Outcome) -> str:
    ways = ", ".join(outcome.routes[-1].ways) if outcome.routes else ""
    return f"{ways} [unusual]" if outcome.is_unusual else ways


def _flip(ways: str, distance: float | None) -> str:
    return "none" if distance is None else f"{distance:.3g}: {ways}"


def _pair(before: str, after: str) -> str:
    return before if before == after else f"{before} -> {after}"
