"""Runs one trial: an explainer on an instance, through the stages, and then against the truth."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from dfest_cli import statuses
from dfest_cli.config import references
from dfest_cli.core import CannotRun, Problem
from dfest_cli.core.oracle import Track
from dfest_cli.errors import UserError, describe
from dfest_cli.explainers import EXPLAINERS
from dfest_cli.explainers.exact import OpenProblem
from dfest_cli.ground_truth.linear import Linear
from dfest_cli.records.trial import Measurement, OwnMetric, TrialRecord
from dfest_cli.runs.benchmark.components import Component, library_versions
from dfest_cli.runs.benchmark.instance import Built, Instance, build
from dfest_cli.runs.benchmark.scoring import measurement_of
from dfest_cli.runs.workers.task import THREAD_LIMITS
from dfest_cli.stages import search
from dfest_cli.stages.case import Case, Entrant
from dfest_cli.stages.pipeline import run_stages

WARM_UP_QUERIES = 500


@dataclass(frozen=True)
class Trial:
    """`metrics` are the user's own."""

    key: str
    instance: Instance
    explainer: Component
    track: Track
    metrics: tuple[Component, ...] = ()

    @property
    def components(self) -> tuple[Component, ...]:
        return self.instance.family, self.explainer, *self.metrics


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
                record = _record(trial, statuses.OK, measurement=_measure(trial))
        except CannotRun as error:
            record = _record(trial, statuses.SKIPPED, str(error))
        except (Exception, SystemExit) as error:
            record = failed(trial, describe(error, [each.reference for each in trial.components]))
        yield record


def failed(trial: Trial, reason: str) -> TrialRecord:
    return _record(trial, statuses.FAILED, reason)


def _warm_up(component: Component) -> None:
    """A built-in explainer is run once on a tiny model. A plug-in runs only on its own trials."""
    target = references.load(component.reference)
    if component.use in EXPLAINERS:
        model = Linear(np.array([0.6, 0.8]))
        oracle = model.oracle(track=False, max_queries=WARM_UP_QUERIES)
        target(Problem(oracle, 1, model.max_radius, np.empty((0, 2))), np.random.default_rng(0))


def _measure(trial: Trial) -> Measurement:
    built = build(trial.instance)
    explainer = trial.explainer
    if known := built.on_any_track.get(str(explainer)):
        return known

    rng = trial.instance.rng(f"explainer {explainer.name}")
    entrant = Entrant(explainer.load(), rng, explainer.options["max_queries"])
    case = Case(_problem(trial, built), built.settings, entrant)
    run_stages([case])
    if case.facts.status != statuses.OK:
        raise UserError(case.facts.reason)

    measurement = measurement_of(case, entrant, built, trial.metrics)
    if not case.oracle.lent[search.LENT_AS].was_asked_for_scores:
        built.on_any_track[str(explainer)] = measurement
    return measurement


def _problem(trial: Trial, built: Built) -> Problem:
    """This is the only place where an explainer is given any of the truth, and only `exact` is."""
    instance, model = trial.instance, built.model
    oracle = model.oracle(trial.track)
    problem = Problem(
        oracle, instance.top_k, model.max_radius, built.background.copy(), instance.task
    )
    if trial.explainer.use == "exact":
        return OpenProblem(**vars(problem), truth=built.truth, nearest=built.nearest)
    return problem


def _record(
    trial: Trial, status: str, reason: str = "", measurement: Measurement | None = None
) -> TrialRecord:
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
        versions=library_versions(instance.family, explainer),
        **dict(measurement or {}),
    )
