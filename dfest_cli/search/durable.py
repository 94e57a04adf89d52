"""Flips that last: each is pushed away from the nudges that undo it, until few do.

These searches yield points, since a nudge may leave the row's space, and are sent which flip.
"""

import numpy as np

from dfest_cli.core import Problem, Space
from dfest_cli.core.arrays import Floats, Mask, lengths
from dfest_cli.core.nudges import Nudger
from dfest_cli.core.steps import Steps
from dfest_cli.search import sweeps

NUDGES = 300
MOST_LOST = 0.027  # of those; a flip that holds on only 95% of all passes that one time in 30
AIM = 0.02  # the share of them still lost at which fresh ones are drawn
MOST_PUSHES = 20
FIRST_PUSH = 0.22  # in deviations of a nudge along one feature
GROWTH, OVERSHOT = 1.15, 0.4  # of the push, as it keeps its way or turns back
PROGRESS, SLIVER = 0.8, 0.15  # pushes that leave this much of such a loss are in vain
SHARES_OF_ROW = (0.5, 1.0)
SIGNIFICANT = 3.5  # standard errors, for a feature that the flip does not change to join it

FARTHER = np.append(0, 0.25 * 1.25 ** np.arange(32))  # A flip is lengthened by so many nudges.
SWEEP, MOST_SWEPT = 24, 600  # Each number alone is tried at so many values, and all at so many.
# Candidates must survive all of the first few nudges, and then nearly all of some more.
FIRST_NUDGES, SECOND_NUDGES, SECOND_LOST = 10, 60, 1
MOST_FINALISTS = 12


def lasting(problem: Problem, best: Floats, nudger: Nudger, kept: list[Floats]) -> Steps[None]:
    """Adds the best flips, hardened, to `kept`, which thus outlives the budget."""
    space = problem.space
    for flip in {each.tobytes(): each for each in best}.values():
        pushed = yield from _pushed(nudger, flip)
        kept.extend(pushed)
        n_changes = Space.changes(flip)
        if (Space.changes(pushed) <= n_changes).any():
            continue
        as_simple = yield from lengthened(nudger, flip)
        if n_changes == 1 and not len(as_simple):
            as_simple = yield from _nearest_lasting(nudger, _single_changes(space))
        kept.extend(as_simple)
    if not kept:
        kept.extend((yield from _from_real_rows(problem, nudger)))


def lengthened(nudger: Nudger, flip: Floats) -> Steps[Floats]:
    """The same changes, made large enough to last. It is one line, or none if they never do."""
    space = nudger.space
    way = np.where(np.arange(len(flip)) < space.n_numbers, flip, 0)
    way *= nudger.length / (space.distance(way) + 1e-300)
    longer = space.project(flip + FARTHER[:, None] * way)
    return _nearest_lasting(nudger, longer[((longer != 0) == (flip != 0)).all(axis=1)])


def _single_changes(space: Space) -> Floats:
    count = int(np.clip(MOST_SWEPT / max(1, len(space.axes)), 2, SWEEP))
    coordinates, moves = sweeps.single_moves(space, count)
    offsets = sweeps.alone(space, coordinates[:MOST_SWEPT], moves[:MOST_SWEPT])
    return offsets[space.permits(space.decode(offsets))]


def _nearest_lasting(nudger: Nudger, offsets: Floats) -> Steps[Floats]:
    """The nearest of these that lasts, as one line; or none."""
    space = nudger.space
    distinct: Floats = np.unique(offsets, axis=0)
    offsets = distinct[np.argsort(space.distance(distinct), kind="stable")]
    offsets = offsets[(yield space.decode(offsets))]
    if not nudger.free.n_numbers:
        return offsets[:1]
    offsets = offsets[(yield from _n_lost(nudger, offsets, FIRST_NUDGES)) == 0]
    # The nearest come first, and then ever farther ones, as neighbours fail alike.
    places = np.unique(np.geomspace(1, max(1, len(offsets)), MOST_FINALISTS).round().astype(int))
    for flip in offsets[places[: len(offsets)] - 1, None]:
        if (yield from _n_lost(nudger, flip, SECOND_NUDGES))[0] > SECOND_LOST:
            continue
        if (yield from _n_lost(nudger, flip, NUDGES))[0] <= MOST_LOST * NUDGES:
            return np.asarray(flip)
    return np.asarray(offsets[:0])


def _n_lost(nudger: Nudger, flips: Floats, count: int) -> Steps[Floats]:
    flipped: Mask = yield nudger.points(flips, nudger.nudges(count))
    return np.asarray(count - flipped.reshape(len(flips), count).sum(axis=1))


def _from_real_rows(problem: Problem, nudger: Nudger) -> Steps[Floats]:
    """For flips that lie in slivers. Real rows with the other label mostly lie in open ground."""
    space = problem.space
    rows = space.project(problem.background)
    rows = rows[(yield space.decode(rows))]
    ranks = 4 ** np.arange(8) - 1  # neighbours would share a sliver
    for row in rows[np.argsort(space.distance(rows))[ranks[ranks < len(rows)]]]:
        for share in SHARES_OF_ROW:
            flip = space.project(row[None] * share)
            if (yield space.decode(flip))[0] and len(flip := (yield from _pushed(nudger, flip[0]))):
                return flip
    return rows[:0]


def _pushed(nudger: Nudger, flip: Floats) -> Steps[Floats]:
    """As one line, or none if it cannot be made to last. Other numbers may join its changes."""
    space, n = nudger.space, nudger.space.n_numbers
    if not nudger.free.n_numbers:
        return flip[None]
    deviation = nudger.length / space.cost.of_equal_moves(nudger.free.n_numbers)
    wanted, push = flip.copy(), FIRST_PUSH * deviation
    before: Floats = np.zeros(n)
    nudges = nudger.nudges(0)
    least_lost = np.inf
    for _ in range(MOST_PUSHES):
        if is_fresh := len(nudges) <= AIM * NUDGES:
            nudges = nudger.nudges(NUDGES)
        flips = space.project(wanted[None])
        flipped = yield np.vstack([space.decode(flips), nudger.points(flips, nudges)])
        nudges = nudges[~flipped[1:]]
        if is_fresh and flipped[0] and len(nudges) <= MOST_LOST * NUDGES:
            return flips.copy()
        if is_fresh:
            if len(nudges) > max(PROGRESS * least_lost, SLIVER * NUDGES):
                break
            least_lost = len(nudges)
        if len(nudges) > AIM * NUDGES:
            away = nudger.as_moves(-nudges.mean(axis=0))
            joins = np.abs(away) > SIGNIFICANT * deviation / len(nudges) ** 0.5
            away *= (wanted[:n] != 0) | joins
            push *= OVERSHOT if away @ before < 0 else GROWTH
            wanted[:n] += away * push / (lengths(away) + 1e-300)
            before = away
    return np.empty((0, len(flip)))
