"""The trials of a config, as a plan for the runner."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import groupby, product
from pathlib import Path
from typing import Any

from dfest_cli.records.trial import TrialRecord
from dfest_cli.runs.benchmark.components import Component, library_versions
from dfest_cli.runs.benchmark.config import Config, Family
from dfest_cli.runs.benchmark.instance import Instance
from dfest_cli.runs.benchmark.trial import Trial, load, lost, metrics_code, run_trials
from dfest_cli.runs.keys import keys_for
from dfest_cli.runs.plan import Plan, Stale
from dfest_cli.runs.storage.folder import Folder
from dfest_cli.runs.workers import Workers
from dfest_cli.runs.workers.task import Task
from dfest_cli.statuses import FAILED


class Benchmark(Plan[TrialRecord]):
    kind = "benchmark"
    unit = "trial"
    outputs = [
        "trials.csv",
        "loss.csv",
        "timing.csv",
        "comparisons.csv",
        "ranks.csv",
        "tables.md",
        "tables.tex",
        "report.html",
    ]

    def __init__(self, config: Config, path: Path | None) -> None:
        self.name = path.stem if path else "sweep"
        self.origin = path or "sweep"
        self.trials = {
            trial.key: trial for family in config.models for trial in _trials_on(family, config)
        }
        self.asked = list(self.trials)

        components = [*config.explainers, *(family.component for family in config.models)]
        self._plug_ins = list(dict.fromkeys(each.source for each in components if each.source))
        self._has_own_metrics = bool(config.metrics)
        self._metrics_code = metrics_code(config.metrics)
        self._scores_are_stale = False
        self.needs_review = bool(self._plug_ins or config.metrics)

    def take_over(self, folder: Folder[TrialRecord]) -> list[str]:
        # The folder's scores may be those of a metric that the config no longer has.
        self.needs_review |= folder.manifest.has_own_metrics
        folder.manifest.has_own_metrics |= self._has_own_metrics
        self._folder = folder
        return self.asked

    def has_result(self, record: TrialRecord) -> bool:
        return record.has_result

    def is_done(self, record: TrialRecord) -> bool:
        is_scored = record.metrics_code == self._metrics_code and not self._scores_are_stale
        return record.status != FAILED and is_scored

    def work(self, keys: Sequence[str], workers: Workers) -> Iterator[TrialRecord]:
        trials = []
        for key in keys:
            stored = self._folder.stored.get(key)
            earlier = stored if stored and stored.has_result else None
            trials.append(replace(self.trials[key], earlier=earlier))
        if n_scored := sum(trial.earlier is not None for trial in trials):
            workers.remark(f"{n_scored:,} stored answers are scored again, as they are.")
        return _records_of(trials, workers)

    def review(
        self, finished: Mapping[str, TrialRecord], to_redo: Collection[str], workers: Workers
    ) -> list[Stale]:
        """A plug-in may read what no fingerprint sees, so one of its trials is run again."""
        stale = []

        @cache
        def repeated(key: str) -> TrialRecord:
            (record,) = _records_of([replace(self.trials[key], metrics=())], workers)
            return record

        for name in self._plug_ins:
            keys = [key for key in finished if self._uses(key, name)]
            if not keys:
                continue
            # The trial that asked the most has the most room to differ.
            stored = max((finished[key] for key in keys), key=lambda record: record.queries or 0)
            again = repeated(stored.key)
            if again.status == FAILED:
                raise self.outage(name, again.reason)
            is_reused = any(key not in to_redo for key in keys)
            if is_reused and _outcome(again) != _outcome(stored):
                why = f"{name} no longer repeats a stored trial, so none of its are reused."
                stale.append(Stale(keys, why))
        if self._has_own_metrics:
            self._review_metrics(finished, workers)
        return stale

    def add_notes(self, folder: Folder[TrialRecord], workers: Workers) -> None:
        folder.manifest.has_own_metrics = self._has_own_metrics

    def _review_metrics(self, finished: Mapping[str, TrialRecord], workers: Workers) -> None:
        """A metric too may read what no fingerprint sees, so one answer is scored again.

        That is the last one, which is still stale if scoring them all is interrupted.
        """
        scored = [each for each in finished.values() if self.is_done(each) and each.distance]
        for stored in scored[-1:]:
            (again,) = _records_of([replace(self.trials[stored.key], earlier=stored)], workers)
            if again.status == FAILED:
                raise self.outage("a metric", again.reason)
            self._scores_are_stale = again.metrics != stored.metrics

    def _uses(self, key: str, source: str) -> bool:
        return any(component.source == source for component in self.trials[key].components)


def _records_of(trials: Sequence[Trial], workers: Workers) -> Iterator[TrialRecord]:
    # Trials on one instance share its truth, which may cost far more than they do.
    groups = [list(group) for _, group in groupby(trials, lambda trial: trial.instance)]
    needed = {each.reference: each for trial in trials for each in trial.components}
    task = Task(run_trials, lost, partial(load, list(needed.values())))
    for record in workers.run(task, groups):
        yield record.model_copy(update={"workers": "dask" if workers.scheduler else workers.jobs})


def _outcome(record: TrialRecord) -> tuple[Any, ...]:
    """All that a seeded trial repeats. Its scores follow from this."""
    return record.answer, record.truth, record.queries, record.is_forfeit


def _trials_on(family: Family, config: Config) -> Iterator[Trial]:
    """Those on one instance come next to each other."""
    sizes_and_seeds = list(product(family.dims, config.seeds))
    entries = list(product(config.tracks, config.explainers))
    shared = [config.top_k, family.task, family.inputs, _identity(family.component)]
    keys_by_entry = [
        keys_for([*shared, track, _identity(explainer)], sizes_and_seeds)
        for track, explainer in entries
    ]
    for place, (dims, seed) in enumerate(sizes_and_seeds):
        instance = Instance(family.component, dims, seed, config.top_k, family.task, family.inputs)
        for keys, (track, explainer) in zip(keys_by_entry, entries, strict=True):
            yield Trial(keys[place], instance, explainer, track, config.metrics)


def _identity(component: Component) -> list[Any]:
    code = component.fingerprint or component.use
    return [component.name, code, component.options, library_versions(component)]
