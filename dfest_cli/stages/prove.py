"""Under `exact`, has the solver find each row's nearest flip, and a bound below all flips."""

from collections.abc import Sequence
from dataclasses import replace

from dfest_cli import statuses
from dfest_cli.core.arrays import Floats, Output
from dfest_cli.core.calls import answer_alone
from dfest_cli.core.inside import Inside
from dfest_cli.stages.case import Case

FARTHEST_PROVED = 1.002  # Of the bound. It allows for the solver's gap, and for rounding the flip.
NEGLIGIBLE = 1e-12  # A flip may be a last digit away, which no share of its distance can measure.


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

    def decide(points: Floats) -> Output:
        return answer_alone(oracle.ask_decisions(points))

    space, known = case.space, case.explanation.offsets
    proof = solve(inside, space, oracle.goal, decide, known, case.settings.exact_seconds)

    joined = case.explanation.joined_by(space.encode(proof.points), space.cost)
    case.explanation = replace(joined, lower_bound=proof.lower_bound)
    case.solved = proof.points
    case.facts.lower_bound = proof.lower_bound
    case.facts.proved = proof.is_proved


def refute(cases: Sequence[Case]) -> None:
    """A proof stands only beside the flips that the model has confirmed in the end."""
    for case in cases:
        facts = case.facts
        if facts.lower_bound is None or facts.status == statuses.NONE_EXISTS:
            continue
        distance = case.explanation.distance if facts.status == statuses.OK else None
        if distance is not None and distance < facts.lower_bound:
            facts.lower_bound = 0.0
            facts.proved = False
        elif distance is None or distance > FARTHEST_PROVED * facts.lower_bound + NEGLIGIBLE:
            facts.proved = False
