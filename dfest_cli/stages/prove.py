"""Under `exact`, has the solver find each row's nearest flip, and a bound below all flips."""

from collections.abc import Sequence
from dataclasses import replace

from dfest_cli.core.inside import Inside
from dfest_cli.stages.case import Case


def prove(cases: Sequence[Case]) -> None:
    for case in cases:
        if case.is_open and case.settings.exact and case.read_inside:
            with case.failing_alone():
                _prove(case, case.read_inside())


def _prove(case: Case, inside: Inside) -> None:
    # SciPy's solver is slow to import, and most runs do without it.
    from dfest_cli.search.exact.solve import solve

    # The solver's own questions are few, and come on top of the budget.
    oracle = case.oracle.lend("prove", outside_budget=True)
    known = case.explanation.offsets
    best = solve(inside, case.space, oracle.goal, oracle.flips, known, case.settings.exact_seconds)

    joined = case.explanation.joined_by(best.offsets, case.space.cost)
    case.explanation = replace(joined, lower_bound=best.lower_bound)
    case.facts.lower_bound = best.lower_bound
    case.facts.proved = best.stopped == "done"
