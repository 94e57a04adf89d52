"""Runs one trial: an explainer's attempt on an instance, and then its scores."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from dfest_cli import statuses
from dfest_cli.config import references
from dfest_cli.core import CannotRun, Problem
from dfest_cli.core.oracle import Track
from dfest_cli.errors import describe
from dfest_cli.explainers import EXPLAINERS
from dfest_cli.ground_truth.linear import Linear
from dfest_cli.metrics import METRICS
from dfest_cli.records.trial import Measurement, OwnMetric, TrialRecord
from dfest_cli.runs.benchmark.attempt import Attempt
from dfest_cli.runs.benchmark.components import Component, library_versions
from dfest_cli.runs.benchmark.instance import Instance, build
from dfest_cli.runs.benchmark.scoring import built_in_scores, own_scores
from dfest_cli.runs.benchmark.stored_answers import restored_answer
from dfest_cli.runs.storage.provenance import digest
from dfest_cli.runs.workers.task import THREAD_LIMITS

WARM_UP_QUERIES = 500


@dataclass(frozen=True)
class Trial:
    """`metrics` are the user's own. With an `earlier` record, its answer is only scored again."""

    key: str
    instance: Instance
    explainer: Component
    track: Track
    metrics: tuple[Component, ...] = ()
    earlier: TrialRecord | None = None

    @property
    def components(self) -> tuple[Component, ...]:
        """Those whose code it runs."""
        if self.earlier:
            return self.instance.family, *self.metrics
        return self.instance.family, self.explainer, *self.metrics


def metrics_code(metrics: Sequence[Component]) -> str:
    described = [[each.name, each.use, each.fingerprint, each.options] for each in metrics]
    return digest(described)[:16] if metrics else ""


def load(components: Sequence[Component]) -> None:
    """Keeps imports and first-call costs outside the clock, and holds all libraries to one thread.

    One thread makes times compare, and results the same for any number of workers.
    """
    # Libraries that load later read their limit from the environment.
    os.environ.update(dict.fromkeys(THREAD_LIMITS, "1"))
    build.cache_clear()
    for component in components:
        # If a component is at fault, its trials will say how.
        with suppress(Exception), redirect_stdout(sys.stderr):
            _warm_up(component)
    threadpool_limits(1)


def run_trials(trials: Sequence[Trial]) -> Iterator[TrialRecord]:
    """Each trial's record, whatever happens in it."""
    for trial in trials:
        try:
            # A plug-in's prints must not land in piped tables.
            with redirect_stdout(sys.stderr):
                record = _scored(trial, trial.earlier) if trial.earlier else _run(trial)
        except CannotRun as error:
            record = _without_scores(trial, statuses.SKIPPED, str(error))
        except (Exception, SystemExit) as error:
            record = _without_scores(trial, statuses.FAILED, _described(error, trial))
        yield record


def lost(trial: Trial, reason: str) -> TrialRecord:
    """For a trial that crashed its worker or ran out of time, and so has no truth at hand."""
    if trial.earlier:
        return _without_scores(trial, statuses.FAILED, reason)
    # These are the metrics that an empty answer gets 0 in, whatever the truth is.
    zeros = ["valid"]
    if trial.instance.task == "clusters":
        zeros = [each.name for each in METRICS if each.of_clusters and each.better == "higher"]
    forfeit = Measurement(metrics=dict.fromkeys(zeros, 0.0), has_nearness=True, is_forfeit=True)
    return _record(trial, statuses.FAILED, reason, forfeit)


def _warm_up(component: Component) -> None:
    """A built-in explainer is run once on a tiny model. A plug-in runs only on its own trials."""
    target = references.load(component.reference)
    if component.use in EXPLAINERS:
        model = Linear(np.array([0.6, 0.8]))
        oracle = model.oracle(track=False, max_queries=WARM_UP_QUERIES)
        target(Problem(oracle, 1, model.max_radius, np.empty((0, 2))), np.random.default_rng(0))


def _run(trial: Trial) -> TrialRecord:
    built = build(trial.instance)
    if known := built.on_any_track.get(str(trial.explainer)):
        return known.model_copy(update={"key": trial.key, "scores_allowed": trial.track})
    attempt = Attempt(trial.explainer, trial.instance, trial.track, built)
    record = _scored(trial, _record(trial, attempt.status, attempt.reason, attempt.measurement))
    if attempt.holds_on_any_track:
        built.on_any_track[str(trial.explainer)] = record
    return record


def _scored(trial: Trial, record: TrialRecord) -> TrialRecord:
    """The record with every metric. One that fails leaves the answer, to be scored again."""
    if record.answer is None:
        return _record(trial, record.status, record.reason, record)
    built = build(trial.instance)
    answer = restored_answer(record, record.answer, built)
    truth = replace(built.truth, optimum=record.optimum)
    scores = built_in_scores(answer, truth, trial.instance.task)
    status, reason = (record.status, record.reason) if record.is_forfeit else (statuses.OK, "")
    try:
        scores |= own_scores(trial.metrics, answer, truth, built)
    except (Exception, SystemExit) as error:
        # A forfeit's own cause says more, and its empty answer may be what the metric failed on.
        if not record.is_forfeit:
            status, reason = statuses.FAILED, _described(error, trial)
        scores |= dict.fromkeys(metric.name for metric in trial.metrics)
    return _record(trial, status, reason, record.model_copy(update={"metrics": scores}))


def _without_scores(trial: Trial, status: str, reason: str) -> TrialRecord:
    """An answer that was stored earlier is kept, and its trial counts as not yet scored."""
    if trial.earlier is None:
        return _record(trial, status, reason, Measurement())
    if trial.earlier.is_forfeit:
        return trial.earlier
    return trial.earlier.model_copy(update={"status": statuses.FAILED, "reason": reason})


def _described(error: BaseException, trial: Trial) -> str:
    return describe(error, [each.reference for each in trial.components])


def _record(trial: Trial, status: str, reason: str, measurement: Measurement) -> TrialRecord:
    instance, explainer = trial.instance, trial.explainer
    return TrialRecord(
        key=trial.key,
        status=status,
        reason=reason,
        model=instance.family.name,
        dims=instance.dims,
        seed=instance.seed,
        explainer=explainer.name,
        top_k=instance.top_k,
        task=instance.task,
        scores_allowed=trial.track,
        use=explainer.use,
        options=dict(explainer.options),
        model_use=instance.family.use,
        model_options=dict(instance.family.options),
        inputs=instance.inputs,
        own_metrics={each.name: OwnMetric(use=each.use, **each.options) for each in trial.metrics},
        metrics_code=metrics_code(trial.metrics),
        versions=library_versions(instance.family, explainer),
        **{name: getattr(measurement, name) for name in Measurement.model_fields},
    )
