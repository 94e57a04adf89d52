"""The tables of explained rows."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from statistics import median
from typing import Any

from dfest_cli.cells import number
from dfest_cli.config.scales import MAD, RANGE, scale_name
from dfest_cli.features.description import Description
from dfest_cli.reporting.audit import Audit
from dfest_cli.reporting.table import Table, what_is_cut
from dfest_cli.results.flip import Flip
from dfest_cli.results.row import RowResult
from dfest_cli.results.text import decisions, sentence
from dfest_cli.statuses import OK

MOST_LINES = 20
MOST_CHANGES = 6  # A flip's line names so many of its changes, the largest first.
_DISTANCE = (
    "Distance is the size of a change. It is 1 for one number moved by its scale. By default that "
    "is six standard deviations, and a change of category is 0.33."
)
_SCALES = {MAD: "median absolute deviation (MAD)", RANGE: "range"}
_TERMS = {
    "Options": (
        "Each option flips the row with features of its own. A range holds while the option's "
        "other changes stay."
    ),
    "Simplest flips": "Simplest flips make the fewest changes, then one more if that is nearer.",
    "Nearest flip": "The nearest flip is the smallest change found, of any number of features.",
    "Top interactions": "An interaction is a set of numbers that flip it by moving equally far.",
}


def fragile_table(results: Sequence[RowResult], count: int = MOST_LINES) -> Table:
    ranked, cut = _nearest_first(results, count)
    rows = []
    for result, flip in ranked:
        changes = ", ".join(_largest_changes(flip, MOST_CHANGES // 2))
        changes = f"{changes} {flip.what_follows}".strip()
        line = f"{changes}: {decisions(result, flip)} {flip.warning}".strip()
        rows.append([result.name, f"{flip.distance:.4g}", line])
    note = f"{_DISTANCE} {cut}".strip()
    return Table("Most fragile rows", ["row", "distance", "nearest flip"], rows, note)


def searchable_table(results: Sequence[RowResult], count: int) -> Table:
    ranked, cut = _nearest_first(results, count)
    rows = [
        [
            result.name,
            f"{flip.distance:.4f}",
            decisions(result, flip),
            "\n".join(filter(None, [*_largest_changes(flip, MOST_CHANGES), *_remarks(flip)])),
            "proved" if result.proved else "upper bound",
        ]
        for result, flip in ranked
    ]
    note = (
        f"Each line is one flip: the nearest that was found for its row. {_DISTANCE} An upper "
        "bound means that a nearer flip may exist."
    )
    if cut:
        note += f" {cut} The search here covers only these; rows.csv has them all."
    header = ["row", "distance", "decision", "what changes", "the distance is"]
    return Table("Most fragile rows", header, rows, note, is_searchable=True)


def _remarks(flip: Flip) -> list[str]:
    return [flip.what_follows, flip.warning]


def _nearest_first(
    results: Sequence[RowResult], count: int
) -> tuple[list[tuple[RowResult, Flip]], str]:
    """So many rows with their nearest flips, and a remark if there are more."""
    ranked = [(result, result.nearest) for result in results if result.nearest]
    ranked.sort(key=lambda each: (each[1].distance, each[0].row))
    return ranked[:count], what_is_cut([f"{flip.distance:.4g}" for _, flip in ranked], count)


def _largest_changes(flip: Flip, count: int) -> list[str]:
    changes = list(map(str, flip.changes))
    if len(changes) > count + 1:
        changes[count:] = [f"and {len(changes) - count} smaller changes"]
    return changes


def options_table(results: Sequence[RowResult], count: int) -> Table:
    rows = [
        [
            result.name,
            str(rank),
            sentence(result, option),
            option.ranges_in_words,
            option.ranges_from or "",
        ]
        for result in results
        for rank, option in enumerate(result.options, start=1)
    ]
    note = f"{_TERMS['Options']} Ranges are read from the model's trees, or else sampled."
    if len(rows) > count:
        note += f" These are the first {count:,} of {len(rows):,}; points.csv has them all."
    header = ["row", "option", "what changes", "holds for", "ranges from"]
    return Table("Options", header, rows[:count], note, is_searchable=True)


def recurring_table(audit: Audit, synergy_is_instability: bool, count: int = MOST_LINES) -> Table:
    found: dict[tuple[str, str], list[Flip]] = defaultdict(list)
    for result in audit.results:
        for flip in result.simplest:
            decision = decisions(result, flip)
            if audit.is_regression:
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
            str(sum(bool(flip.unusual) for flip in flips) or ""),
        ]
        for (combination, decision), flips in ranked[:count]
    ]
    notes = [
        "This counts all rows, fragile or not, and a row counts under each of its simplest flips.",
        f"Distance and synergy are medians. {_synergy(synergy_is_instability)}",
        what_is_cut([len(flips) for _, flips in ranked], count),
    ]
    header = ["combination", "decision", "rows", "distance", "synergy", "unusual"]
    if any(row[-1] for row in rows):
        notes.insert(2, "Unusual counts those flips that are unlike the rows of the data.")
    else:
        header, rows = header[:-1], [row[:-1] for row in rows]
    return Table("Recurring combinations", header, rows, " ".join(notes).strip())


def _synergy(is_instability: bool) -> str:
    if is_instability:
        return "Synergy is instability less the sum of each feature's own."
    return "Synergy is the share of the effect that the changes have only together."


def held_table(results: Sequence[RowResult]) -> Table:
    counts = Counter(entry for result in results for entry in result.held.items())
    rows = [[str(name), why, str(count)] for (name, why), count in counts.items()]
    note = "No flip of these rows changes these features."
    return Table("Held fixed", ["feature", "reason", "rows"], rows, note)


def columns_table(
    features: Sequence[Description], within: float | None, settings: Mapping[str, Any]
) -> Table:
    header = ["feature", "kind", "range", "scale", "why fixed", "notes"]
    rows = [
        [each.name, each.kind, each.range, _scale(each.scale), each.fixed, each.notes]
        for each in features
    ]
    note = "A number's scale is the move that counts as a distance of 1."
    if name := scale_name(settings.get("scale")):
        note += f" Here that is its {_SCALES[name]}."
    if settings.get("distance") == "manhattan":
        note += " Distance is Manhattan: the features' moves add up."
    if within is not None:
        header.insert(4, "fragile within")
        for row, each in zip(rows, features, strict=True):
            row.insert(4, _scale(each.scale and each.scale * within))
        note += f" Fragile within: the move of that number alone that counts as {within:g}."
    return Table("How each column was read", header, rows, note)


def _scale(value: float | None) -> str:
    return "" if value is None else number(float(f"{value:.4g}"))


def trouble_table(results: Sequence[RowResult]) -> Table:
    groups: dict[tuple[str, str], list[int]] = defaultdict(list)
    for result in results:
        if result.status != OK:
            in_the_way = f". Most in the way: {result.obstacle}" if result.obstacle else ""
            groups[result.status, result.reason + in_the_way].append(result.row)
    rows = [
        [status, str(len(positions)), str(positions[0]), reason]
        for (status, reason), positions in groups.items()
    ]
    header = ["status", "rows", "first row", "reason"]
    return Table("Rows without a flip", header, rows)


def detail_table(result: RowResult, synergy_is_instability: bool) -> Table:
    sections = result.sections()
    rows = [
        [title if place == 0 else "", entry]
        for title, entries in sections.items()
        for place, entry in enumerate(entries)
    ]
    terms = [_TERMS[title] for title in sections if title in _TERMS]
    if result.nearest:
        terms.append(_DISTANCE)
    if any(flip.synergy for flip in result.flips):
        terms.append(_synergy(synergy_is_instability))
    terms.append("A query is one row sent to the model.")
    return Table(result.title(), ["what", "found"], rows, " ".join(terms))


def _median_synergy(flips: Sequence[Flip]) -> str:
    known = [flip.synergy for flip in flips if flip.synergy is not None and len(flip.changes) > 1]
    return f"{median(known):.2g}" if known else ""
