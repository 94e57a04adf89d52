"""The contract that every explainer keeps, tried on small models."""

from collections.abc import Iterator
from typing import NamedTuple

from dfest_cli.config.source import Source
from dfest_cli.records.trial import TrialRecord
from dfest_cli.runs.benchmark.components import EXPLAINER, FAMILY
from dfest_cli.runs.benchmark.instance import Instance
from dfest_cli.runs.benchmark.trial import Trial, load, run_trials
from dfest_cli.statuses import FAILED, OVERRAN, SKIPPED

DIMS_BY_FAMILY = {"linear": 6, "paper": 2, "rules": 12}
TOP_K = 8
TIGHT_BUDGET = 200
AMPLE_BUDGET = 5_000_000


class Check(NamedTuple):
    name: str
    passed: bool
    detail: str


def check_explainer(reference: str) -> Iterator[Check]:
    first = _run(reference, AMPLE_BUDGET)
    if fault := _first_with(FAILED, first):
        yield Check("shapes", False, fault)
        return
    if fault := _first_with(SKIPPED, first) or _first_with(OVERRAN, first):
        yield Check("budget", False, f"it gave no answer on a small model: {fault}")
        return
    yield Check("shapes", True, "it answers in form, and its flips flip")
    yield _repeatability(first, _run(reference, AMPLE_BUDGET))
    yield _budget(_run(reference, TIGHT_BUDGET))


def _repeatability(first: list[TrialRecord], second: list[TrialRecord]) -> Check:
    for one, other in zip(first, second, strict=True):
        if not one.repeats(other) or one.answer != other.answer:
            return Check("repeatability", False, "a second run differed. Draw only from `rng`")
    return Check("repeatability", True, "the same seed gives the same answer and queries")


def _budget(records: list[TrialRecord]) -> Check:
    """The oracle stops any explainer at its budget. One that plans for it still answers."""
    if fault := _first_with(FAILED, records):
        return Check("budget", False, f"with max_queries at {TIGHT_BUDGET}, {fault}")
    if fault := _first_with(OVERRAN, records):
        remedy = "Such trials score 0; problem.oracle.affordable(n) lets it answer"
        return Check("budget", True, f"{fault}. {remedy}")
    if fault := _first_with(SKIPPED, records):
        return Check("budget", True, f"{fault}. Such trials are marked skipped")
    return Check("budget", True, f"it answers within {TIGHT_BUDGET} queries")


def _run(reference: str, max_queries: int) -> list[TrialRecord]:
    (explainer,) = EXPLAINER.components(reference, {"max_queries": max_queries}, Source(), ())
    trials = []
    for name, dims in DIMS_BY_FAMILY.items():
        (family,) = FAMILY.components(name, {}, Source(), ())
        trials.append(Trial("", Instance(family, dims, seed=0, top_k=TOP_K), explainer, track=True))
    load([explainer])
    return list(run_trials(trials))


def _first_with(status: str, records: list[TrialRecord]) -> str | None:
    for record in records:
        if record.status == status:
            return f"on {record.model} at d = {record.dims}, {record.reason}"
    return None
