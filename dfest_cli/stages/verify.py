"""Has the model confirm each row's flips, and decides the row's status.

An analyst's flips are rounded first, and those that fail are left out. The flips of an explainer
on trial are taken as they are, and one that fails is its fault.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dfest_cli import statuses
from dfest_cli.core.arrays import Floats
from dfest_cli.core.calls import Dialogue
from dfest_cli.core.clusters import first_occurrences
from dfest_cli.core.flips import UNRANKED, FlipPool
from dfest_cli.errors import shortlist
from dfest_cli.search.advice.routes import distinct
from dfest_cli.stages.case import Case, side_by_side
from dfest_cli.stages.confirming import Candidate, confirm
from dfest_cli.stages.rounding import exact_points, rounded
from dfest_cli.stages.shares import queries_after_advice
from dfest_cli.stages.witness import SHORT_OF_FLIP

# Rounding may move a flip by these shares of its distance: the first, or if that loses the flip,
# the second.
ROUNDING = (3e-3, 1e-5)
# Those shares are this much smaller for a proved flip, which must stay at its bound, a durable one,
# which must stay clear of the boundary, and an interaction, which must stay on its cluster's ray.
FINER = 1e-3
LAST_BIT = 1e-9  # A point on the boundary may fall either way in a call of another size.

# The search leaves this many queries for the checks, counting at most so many changes in a flip.
MOST_CHANGES_ALLOWED_FOR = 40
QUERIES_AN_INTERACTION = 4  # Each also takes one query for every change.
QUERIES_FOR_THE_REST = 100  # The other flips, witnesses and synergy also take two for every change.
# Under a small budget it leaves only a few queries, and one in twelve of those that remain.
FEWEST_FOR_CHECKS = 8
QUERIES_A_CHECK = 12
FEWEST_FOR_SECOND_TRY = 24  # These find a flip among the rows of the data, and confirm it.


def verify(cases: Sequence[Case]) -> None:
    waiting = [case for case in cases if case.is_open]
    side_by_side(_verify_findings, [case for case in waiting if case.entrant is None])
    side_by_side(_verify_claims, [case for case in waiting if case.entrant])


def queries_for_checks(case: Case) -> float:
    """What the search must leave for this stage and the later ones. A small budget spares less."""
    changes = min(case.space.n_moving, MOST_CHANGES_ALLOWED_FOR)
    for_interactions = case.settings.top_k * (QUERIES_AN_INTERACTION + changes)
    for_the_rest = QUERIES_FOR_THE_REST + 2 * changes
    affordable = FEWEST_FOR_CHECKS + case.oracle.budget.left / QUERIES_A_CHECK
    return min(affordable, for_interactions + for_the_rest)


def _verify_claims(case: Case) -> Dialogue[None]:
    space, pool = case.space, case.explanation.pool
    as_claimed = space.decode(pool.offsets)
    a_bit_farther = space.decode(space.project(pool.offsets * (1 + LAST_BIT)))
    # An offset may miss 0 by a last digit, and some models treat 0 apart.
    with_zeros = np.where(np.abs(as_claimed) < np.spacing(4 * np.abs(space.row)), 0, as_claimed)
    versions = zip(as_claimed, a_bit_farther, with_zeros, strict=True)
    candidates = [Candidate(list(points)) for points in versions]
    yield from confirm(case.oracle, candidates)

    if n_false := sum(not candidate.holds for candidate in candidates):
        reason = f"{n_false} of the {len(pool)} flips that it claims do not flip"
        case.end(statuses.FAILED, reason)
        return
    points = np.reshape([each.point for each in candidates], (-1, len(space.row)))
    pool = FlipPool.of(space.encode(points), space.cost, ranks=pool.ranks, points=points)
    if case.settings.max_radius:
        pool = pool[case.problem.is_within_radius(pool.offsets)]
    case.explanation = replace(case.explanation, pool=pool)
    case.end(statuses.OK)


def _verify_findings(case: Case) -> Dialogue[None]:
    if case.facts.lower_bound == np.inf and not len(case.explanation.pool):
        case.end(statuses.NONE_EXISTS, "no point within the constraints flips it")
        return
    if not len(case.explanation.pool):
        case.end(statuses.NONE_FOUND, _why_none(case))
        return

    pool = yield from _confirmed(case)
    if len(pool):
        clusters = np.sign(pool.interactions().offsets).astype(np.int8)
        case.explanation = replace(case.explanation, clusters=clusters, pool=pool)
        case.facts.lacks_options = bool(case.settings.options) and not case.options
        has_simplest = len(pool.simplest(case.settings.max_changes)) > 0
        case.end(
            statuses.OK, "" if has_simplest else "none found within max_changes and the budget"
        )
    elif _deserves_second_try(case):
        case.retries_from_labels = True  # It gets no status yet, and so stays open.
    elif case.scores_are_in_doubt and not case.retries_from_labels:
        reason = "its scores led to flips that its labels deny. Add --labels-only, or more queries"
        case.end(statuses.UNSTABLE, reason)
    else:
        case.end(statuses.UNSTABLE, "its flips did not hold when asked again. Fix its seed")


def _confirmed(case: Case) -> Dialogue[FlipPool]:
    """The nearest flip, the simplest ones and the interactions, as far as they hold."""
    found, is_durable = case.explanation.pool, bool(case.settings.durable)
    is_proved = case.facts.proved or case.explanation.lower_bound > 0
    # Coarse rounding could spoil a durable flip, and undoing a change would leave one that is not.
    nearest = _candidates(case, found.nearest(), is_fine=is_durable or is_proved, minimal=False)
    simplest = _candidates(
        case, found.simplest(case.settings.max_changes), is_fine=is_durable, minimal=not is_durable
    )
    interactions = _candidates(case, found.interactions(), is_fine=True, minimal=not is_durable)

    # Synergy asks about the row, the flip and each change alone, with at most a third of the rest.
    left = case.oracle.budget.left - (0 if case.retries_from_labels else case.kept_for_second_try)
    if len(case.routes):
        left = max(left // 4, left - queries_after_advice(case))
    for_synergy = min(int(case.space.changes(found.offsets[0])) + 2, left // 3)
    oracle = case.oracle.lend("verify", max(0, left - for_synergy - len(SHORT_OF_FLIP)))
    if case.solved is None:
        yield from confirm(oracle, [*nearest, *simplest, *interactions])
        # Where rounding lost the nearest flip, it matters more than witnesses and synergy do.
        unsettled = [each for each in nearest if each.versions and not each.holds]
        rest = case.oracle.lend("verify the nearest", max(0, left - oracle.queries))
        yield from confirm(rest, unsettled)
    else:
        # A proof must not be lost for lack of queries, so these come on top, as the solver's do.
        yield from confirm(case.oracle.lend("verify the proof", outside_budget=True), nearest)
        yield from confirm(oracle, [*simplest, *interactions])

    if len(case.routes):
        case.options = yield from _confirmed_options(case)

    # The simplest come first, so that one of them is the nearest too where distances tie.
    pool = _pool_of(case, simplest, may_be_simplest=True)
    pool += _pool_of(case, nearest, may_be_simplest=False)
    pool += _ranked(_pool_of(case, interactions, may_be_simplest=False))
    return pool if len(pool) or not case.options else case.options


def _confirmed_options(case: Case) -> Dialogue[FlipPool]:
    """They are rounded and simplified only into usual points."""
    space, is_durable = case.usual_space, bool(case.settings.durable)
    is_simple = space.changes(case.routes) <= (case.settings.max_changes or np.inf)
    is_usual = space.permits(space.decode(case.routes))
    routes = FlipPool.of(case.routes[is_simple & is_usual], space.cost)
    routes = routes[distinct(space, routes.offsets, len(routes))]
    candidates = _candidates(case, routes, is_fine=is_durable, minimal=not is_durable)
    for candidate in candidates:
        candidate.versions = [each for each in candidate.versions if space.permits(each[None])[0]]
    oracle = case.oracle.lend("verify the options", space=space)
    yield from confirm(oracle, [each for each in candidates if each.versions])
    options = _pool_of(case, candidates, may_be_simplest=True)
    return options[distinct(space, options.offsets, case.settings.options or 0)]


def _candidates(case: Case, flips: FlipPool, is_fine: bool, minimal: bool) -> list[Candidate]:
    space = case.space
    n_changes = space.changes(flips.offsets).astype(float)
    typical_moves = flips.distances / space.cost.distance_of_sum(n_changes)
    if is_fine:
        typical_moves *= FINER
    offsets, solved = flips.offsets, case.solved
    versions = [rounded(space, offsets, typical_moves * share, solved) for share in ROUNDING]
    versions.append(exact_points(space, offsets, solved)[0])
    return [Candidate(list(points), minimal) for points in zip(*versions, strict=True)]


def _pool_of(case: Case, candidates: list[Candidate], may_be_simplest: bool) -> FlipPool:
    space = case.space
    holding = [candidate for candidate in candidates if candidate.holds]
    points: Floats = np.reshape([each.point for each in holding], (-1, len(space.row)))
    return FlipPool.of(
        space.encode(points),
        space.cost,
        points=points,
        labels=np.fromiter((each.label for each in holding), dtype=object),
        may_be_simplest=np.full(len(holding), may_be_simplest),
    )


def _ranked(interactions: FlipPool) -> FlipPool:
    """Two that have lost a needless change may now lie on one cluster. The nearer ranks it."""
    firsts = first_occurrences(np.sign(interactions.offsets).astype(np.int8))
    ranks = np.full(len(interactions), UNRANKED)
    ranks[firsts] = np.arange(len(firsts))
    return replace(interactions, ranks=ranks)


def _deserves_second_try(case: Case) -> bool:
    oracle = case.oracle
    if case.retries_from_labels:
        return False
    went_by_scores = oracle.has_scores and oracle.labels_follow_scores
    return bool(went_by_scores) and oracle.budget.left >= FEWEST_FOR_SECOND_TRY


def _why_none(case: Case) -> str:
    goal = case.oracle.goal
    if goal.target_is_unseen:
        seen = shortlist(sorted(map(str, case.oracle.labels_seen)))
        return f"the model never gave the class '{goal.target}'. It gave: {seen}"
    if length := case.settings.durable:
        return f"no flip that holds under nudges of {length:g} turned up; one may exist"
    radius = case.problem.max_radius
    if case.highest[0] > 0 and case.space.distance(case.highest[1]) > radius:
        return f"the flips that turned up are farther than {radius:g}. Raise max_radius"
    # Where scores stood in for the labels, a point that was tried may flip all the same.
    none_flipped = case.highest[0] <= 0 and not case.scores_are_in_doubt
    if case.explanation.stopped == "space" and none_flipped:
        return "every point within the constraints was tried"
    return f"no flip turned up within a distance of {radius:g}; one may exist"
