"""Runs one trial. This is the only place where an explainer and the truth meet."""

import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from functools import cache, lru_cache
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from dfest_cli import metrics
from dfest_cli.core import CannotRun, Explanation, GroundTruth, Oracle, Problem
from dfest_cli.core.arrays import Floats
from dfest_cli.core.clusters import to_text
from dfest_cli.core.ground_truth import Truth
from dfest_cli.errors import UserError, describe
from dfest_cli.experiment.plan import Instance, Trial, library_versions
from dfest_cli.experiment.verification import checked
from dfest_cli.ground_truth.linear import Linear
from dfest_cli.settings import references
from dfest_cli.storage.journal import Record


class _Built(NamedTuple):
    model: GroundTruth
    truth: Truth
    background: Floats


def run_trial(trial: Trial) -> Record:
    """The trial's record, whatever happens in it."""
    try:
        with redirect_stdout(sys.stderr):  # a plug-in's prints must not land in piped tables
            return _described(trial, "ok") | _measure(trial)
    except CannotRun as error:
        return _described(trial, "skipped", str(error))
    except (Exception, SystemExit) as error:
        own_code = [trial.explainer.reference, trial.instance.family.reference]
        return failed(trial, describe(error, own_code))


def failed(trial: Trial, reason: str) -> Record:
    return _described(trial, "failed", reason)


def _described(trial: Trial, status: str, reason: str = "") -> Record:
    instance, explainer = trial.instance, trial.explainer
    return {
        "key": trial.key,
        "model": instance.family.name,
        "dims": instance.dims,
        "seed": instance.seed,
        "explainer": explainer.name,
        "status": status,
        "reason": reason,
        "top_k": instance.top_k,
        "use": explainer.use,
        "options": dict(explainer.options),
        "model_use": instance.family.use,
        "model_options": dict(instance.family.options),
        "scores_allowed": trial.scores,
        "versions": library_versions(instance.family, explainer),
    }


def _measure(trial: Trial) -> Record:
    instance = trial.instance
    model, truth, background = _build(instance)
    explain = trial.explainer.load()
    if not trial.explainer.fingerprint:  # a plug-in runs only on its own trials
        _warm_up(trial.explainer.reference)
    _limit_threads(len(sys.modules))
    oracle = Oracle(
        model.flips,
        instance.dims,
        scores=model.scores if trial.scores else None,
        max_queries=trial.explainer.options["max_queries"],
    )
    problem = Problem(oracle, instance.dims, instance.top_k, model.max_radius, background.copy())
    rng = instance.rng(f"explainer {trial.explainer.name}")

    start = perf_counter()
    answer = explain(problem, rng)
    seconds = perf_counter() - start
    oracle.enter_phase(None)

    answer = checked(answer, problem, model)
    return {
        "metrics": _scored(answer, truth, model),
        "queries": oracle.queries,
        "calls": oracle.calls,
        "seconds": seconds,
        "phases": {name: asdict(phase) for name, phase in oracle.phases.items()},
        "saw": "scores" if oracle.gave_scores else "labels" if oracle.queries else "nothing",
        "chosen": {name: np.asarray(value).item() for name, value in answer.settings.items()},
        "answer": {
            "clusters": to_text(answer.clusters),
            "distances": _listed(answer.distances),
            "weights": _listed(answer.weights),
        },
        "truth": _plain(metrics.deciding_part(answer.clusters, truth)),
    }


def _scored(answer: Explanation, truth: Truth, model: GroundTruth) -> dict[str, float]:
    first = model.distances(answer.clusters[:1])[0] if len(answer.clusters) else np.inf
    feature_agreement, sign_agreement = metrics.agreement(answer.importance(), truth)
    return {
        "ranking_loss": metrics.ranking_loss(answer.clusters, truth),
        "precision_at_k": metrics.precision_at_k(answer.clusters, truth),
        "instability_ratio": metrics.instability_ratio(first, truth),
        "feature_agreement": feature_agreement,
        "sign_agreement": sign_agreement,
    }


def _listed(values: Floats | None) -> Any:
    return None if values is None else values.tolist()


def _plain(truth: Truth) -> dict[str, Any]:
    return {
        "k": truth.k,
        "clusters": to_text(truth.clusters),
        "distances": _listed(truth.distances),
    }


@lru_cache(maxsize=1)
def _build(instance: Instance) -> _Built:
    model = instance.family.load()(instance.dims, instance.rng("model"))
    _limit_threads(len(sys.modules))
    if not isinstance(model, GroundTruth):
        raise UserError(f"a family must return a dfest_cli.core.GroundTruth, not {type(model)}")
    if np.any(model.flips(np.zeros((1, instance.dims)))):
        raise UserError("the family says that the origin flips, but that is the explained point")
    truth = model.truth(instance.top_k)
    if not truth.k:
        raise CannotRun("no cluster flips this model within max_radius")
    return _Built(model, truth, model.background(instance.rng("background")))


@lru_cache(maxsize=1)
def _limit_threads(modules_loaded: int) -> None:
    """One thread, so that times compare and results do not depend on the number of workers.

    The limit reaches only libraries that are loaded, so it is set again after any import.
    """
    threadpool_limits(1)


@cache
def _warm_up(reference: str) -> None:
    """Keep a built-in's imports and first-call costs outside the clock."""
    model = Linear(np.array([0.6, 0.8]))
    oracle = Oracle(model.flips, 2, max_queries=500)
    problem = Problem(oracle, 2, 1, model.max_radius, np.empty((0, 2)))
    references.load(reference)(problem, np.random.default_rng(0))
