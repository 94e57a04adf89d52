"""Under `options`, looks for distinct ways to flip each row, and later measures their ranges."""

from collections.abc import Sequence

import numpy as np

from dfest_cli.core.calls import Dialogue
from dfest_cli.core.steps import relay, together
from dfest_cli.search.advice.lines import Base, Lines, read_lines
from dfest_cli.search.advice.ranges import Range, range_of
from dfest_cli.search.advice.search import OptionSearch
from dfest_cli.stages.case import Case, side_by_side
from dfest_cli.stages.search import readable_inside
from dfest_cli.stages.shares import queries_after_advice, queries_for_options
from dfest_cli.stages.witness import SHORT_OF_FLIP

MOST_OF_THE_REST = 0.6  # However little the search has left, the checks must get some.


def advise(cases: Sequence[Case]) -> None:
    waiting = [case for case in cases if case.is_open and case.settings.options]
    rows = [Base(each.oracle.goal, each.space, np.zeros(len(each.space.free))) for each in waiting]
    lines = dict(zip(waiting, _lines(waiting, rows), strict=True))
    side_by_side(lambda case: _advise(case, lines[case]), waiting)


def _advise(case: Case, lines: Lines) -> Dialogue[None]:
    settings = case.settings
    queries = queries_for_options(case) - queries_after_advice(case)
    if settings.durable:
        queries /= 2
    queries = min(queries, MOST_OF_THE_REST * case.oracle.budget.left)
    oracle = case.oracle.lend("advise", queries, labels_only=case.retries_from_labels)
    search = OptionSearch(
        case.problem,
        case.usual_space,
        case.held_to_usual(is_strict=True),
        case.explanation.offsets,
        lines,
        settings.options or 0,
        settings.seed,
    )
    case.routes = yield from relay(search.steps(int(oracle.remaining)), oracle.ask_margins)
    case.explanation = case.explanation.joined_by(case.routes, case.space.cost)


def measure_ranges(cases: Sequence[Case]) -> None:
    waiting = [case for case in cases if case.options]
    bases = [
        Base(case.oracle.goal, case.space, offset)
        for case in waiting
        for offset in (case.options.offsets if case.options else ())
    ]
    read = iter(_lines(waiting, bases))
    lines = {case: [next(read) for _ in range(len(case.options or ()))] for case in waiting}
    side_by_side(lambda case: _measure(case, lines[case]), waiting)


def _measure(case: Case, lines: list[Lines]) -> Dialogue[None]:
    space, options = case.space, case.options
    if options is None:
        return
    numbers = np.argwhere(options.offsets[:, : space.n_numbers]).tolist()
    queries = min(queries_after_advice(case), case.oracle.budget.left - len(SHORT_OF_FLIP))
    oracle = case.oracle.lend("ranges", max(0, queries))
    each = oracle.budget.left / max(1, len(numbers))
    searches = [
        range_of(space, options.points[option], at, lines[option].get(at), each)
        for option, at in numbers
    ]
    ranges = yield from oracle.ask_in_turn(together(*searches))

    case.ranges = [{} for _ in lines]
    for (option, at), found in zip(numbers, ranges, strict=True):
        if found is None:
            continue
        column = int(space.free[at])
        if case.settings.durable:
            found = _from_the_flip_on(found, options.points[option, column], space.row[column])
        case.ranges[option][column] = found


def _from_the_flip_on(found: Range, value: float, own: float) -> Range:
    """Nearer to the row than a durable flip, it would hold but not last."""
    return found._replace(low=value) if value > own else found._replace(high=value)


def _lines(cases: Sequence[Case], bases: Sequence[Base]) -> list[Lines]:
    read = [case for case in cases if case.facts.read_model]
    return read_lines(readable_inside(read[0]) if read else None, bases)
