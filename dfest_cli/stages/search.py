"""Looks for each row's flips: with dfest's own search, or with an explainer that is on trial."""

from collections.abc import Sequence
from dataclasses import replace
from time import perf_counter

import numpy as np

from dfest_cli.core.arrays import Floats
from dfest_cli.core.calls import ModelFailed
from dfest_cli.core.inside import Inside, Unreadable
from dfest_cli.search.guides.reading import can_guide
from dfest_cli.stages.answers import accepted
from dfest_cli.stages.case import Case, Entrant
from dfest_cli.stages.shares import queries_for_options, queries_for_the_obstacle
from dfest_cli.stages.teams import Seeker, seek
from dfest_cli.stages.trace import Call, Trace
from dfest_cli.stages.verify import queries_for_checks
from dfest_cli.statuses import FAILED

LENT_AS = "search"  # The oracle that is lent under this name counts the search's queries alone.
SECOND_TRY_SHARE = 0.1  # This share of the queries is kept back where scores may yet mislead.


def search(cases: Sequence[Case]) -> None:
    waiting = [case for case in cases if case.is_open]
    _own_search([case for case in waiting if case.entrant is None])
    for case in waiting:
        if case.entrant:
            with case.failing_alone():
                _entrants_search(case, case.entrant)


def _own_search(cases: Sequence[Case]) -> None:
    """The cases are of one subject, whose settings may differ only in the budget."""
    if not cases:
        return
    guided = [case for case in cases if case.oracle.has_scores and not case.retries_from_labels]
    inside = readable_inside(guided[0]) if guided else None
    calls: list[list[Call]] = [[] for _ in cases]
    seekers = [_seeker(case, inside, own) for case, own in zip(cases, calls, strict=True)]
    seek(seekers, cases[0].settings.seed, cases[0].settings.max_changes)
    for case, seeker, own in zip(cases, seekers, calls, strict=True):
        if seeker.failure:
            case.end(FAILED, str(seeker.failure))
            continue
        case.explanation = seeker.explanation
        if not case.retries_from_labels:
            case.facts.saw_scores = seeker.problem.oracle.has_scores
            case.facts.read_model = seeker.inside is not None
            case.facts.trace = Trace(own, case.explanation.distance)


def readable_inside(case: Case) -> Inside | None:
    """The model's trees or weights, if they may and can guide the search."""
    if not (case.may_read and case.read_inside and case.oracle.has_scores):
        return None
    try:
        inside = case.read_inside()
    except (Unreadable, ModelFailed):
        return None
    return inside if can_guide(inside) else None


def _seeker(case: Case, inside: Inside | None, calls: list[Call]) -> Seeker:
    most = _queries_for_search(case)
    oracle = case.oracle.lend(LENT_AS, most, labels_only=case.retries_from_labels)
    problem = replace(case.problem, oracle=oracle)
    if case.settings.durable:
        problem = replace(problem, top_k=0)

    def watch(offsets: Floats, margins: Floats) -> None:
        calls.append(Call.of(offsets, margins))
        if len(margins) and margins.max() > case.highest[0]:
            case.highest = float(margins.max()), offsets[margins.argmax()].copy()
        if case.watch:
            case.watch(offsets, margins)

    return Seeker(problem, inside if oracle.has_scores else None, case.chart, watch)


def _queries_for_search(case: Case) -> int | None:
    """What is left once the later stages have theirs; None if there is no budget."""
    left = case.oracle.budget.left
    if left == np.inf:
        return None
    for_later = queries_for_checks(case) + queries_for_the_obstacle(case)
    queries = max(left / 4, left - for_later - queries_for_options(case))
    if case.scores_are_in_doubt and not case.retries_from_labels:
        case.kept_for_second_try = int(queries * SECOND_TRY_SHARE)
        queries *= 1 - SECOND_TRY_SHARE
    if case.settings.durable:
        queries /= 2  # The other half goes to hardening.
    return int(queries)


def _entrants_search(case: Case, entrant: Entrant) -> None:
    oracle = case.oracle.lend(LENT_AS, entrant.max_queries, outside_budget=True)
    problem = replace(case.problem, oracle=oracle)
    start = perf_counter()
    answer = entrant.explain(problem, entrant.rng)
    entrant.seconds = perf_counter() - start
    oracle.enter_phase(None)
    case.explanation = accepted(answer, case.problem)
