"""The one list of stages, which `dfest explain` and every benchmark's trial both run.

A stage takes a whole group of cases, so that their questions share calls to the model. It works
on those that need it, and passes over the rest.
"""

from collections.abc import Callable, Sequence

from dfest_cli.stages.advise import advise, measure_ranges
from dfest_cli.stages.case import Case
from dfest_cli.stages.harden import harden
from dfest_cli.stages.label import label
from dfest_cli.stages.obstacle import obstacle
from dfest_cli.stages.prove import prove, refute
from dfest_cli.stages.recall import recall
from dfest_cli.stages.search import search
from dfest_cli.stages.swap import swap
from dfest_cli.stages.synergy import synergy
from dfest_cli.stages.verify import verify
from dfest_cli.stages.witness import witness

Stage = Callable[[Sequence[Case]], None]
FINDING: tuple[Stage, ...] = (search, swap, recall, advise, harden, prove, verify)


def second_try(cases: Sequence[Case]) -> None:
    """A row whose scores misled the search is searched again, from labels alone."""
    run_stages([case for case in cases if case.retries_from_labels], FINDING)


STAGES: tuple[Stage, ...] = (
    label,
    *FINDING,
    second_try,
    refute,
    measure_ranges,
    witness,
    obstacle,
    synergy,
)


def run_stages(cases: Sequence[Case], stages: Sequence[Stage] = STAGES) -> None:
    for stage in stages:
        stage(cases)
    for case in cases:
        case.facts.queries = case.oracle.queries
