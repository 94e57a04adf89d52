"""Joins the trials of several runs, and refuses those that cannot stand in one table."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from dfest_cli.errors import UserError
from dfest_cli.records.trial import TrialRecord
from dfest_cli.runs.benchmark.plan import Benchmark
from dfest_cli.runs.storage.folder import Folder
from dfest_cli.statuses import FAILED


class _Sighting(NamedTuple):
    value: Any
    folder: Path


def joined(folders: Sequence[Folder[Any]]) -> list[TrialRecord]:
    """A trial that several have is kept once. A failed one gives way to one that ran."""
    trials: dict[str, _Sighting] = {}
    meanings: dict[str, _Sighting] = {}
    for folder in folders:
        if folder.manifest.kind != Benchmark.kind:
            raise UserError(f"{folder.path} holds no benchmark. Give folders from run or sweep.")
        for record in folder.records():
            _add_meanings(meanings, record, folder.path)
            _add_trial(trials, record, folder.path)
    return [sighting.value for sighting in trials.values()]


def store(records: Sequence[TrialRecord], out: Path) -> Folder[TrialRecord]:
    folder: Folder[TrialRecord] = Folder.open_or_start(out, Benchmark.kind)
    keys = [record.key for record in records]
    folder.claim(Benchmark.kind, "merge", keys, Benchmark.outputs)
    folder.start(out.resolve().name, keys)
    with folder.appending() as append:
        for record in records:
            if folder.stored.get(record.key) != record:
                append(record)
    return folder


def _add_meanings(seen: dict[str, _Sighting], record: TrialRecord, folder: Path) -> None:
    for what, meaning in _meanings(record).items():
        first = seen.setdefault(what, _Sighting(meaning, folder))
        if first.value != meaning:
            how = f"{what} is {first.value} in one, {meaning} in the other"
            raise _conflict(first.folder, folder, how)


def _add_trial(seen: dict[str, _Sighting], record: TrialRecord, folder: Path) -> None:
    trial = f"{record.explainer} on {record.model}, d = {record.dims}, seed {record.seed}"
    identity = str([trial, record.scores_allowed, record.task, sorted(record.options.items())])
    first = seen.get(identity)
    if first is None or first.value.status == FAILED:
        seen[identity] = _Sighting(record, folder)
    elif record.status != FAILED and not record.repeats(first.value):
        raise _conflict(first.folder, folder, f"they have different results for {trial}")


def _meanings(record: TrialRecord) -> dict[str, Any]:
    """What each name in the record stands for."""
    meanings: dict[str, Any] = {
        "top_k": record.top_k,
        f"the explainer {record.explainer}": record.use,
        f"the model {record.model}": (record.model_use, record.inputs),
    }
    for name, metric in record.own_metrics.items():
        meanings[f"the metric {name}"] = metric.model_dump()
    instance = f"{record.model} at d = {record.dims}, seed {record.seed}"
    if record.truth and record.truth.distances:
        meanings[f"the best cluster's distance for {instance}"] = f"{record.truth.distances[0]:.6g}"
    if record.optimum:
        meanings[f"the optimum of {instance} ({record.task})"] = f"{record.optimum:.4g}"
    return meanings


def _conflict(one: Path, other: Path, how: str) -> UserError:
    return UserError(f"{one} and {other} conflict: {how}. Rename or rerun one, or leave it out.")
