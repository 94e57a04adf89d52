"""Looks for each row's flips: with dfest's own search, or with an explainer that is on trial."""

from collections.abc import Sequence
from dataclasses import replace
from time import perf_counter

import numpy as np

from dfest_cli.core.arrays import Floats
from dfest_cli.core.calls import Dialogue
from dfest_cli.core.steps import relay
from dfest_cli.search.row.search import RowSearch
from dfest_cli.stages.answers import accepted
from dfest_cli.stages.case import Case, Entrant, side_by_side
from dfest_cli.stages.trace import Call, Trace
from dfest_cli.stages.verify import queries_for_checks

LENT_AS = "search"  # The oracle that is lent under this name counts the search's queries alone.
SECOND_TRY_SHARE = 0.1  # This share of the queries is kept back where scores may yet mislead.


def search(cases: Sequence[Case]) -> None:
    waiting = [case for case in cases if case.is_open]
    side_by_side(_own_search, [case for case in waiting if case.entrant is None])
    for case in waiting:
        if case.entrant:
            with case.failing_alone():
                _entrants_search(case, case.entrant)


def _own_search(case: Case) -> Dialogue[None]:
    settings = case.settings
    most = _queries_for_search(case)
    oracle = case.oracle.lend(LENT_AS, most, labels_only=case.retries_from_labels)
    problem = replace(case.problem, oracle=oracle)
    if settings.durable:
        problem = replace(problem, top_k=0)
    row_search = RowSearch(problem, np.random.default_rng(settings.seed), settings.max_changes)
    calls = []

    def ask(offsets: Floats) -> Dialogue[Floats]:
        margins = yield from oracle.ask_margins(offsets)
        calls.append(Call.of(offsets, margins))
        if case.watch:
            case.watch(offsets, margins)
        return margins

    case.explanation = yield from relay(row_search.steps(), ask)
    if not case.retries_from_labels:
        case.facts.saw_scores = oracle.has_scores
        case.facts.trace = Trace(calls, case.explanation.distance)


def _queries_for_search(case: Case) -> int | None:
    """What is left once the later stages have theirs; None if there is no budget."""
    left = case.oracle.budget.left
    if left == np.inf:
        return None
    queries = left - queries_for_checks(case)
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
