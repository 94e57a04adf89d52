"""What a folder's records give, for either kind of run."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from dfest_cli.records.manifest import Manifest
from dfest_cli.reporting.table import Table

_BUILDERS = {"benchmark": "benchmark_report", "explain": "row_report"}


@dataclass(frozen=True)
class Report:
    unit: str
    files: dict[str, bytes]
    printed: Sequence[Table | str]
    remarks: list[str] = field(default_factory=list)


def build(records: Sequence[Any], manifest: Manifest) -> Report:
    """Only the builder for this kind of run is imported, as each needs libraries of its own."""
    builder = import_module(f"{__package__}.{_BUILDERS[manifest.kind]}")
    report: Report = builder.build(records, manifest)
    return report
