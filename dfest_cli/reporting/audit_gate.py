"""The gate for a model's CI: two runs of `explain`, row by row."""

from collections.abc import Sequence

from dfest_cli.outcome import Outcome
from dfest_cli.reporting.comparison import comparison_frame, fragility_table
from dfest_cli.reporting.report import Record
from dfest_cli.reporting.table import Table
from dfest_cli.results import RowResult
from dfest_cli.statuses import FAULTS


def obstacle(new: Record, old: Record) -> str | None:
    """Why runs with these `audit` entries cannot be compared: a weaker search looks sturdier."""
    if new["rows"] != old["rows"]:
        return "they explain different rows"
    for name in new["settings"].keys() - {"id_column", "target_column"}:
        if new["settings"][name] != old["settings"].get(name):
            before, after = old["settings"].get(name), new["settings"][name]
            return f"{name} is {before} in one, {after} in the other"
    for name in new["terms"].keys() & old["terms"].keys():
        if new["terms"][name] != old["terms"][name]:
            return f"'{name}' has another scale or range"
    return None


def judge(
    new: Sequence[Record], old: Sequence[Record], audit: Record, tolerance: float
) -> tuple[Table, list[str]]:
    """The table, and what fails. Segments and `within` are the new run's."""
    before, after = (
        [Outcome.of(RowResult.from_record(each)) for each in run] for run in (old, new)
    )
    frame = comparison_frame(before, after, audit["by"], audit["within"])
    table = fragility_table(frame, audit["within"], tolerance)
    faults = [f"more rows are fragile in {row[0]}" for row in table.rows if row[-1] == "worse"]
    if failed := sum(each.status in FAULTS for each in after):
        faults.append(f"{failed:,} rows failed or were unstable")
    return table, faults
