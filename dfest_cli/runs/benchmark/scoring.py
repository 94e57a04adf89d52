"""Measures an explainer's checked answer against the truth."""

from collections.abc import Sequence
from copy import deepcopy
from numbers import Real

import numpy as np

from dfest_cli.config import references
from dfest_cli.core import Explanation, Oracle, Truth
from dfest_cli.core.clusters import to_text
from dfest_cli.errors import UserError
from dfest_cli.explainers.exact import OpenProblem
from dfest_cli.metrics import METRICS
from dfest_cli.metrics.ranking_loss import deciding_part
from dfest_cli.records.trial import Measurement, StoredAnswer, StoredTruth
from dfest_cli.runs.benchmark.components import Component
from dfest_cli.runs.benchmark.instance import Built
from dfest_cli.stages import search
from dfest_cli.stages.case import Case, Entrant


def measurement_of(
    case: Case, entrant: Entrant, built: Built, own_metrics: Sequence[Component]
) -> Measurement:
    answer, truth = case.explanation, built.truth
    oracle = case.oracle.lent[search.LENT_AS]
    # `exact` only hands on the truth, so its time is what the truth took.
    sees_inside = isinstance(case.problem, OpenProblem)
    return Measurement(
        metrics=_metrics(answer, truth, own_metrics),
        has_nearness=True,
        distance=answer.distance,
        optimum=truth.optimum,
        best_known=built.nearest.distance if built.nearest else None,
        queries=oracle.queries,
        calls=oracle.calls,
        seconds=entrant.seconds + built.seconds if sees_inside else entrant.seconds,
        phases=oracle.phases,
        saw="inside" if sees_inside else _what_it_saw(oracle),
        stopped="budget" if oracle.budget.ran_out else answer.stopped,
        chosen={name: np.asarray(value).item() for name, value in answer.settings.items()},
        answer=_stored_answer(answer, truth),
        truth=_stored_truth(answer, truth),
    )


def _metrics(
    answer: Explanation, truth: Truth, own_metrics: Sequence[Component]
) -> dict[str, float | None]:
    values = {}
    for metric in METRICS:
        if truth.k or not metric.of_clusters:
            values[metric.name] = metric.function(answer, truth)
    for own in own_metrics:
        # Each gets a copy, so that one that changes the answer cannot spoil the rest.
        value = references.load(own.reference)(deepcopy(answer), truth)
        if not isinstance(value, Real | np.bool_) or np.isinf(float(value)):
            raise UserError(f"the metric {own.name} gave {value!r:.60}, not a finite number")
        values[own.name] = float(value)
    return {name: None if np.isnan(value) else value for name, value in values.items()}


def _what_it_saw(oracle: Oracle) -> str:
    if oracle.gave_scores:
        return "scores"
    return "labels" if oracle.queries else "nothing"


def _stored_answer(answer: Explanation, truth: Truth) -> StoredAnswer:
    clusters = to_text(answer.clusters) if truth.k else []
    if answer.weights is None:
        return StoredAnswer(clusters=clusters, distances=answer.distances.tolist(), weights=None)
    return StoredAnswer(clusters=clusters, distances=None, weights=answer.weights.tolist())


def _stored_truth(answer: Explanation, truth: Truth) -> StoredTruth:
    deciding = deciding_part(answer.clusters, truth)
    clusters = to_text(deciding.clusters)
    return StoredTruth(k=truth.k, clusters=clusters, distances=deciding.distances.tolist())
