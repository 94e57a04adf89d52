"""The tables of explained rows."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import median

from dfest_cli.cells import number
from dfest_cli.features.description import Description
from dfest_cli.records.manifest import Manifest
from dfest_cli.reporting.table import Table
from dfest_cli.results.flip import Flip
from dfest_cli.results.row import RowResult
from dfest_cli.statuses import OK

MOST_LINES = 20


def most_fragile(results: Sequence[RowResult], count: int) -> list[tuple[float, RowResult]]:
    """The rows whose nearest flips are nearest, each with that distance."""
    ranked = sorted((r.nearest.distance, r.row, r) for r in results if r.nearest)
    return [(distance, result) for distance, _, result in ranked[:count]]


def fragile_table(results: Sequence[RowResult]) -> Table:
    ranked = most_fragile(results, MOST_LINES)
    rows = [[result.name, f"{distance:.4g}", result.headline] for distance, result in ranked]
    note = "By the distance of the nearest flip; 1 is one feature moved six standard deviations."
    return Table(
        "Most fragile rows", ["row", "nearest", "flip with the fewest changes"], rows, note
    )


def recurring_table(results: Sequence[RowResult], manifest: Manifest) -> Table:
    found: dict[tuple[str, str], list[Flip]] = defaultdict(list)
    for result in results:
        for flip in result.simplest:
            decision = f"{result.label} -> {flip.label}"
            if manifest.is_regression:
                decision = "rises" if flip.label > result.label else "falls"
            found[flip.combination, decision].append(flip)
    ranked = sorted(found.items(), key=lambda item: (-len(item[1]), item[0]))
    rows = [
        [
            combination,
            decision,
            str(len(flips)),
            f"{median(flip.distance for flip in flips):.3g}",
            _median_synergy(flips),
        ]
        for (combination, decision), flips in ranked[:MOST_LINES]
    ]
    note = "Among the simplest flips; medians. Synergy is "
    if manifest.synergy_is_instability:
        note += "instability less the sum of each feature's own."
    else:
        note += "the share of the effect that the changes have only together."
    header = ["combination", "decision", "rows", "distance", "synergy"]
    return Table("Recurring combinations", header, rows, note)


def held_table(results: Sequence[RowResult]) -> Table:
    counts = Counter(entry for result in results for entry in result.held.items())
    rows = [[str(name), why, str(count)] for (name, why), count in counts.items()]
    return Table("Held fixed", ["feature", "reason", "rows"], rows)


def columns_table(features: Sequence[Description]) -> Table:
    rows = [
        [each.name, each.kind, each.range, _scale(each.scale), each.fixed, each.notes]
        for each in features
    ]
    note = "A number's scale is the move that counts as a distance of 1."
    header = ["feature", "kind", "range", "scale", "why fixed", "notes"]
    return Table("How each column was read", header, rows, note)


def _scale(value: float | None) -> str:
    return "" if value is None else number(float(f"{value:.4g}"))


def trouble_table(results: Sequence[RowResult]) -> Table:
    groups: dict[tuple[str, str], list[int]] = defaultdict(list)
    for result in results:
        if result.status != OK:
            groups[result.status, result.reason].append(result.row)
    rows = [
        [status, str(len(positions)), str(positions[0]), reason]
        for (status, reason), positions in groups.items()
    ]
    return Table("Rows without a flip", ["status", "rows", "first", "reason"], rows[:MOST_LINES])


def detail_table(result: RowResult) -> Table:
    rows = [
        [title if place == 0 else "", entry]
        for title, entries in result.sections().items()
        for place, entry in enumerate(entries)
    ]
    return Table(result.title(), ["what", "found"], rows)


def _median_synergy(flips: Sequence[Flip]) -> str:
    known = [flip.synergy for flip in flips if flip.synergy is not None and len(flip.changes) > 1]
    return f"{median(known):.2g}" if known else ""
