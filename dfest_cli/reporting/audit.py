"""The parts of a report that speak of the whole selection of rows."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd

from dfest_cli.cells import display_label, display_name
from dfest_cli.config.job import WITHIN
from dfest_cli.errors import shortlist
from dfest_cli.records.manifest import Selection
from dfest_cli.reporting import audit_figures, comparison
from dfest_cli.reporting.differences import Difference, differences, differences_table
from dfest_cli.reporting.drawing import Picture
from dfest_cli.reporting.row_tables import most_fragile
from dfest_cli.reporting.spreadsheet import to_csv
from dfest_cli.reporting.table import Table, percent
from dfest_cli.results.outcome import Outcome
from dfest_cli.results.row import RowResult
from dfest_cli.results.segments import segments_frame

LISTED_ROWS = 500


class Figure(NamedTuple):
    """One of the numbers that lead the page."""

    value: str
    meaning: str


class Audit:
    """`selection` is None for a run that did not record one. Then there are no segments."""

    def __init__(
        self, results: Sequence[RowResult], selection: Selection | None, is_regression: bool
    ) -> None:
        self._results = results
        self._selection = selection
        self._by = selection.by if selection else {}
        self._within = selection.within if selection else WITHIN
        self._old = selection.baseline if selection else []
        self._outcomes = [Outcome.of(result) for result in results]
        self._segments = segments_frame(self._outcomes, self._by, self._within)
        self.files = {"segments.csv": to_csv(self._segments)}
        self.changes: list[Table] = []
        self.differing_rows: Table | None = None
        if self._old:
            self._compare_with_baseline(is_regression)

    def _compare_with_baseline(self, is_regression: bool) -> None:
        old, new = self._old, self._outcomes
        segments = comparison.compare_segments(old, new, self._by, self._within)
        changed = comparison.changed_decisions(old, new, is_regression)
        self._change = segments[0].change
        self._n_changed = changed.total()
        self.files["comparison.csv"] = to_csv(pd.DataFrame(segments))
        differing = differences(old, self._results, is_regression)
        self._n_differing = len(differing)
        self.differing_rows = differences_table(differing, self._results)
        self.files["differences.csv"] = to_csv(pd.DataFrame(differing, columns=Difference._fields))
        self.changes = [
            comparison.fragility_table(segments, self._within),
            comparison.decisions_table(changed, len(new)),
            self.differing_rows,
            comparison.turnover_table(old, new, self._within),
        ]

    def figures(self) -> list[Figure]:
        whole: Any = self._segments.iloc[0]
        if not whole["rows"]:
            return []
        interval = f"{percent(whole['fragile_low'])} to {percent(whole['fragile_high'])}"
        found = [
            Figure(
                percent(whole["fragile_share"]),
                f"of {whole['rows']:,} decisions are fragile ({interval})",
            ),
            Figure(percent(whole["one_category_share"]), "flip when one category changes"),
            Figure(percent(whole["no_flip_share"]), "have no flip that was found"),
        ]
        sizeable = self._segments[1:][self._segments["rows"][1:] >= comparison.LEAST_ROWS]
        if len(sizeable):
            worst: Any = sizeable.iloc[int(sizeable["fragile_share"].argmax())]
            name = comparison.segment_name(worst["by"], worst["segment"])
            meaning = f"in the most fragile segment, {name}"
            found.insert(1, Figure(percent(worst["fragile_share"]), meaning))
        if self._old:
            held, tried = comparison.advice_held(self._results)
            found += [Figure(f"{100 * self._change:+.1f}", "points more fragile than the baseline")]
            found += [Figure(f"{self._n_changed:,}", "decisions differ from the baseline's")]
            if tried:
                meaning = f"of its {tried:,} simplest flips still hold"
                found += [Figure(percent(held / tried), meaning)]
            found += [Figure(f"{self._n_differing:,}", "rows differ in their decision or flips")]
        return found

    def meaning(self) -> str:
        return (
            f"A decision is fragile if a change of length {self._within:g} or less flips it. That "
            f"is one number moved by {6 * self._within:.2g} standard deviations, or "
            "several by less."
        )

    def curves(self) -> Picture:
        return audit_figures.curves(self._outcomes, self._by, self._within, self._old)

    def causes(self) -> list[Picture]:
        return audit_figures.causes(self._outcomes, self._within)

    def segments_table(self, in_full: bool) -> Table:
        header = ["segment", "rows", "fragile", "95% interval", "no flip", "median distance"]
        if in_full:
            header += ["one category", "commonest combination"]
        rows = []
        for line in self._segments.to_dict("records"):
            interval = f"[{percent(line['fragile_low'])}, {percent(line['fragile_high'])}]"
            cells = [
                comparison.segment_name(line["by"], line["segment"]),
                f"{line['rows']:,}",
                percent(line["fragile_share"]),
                interval if line["rows"] else "",
                percent(line["no_flip_share"]),
                f"{line['median_distance']:.3g}".replace("inf", "∞").replace("nan", ""),
                percent(line["one_category_share"]),
                line["commonest_combination"],
            ]
            rows.append(cells[: len(header)])
        note = (
            f"Fragile: a flip within {self._within:g}. A row with no flip counts as infinitely far."
        )
        if apart := sum(not each.counts for each in self._outcomes):
            note += f" Left out: {apart:,} that failed or have the target already."
        return Table("Who is fragile", header, rows, note)

    def categories_table(self) -> Table:
        counts, n = (
            Counter(name for o in self._outcomes for name in o.lone_categories),
            self._segments["rows"][0],
        )
        rows = [
            [display_name(name), f"{count:,}", percent(count / n)]
            for name, count in counts.most_common()
        ]
        note = "A change of category is farther than the limit for fragile, so it is counted apart."
        return Table(
            "Rows that flip on one category alone", ["feature", "rows", "share"], rows, note
        )

    def rows_table(self) -> Table:
        rows = []
        for distance, result in most_fragile(self._results, LISTED_ROWS):
            near = [
                each for each in result.simplest if each.distance <= max(self._within, distance)
            ]
            flip: Any = near[0] if near else result.nearest
            before, after = zip(*(change.ends for change in flip.changes), strict=True)
            rows.append(
                [
                    result.name,
                    f"{distance:.4f}",
                    f"{display_label(result.label)} -> {display_label(flip.label, result.label)}",
                    "\n".join(display_name(change.feature) for change in flip.changes),
                    "\n".join(before),
                    "\n".join(after),
                    "proved" if result.proved else "upper bound",
                ]
            )
        note = f"At most {LISTED_ROWS}; rows.csv has them all."
        header = ["row", "distance", "decision", "feature", "before", "after", "the distance is"]
        return Table("Most fragile rows", header, rows, note, is_searchable=True)

    def provenance_table(self) -> Table:
        selection = self._selection
        given = selection.settings | selection.choice if selection else {}
        rows = [list(pair) for pair in selection.sources.items()] if selection else []
        rows += [
            [name, shortlist(value) if isinstance(value, list) else str(value)]
            for name, value in given.items()
            if value is not None and value is not False and value != []
        ]
        found = [each for each in self._results if each.nearest]
        proved = sum(each.proved for each in found)
        how = f"{proved:,} of {len(found):,} are proved the nearest."
        if proved < len(found):
            how += (
                " The others are upper bounds: each flip is real, but a nearer one may exist, so "
            )
            how += "the fragile share may be higher than shown."
        return Table("Model, data and settings", ["what", "used"], [*rows, ["distances", how]])
