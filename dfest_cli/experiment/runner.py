"""Hands trials to workers."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter

from dfest_cli.experiment.plan import Trial
from dfest_cli.experiment.trial import failed, run_trial
from dfest_cli.storage.journal import Record
from dfest_cli.workers import Work


def run_trials(trials: Sequence[Trial], jobs: int, scheduler: str | None) -> Iterator[Record]:
    # Trials on one model share its truth, which may cost far more than they do.
    groups = [list(group) for _, group in groupby(trials, attrgetter("instance"))]
    workers = {"workers": "dask" if scheduler else jobs, "threads": 1}
    return (record | workers for record in Work(run_trial, failed).run(groups, jobs, scheduler))
