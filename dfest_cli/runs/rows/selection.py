"""Says which rows were explained and on what terms, for the command and for Python alike."""

from collections.abc import Mapping
from typing import Any

from dfest_cli.config.audit import AuditSettings
from dfest_cli.config.scales import small_change
from dfest_cli.config.source import flat
from dfest_cli.features.feature import Feature
from dfest_cli.records.manifest import Selection
from dfest_cli.results.findings import Tried
from dfest_cli.results.outcome import SecondLook
from dfest_cli.results.segments import Segmentations
from dfest_cli.runs.rows.baseline import Baseline
from dfest_cli.runs.rows.batch import Batch
from dfest_cli.stages.swap import MOST_VALUES


def selection_of(
    batch: Batch,
    audit: AuditSettings,
    by: Segmentations,
    second_looks: Mapping[int, SecondLook],
    baseline: Baseline | None,
    **as_given: Any,
) -> Selection:
    """`as_given` has the fields that each interface words for itself."""
    schema = batch.subject.schema
    if baseline and not by:
        by = baseline.selection.by
    return Selection(
        rows=list(batch.positions),
        terms={flat(feature.name): feature.terms() for feature in schema.kept},
        by={flat(name): each for name, each in by.items()},
        within=audit.within or small_change(batch.subject.settings.scale),
        look_again=audit.look_again,
        class_names=audit.class_names,
        categories={flat(each.name): _tried(each) for each in schema.categories.values()},
        second_looks=dict(second_looks),
        baseline=list(baseline.findings.outcomes) if baseline else [],
        baseline_scope=baseline.findings.scope if baseline else None,
        **as_given,
    )


def _tried(category: Feature) -> Tried:
    if category.held:
        return Tried.NONE
    return Tried.SAMPLE if category.n_values > MOST_VALUES else Tried.ALL
