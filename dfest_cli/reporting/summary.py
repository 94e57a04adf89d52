"""What the terminal and a notebook show of explained rows, and what their page opens with."""

from dataclasses import replace

from dfest_cli.reporting import audit_tables, comparison_tables, row_tables
from dfest_cli.reporting.audit import Audit
from dfest_cli.reporting.audit_opening import audit_opening
from dfest_cli.reporting.comparison_opening import comparison_opening
from dfest_cli.reporting.differences import differences_table
from dfest_cli.reporting.opening import Opening
from dfest_cli.reporting.row_opening import row_opening
from dfest_cli.reporting.table import Table

SHORT = 5  # A list in the terminal or a notebook has so many lines.


def opening_of(audit: Audit) -> Opening:
    alone = (
        audit_opening(audit) if audit.is_batch else row_opening(audit.results, audit.is_regression)
    )
    if audit.judgement is None:
        return alone
    return comparison_opening(audit.judgement, len(audit.differences), alone)


def verdict_tables(audit: Audit) -> list[Table]:
    """What the verdict rests on, and the same for any other segments or distance asked for."""
    judgement = audit.judgement
    if judgement is None:
        return []
    tables = comparison_tables.judged(judgement)
    if audit.has_terms_of_its_own:
        tolerance = judgement.tolerances.fragile_share
        own = comparison_tables.fragility_table(audit.segment_changes, audit.within, tolerance)
        note = f"{own.note} The gate goes by the baseline's segments and distance, not by these."
        tables.append(replace(own, title=f"{own.title}, on this run's terms", note=note))
    return tables


def change_tables(audit: Audit) -> list[Table]:
    if audit.judgement is None:
        return []
    return [
        comparison_tables.decisions_table(audit.judgement, audit.results[0].shown),
        differences_table(audit.differences, audit.results),
        comparison_tables.turnover_table(audit.judgement),
    ]


def main_tables(audit: Audit) -> list[Table]:
    return [
        audit_tables.segments_table(audit, in_full=False),
        *verdict_tables(audit),
        row_tables.fragile_table(audit.results, SHORT),
    ]
