"""Makes offsets keep a space's rules.

One that breaks an equation or a bound is mended, by solving that for one of its numbers. So a
search moves along `a + b == 100`, and up to `a <= 5 * b`. Where that fails, the changes that
break the rule are undone.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, cast

import numpy as np

from dfest_cli.core.arrays import Floats, Indices, Mask, batches
from dfest_cli.core.moves import Rule

if TYPE_CHECKING:
    from dfest_cli.core.space import Space

# The first round may only come near, as when a whole number takes up a ratio's change.
MENDING_ROUNDS = 3
MOST_SOLVED_FOR = 6  # Of a rule's numbers only so many are tried, the most changed first.
SECANT_STEPS = 10
FIRST_STEP, CONVERGED, HAIR = 1e-2, 1e-15, 1e-9  # These are shares of a number's span.
NEAR_ENOUGH = 0.01  # A band with room on both sides of 0 is met to this share of that room.
KEPT_SHARE = 0.5  # A mend that leaves less of the wanted move is the last resort.
SHARES_OF_THE_WAY = (0.8, 0.6, 0.4, 0.2)
SIDES = np.array([0, -1, 1])  # A root is tried as it is, and a least move to either side.


def keep_rules(space: "Space", offsets: Floats) -> None:
    """It changes the (n, d) offsets in place. They keep all other constraints already."""
    points = _points(space, offsets)
    waiting = np.arange(len(offsets))
    for turn in range(MENDING_ROUNDS):
        waiting = _mend_each_rule(space, offsets, points, waiting, is_first=turn == 0)
    if sum(rule.gap is not None for rule in space.rules) > 1:
        _draw_back(space, offsets, points)
    _undo_what_breaks(space, offsets, points)


def those_that_mend(space: "Space", wanted: Floats) -> Floats:
    """As `Space.project`, for a search that has plenty to try: those that resist are left out."""
    offsets = space.within_moves(wanted)
    points = _points(space, offsets)
    _mend_each_rule(space, offsets, points, np.arange(len(offsets)), is_first=False)
    return offsets[space.permits(points)]


def _mend_each_rule(
    space: "Space", offsets: Floats, points: Floats, waiting: Indices, is_first: bool
) -> Indices:
    """One round over the waiting offsets and their points. It gives those that it has changed."""
    was_mended = np.zeros(len(offsets), dtype=bool)
    for rule in space.rules:
        if rule.gap is None or not len(waiting):
            continue
        broken = waiting[rule.is_broken(space.row, points[waiting])]
        for part in batches(len(broken), len(SIDES) * MOST_SOLVED_FOR * offsets.shape[1]):
            lines = broken[part]
            mended = _mended(space, rule, offsets[lines], points[lines], is_first)
            was_mended[lines] |= (mended != offsets[lines]).any(axis=1)
            offsets[lines], points[lines] = mended, _points(space, mended)
    return np.flatnonzero(was_mended)


def _points(space: "Space", offsets: Floats) -> Floats:
    return space.completed(space.decode(offsets))


def _mended(space: "Space", rule: Rule, offsets: Floats, points: Floats, is_first: bool) -> Floats:
    """For each offset, the best of those that solve the rule for one number."""
    of_rule = np.flatnonzero(np.isin(space.free[: space.n_numbers], rule.columns))
    if not len(of_rule):
        return offsets
    by_size = np.argsort(-np.abs(offsets[:, of_rule]), axis=1, kind="stable")
    coordinates = of_rule[by_size[:, :MOST_SOLVED_FOR]]
    roots = _roots(space, rule, points, coordinates)

    least = np.maximum(space.least_moves, HAIR * space.spans)[coordinates, None]
    moves = roots[..., None] + SIDES * least
    # A projection goes toward the row, and half a step more makes that the nearest value.
    moves += np.sign(moves) * least / 2 * space.discrete[coordinates, None]
    places = np.repeat(coordinates, len(SIDES), axis=1)[..., None]
    tried = np.repeat(offsets[:, None], places.shape[1], axis=1)
    np.put_along_axis(tried, places, moves.reshape(places.shape), axis=2)
    tried = space.within_moves(tried)

    breaks_it, n_broken = _breaches(space, rule, tried)
    wanted = offsets[:, None, of_rule]
    gives_up = (tried[..., of_rule] * wanted).sum(axis=2) < KEPT_SHARE * (wanted**2).sum(axis=2)
    shifts = space.distance(tried - offsets[:, None])
    leading = (breaks_it, gives_up) if is_first else (gives_up, breaks_it)
    # The last key counts most.
    best = np.lexsort((shifts, space.changes(tried), n_broken, *leading), axis=1)[:, 0]
    return np.asarray(tried[np.arange(len(offsets)), best])


def _roots(space: "Space", rule: Rule, points: Floats, coordinates: Indices) -> Floats:
    """The (n, k) moves at which each of these coordinates alone closes the gap, by secants."""
    gap = cast(Callable[[Floats], Floats], rule.gap)
    which = coordinates.ravel()
    tried = np.repeat(points, coordinates.shape[1], axis=0)
    place = np.arange(len(tried)), space.free[which]
    origin, scale = space.origin[which], space.scale[which]
    spans = space.spans[which] * scale
    lowest, highest = origin + space.lower[which] * scale, origin + space.upper[which] * scale

    before, gaps = tried[place], gap(tried)
    aims = np.clip(gaps, *rule.band)
    errors = gaps - aims
    near_enough = NEAR_ENOUGH * min(map(abs, rule.band))
    values = before + FIRST_STEP * spans * np.where(highest - before > before - lowest, 1, -1)
    with np.errstate(all="ignore"):
        for _ in range(SECANT_STEPS):
            tried[place] = values
            new_errors = gap(space.completed(tried)) - aims
            if not (np.abs(new_errors) > near_enough).any():
                break
            steps = new_errors * (values - before) / (errors - new_errors)
            before, errors = values, new_errors
            values = np.clip(np.where(np.isfinite(steps), values + steps, values), lowest, highest)
            if (np.abs(values - before) <= CONVERGED * (spans + np.abs(values))).all():
                break
    return np.asarray((values - origin) / scale).reshape(coordinates.shape)


def _breaches(space: "Space", rule: Rule, tried: Floats) -> tuple[Mask, Indices]:
    """Whether each of (n, k, d) offsets breaks the rule, and how many that share its columns."""
    points = _points(space, tried.reshape(-1, tried.shape[2]))
    columns = set(rule.columns)
    counts = np.zeros(len(points), dtype=np.intp)
    for other in space.rules:
        if other is not rule and not other.blames and not columns.isdisjoint(other.columns):
            counts += other.is_broken(space.row, points)
    shape = tried.shape[:2]
    return rule.is_broken(space.row, points).reshape(shape), counts.reshape(shape)


def _draw_back(space: "Space", offsets: Floats, points: Floats) -> None:
    """Where mending one rule breaks another, part of the way from the row may keep them all."""
    waiting = np.flatnonzero(~space.permits(points))
    for share in SHARES_OF_THE_WAY:
        if not len(waiting):
            return
        shorter = space.within_moves(offsets[waiting] * share)
        own_points = _points(space, shorter)
        holds = space.permits(own_points) & shorter.any(axis=1)
        offsets[waiting[holds]], points[waiting[holds]] = shorter[holds], own_points[holds]
        waiting = waiting[~holds]


def _undo_what_breaks(space: "Space", offsets: Floats, points: Floats) -> None:
    """Undoing one rule's features may break another, so those offsets are checked again."""
    unchecked = np.arange(len(offsets))
    while True:
        is_undone = np.zeros(points.shape, dtype=bool)
        for rule in space.rules:
            broken = np.flatnonzero(rule.is_broken(space.row, points))
            if len(broken) and rule.blames:
                is_undone[broken] |= rule.blames(points[broken])
            elif len(broken):
                is_undone[broken[:, None], rule.columns] = True
        is_at_fault = is_undone.any(axis=1)
        unchecked, is_undone = unchecked[is_at_fault], is_undone[is_at_fault][:, space.free]
        # An offset that changes nothing breaks no rule, and so this loop always ends.
        is_undone[~(is_undone & (offsets[unchecked] != 0)).any(axis=1)] = True
        is_left = offsets[unchecked].any(axis=1)
        offsets[unchecked] = np.where(is_undone, 0, offsets[unchecked])
        unchecked = unchecked[is_left]
        if not len(unchecked):
            return
        points = _points(space, offsets[unchecked])
