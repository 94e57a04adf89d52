"""An audit measures its own search: it searches a sample of the sturdy rows again, much harder."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from dfest_cli.config.audit import AuditSettings
from dfest_cli.config.scales import small_change
from dfest_cli.problems.subject import Subject
from dfest_cli.results.outcome import Outcome, SecondLook
from dfest_cli.results.row import RowResult
from dfest_cli.runs.rows.batch import Batch
from dfest_cli.runs.workers import Workers
from dfest_cli.search.row.shares import USUAL_QUERIES
from dfest_cli.stages.pipeline import run_stages
from dfest_cli.statuses import FAULTS

FEWEST_ROWS = 20  # Fewer rows than this make no audit.
# A row gets so many times the queries that it took, and no fewer than the least.
TIMES_HARDER = 3
LEAST_QUERIES = 1000
SHARE_OF_QUERIES = 0.2  # All those rows together may take this share of what the run took.
# A small budget is the likeliest to mislead, and a fifth of it would pay for no row at all.
ROWS_UNDER_SMALL_BUDGET = 40


class _Request(NamedTuple):
    row: int  # Its number in the batch.
    queries: int


def second_looks(
    batch: Batch,
    results: Sequence[RowResult],
    settings: AuditSettings,
    workers: Workers,
    known: Mapping[int, SecondLook],
) -> dict[int, SecondLook]:
    """By position, for the sample. `results` has all the batch's rows, in order.

    Those already `known` are not searched again. A row that the model fails on is left out.
    """
    sample = _sample(results, batch.subject, settings)
    looks = {batch.positions[each.row]: known.get(batch.positions[each.row]) for each in sample}
    waiting = [each for each in sample if batch.positions[each.row] not in known]
    if waiting:
        workers.remark(f"Searching {len(waiting):,} of the sturdy rows again, much harder.")
    for row, look in batch.on_workers(workers, partial(_look, batch.subject), waiting, _lost):
        looks[batch.positions[row]] = look
    return {position: look for position, look in looks.items() if look}


def _sample(
    results: Sequence[RowResult], subject: Subject, settings: AuditSettings
) -> list[_Request]:
    # A larger `within` keeps the sample, of which the rows that stay sturdy are a sample too.
    within = min(settings.within or np.inf, small_change(subject.settings.scale))
    order = np.random.default_rng([subject.settings.seed, 1]).permutation(len(results))
    requests = [
        _Request(row, max(LEAST_QUERIES, TIMES_HARDER * results[row].queries))
        for row in order.tolist()
        if Outcome.of(results[row]).only_seems_sturdy(within)
    ]
    if settings.look_again is not None:
        return requests[: settings.look_again]
    costs = np.cumsum([each.queries for each in requests])
    return requests[: int((costs <= _allowance(results, subject)).sum())]


def _allowance(results: Sequence[RowResult], subject: Subject) -> float:
    if len(results) < FEWEST_ROWS:
        return 0
    allowance = SHARE_OF_QUERIES * sum(result.queries for result in results)
    if (subject.settings.max_queries or USUAL_QUERIES) < USUAL_QUERIES:
        under_usual_budget = SHARE_OF_QUERIES * USUAL_QUERIES * len(results)
        return max(allowance, min(ROWS_UNDER_SMALL_BUDGET * LEAST_QUERIES, under_usual_budget))
    return allowance


def _look(subject: Subject, requests: Sequence[_Request]) -> list[tuple[int, SecondLook | None]]:
    # It starts elsewhere, and spends nothing on interactions, longer lists or proofs.
    for_nearest: dict[str, Any] = {"top_k": 0, "max_changes": 1, "exact": False, "options": None}
    for_nearest["seed"] = subject.settings.seed + 1
    cases = []
    for row, queries in requests:
        settings = subject.settings.model_copy(update=for_nearest | {"max_queries": queries})
        case = replace(subject, settings=settings).case(row)
        case.categories = {}  # Each of their values has been tried.
        case.lifts = ()
        cases.append(case)
    run_stages(cases)

    looks: list[tuple[int, SecondLook | None]] = []
    for request, case in zip(requests, cases, strict=True):
        look = SecondLook(case.explanation.distance, case.facts.queries)
        looks.append((request.row, None if case.facts.status in FAULTS else look))
    return looks


def _lost(request: _Request, reason: str) -> tuple[int, SecondLook | None]:
    return request.row, None
