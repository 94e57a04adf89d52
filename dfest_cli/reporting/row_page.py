"""The page of explained rows: a few in full, or a batch as an audit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from dfest_cli.config.source import flat
from dfest_cli.features.feature import DERIVED
from dfest_cli.reporting import audit_figures, audit_tables, row_figures, row_tables, summary
from dfest_cli.reporting.audit import Audit
from dfest_cli.reporting.drawing import Picture
from dfest_cli.reporting.page import MOST_ROWS, page
from dfest_cli.reporting.table import Table
from dfest_cli.results.row import RowResult

Part = Table | Picture


@dataclass(frozen=True, eq=False)
class RowPage:
    """
    Attributes:
        everything: the audit's rows, and any that were explained earlier.
        lime: by the position of each row that is to be drawn, LIME's weights if there are any.
    """

    audit: Audit
    everything: Sequence[RowResult]
    lime: Mapping[int, Sequence[float] | None]
    synergy_is_instability: bool = False

    def html(self, title: str, versions: Mapping[str, str]) -> bytes:
        return page(title, summary.opening_of(self.audit), self._parts, versions)

    @property
    def pictures(self) -> list[Picture]:
        return [part for part in self._parts if isinstance(part, Picture)]

    @cached_property
    def _parts(self) -> list[Part]:
        audit = self.audit
        return [
            *summary.verdict_tables(audit),
            *(self._of_batch() if audit.is_batch else self._of_few()),
            row_tables.trouble_table(audit.results),
            row_tables.held_table(audit.results),
            row_tables.columns_table(
                audit.features,
                audit.within if audit.is_batch else None,
                audit.selection.settings if audit.selection else {},
            ),
            audit_tables.provenance_table(audit),
        ]

    def _of_batch(self) -> list[Part]:
        audit = self.audit
        old = audit.judgement.old.outcomes if audit.judgement else ()
        return [
            row_tables.options_table(audit.results, MOST_ROWS),
            audit_tables.segments_table(audit, in_full=True),
            *audit_figures.curves(audit.findings, old),
            *summary.change_tables(audit),
            audit_tables.categories_table(audit),
            *audit_figures.causes(audit.findings),
            row_tables.recurring_table(audit, self.synergy_is_instability),
            row_tables.searchable_table(audit.results, MOST_ROWS),
            audit_tables.misses_table(audit),
            *self._in_detail([]),
        ]

    def _of_few(self) -> list[Part]:
        return [
            *self._in_detail(self.audit.results),
            *summary.change_tables(self.audit),
            row_tables.fragile_table(self.everything),
        ]

    def _in_detail(self, results: Sequence[RowResult]) -> list[Part]:
        """These rows, and those that are to be drawn."""
        # Format 1 did not describe its features. All that moved in it were numbers.
        features = [feature for feature in self.audit.features if feature.fixed != DERIVED]
        numbers = {feature.name for feature in features if "number" in feature.kind}
        numbers = numbers or set(map(flat, self.everything[0].origin))
        drawn = [result for result in self.everything if result.row in self.lime]
        parts: list[Part] = []
        for result in dict.fromkeys([*results, *drawn]):
            parts.append(row_tables.detail_table(result, self.synergy_is_instability))
            if result.row in self.lime:
                parts += row_figures.draw(result, self.lime[result.row], numbers)
        return parts
