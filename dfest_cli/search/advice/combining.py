"""Options of several changes: sets of the most promising moves, which are then drawn in."""

from collections.abc import Iterator
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from dfest_cli.core import Space
from dfest_cli.core.arrays import Floats, Mask
from dfest_cli.core.keeping import those_that_mend
from dfest_cli.core.steps import Asking
from dfest_cli.search import sweeps
from dfest_cli.search.advice.routes import SPARE_ROUTES, Features, Routes, features_of
from dfest_cli.search.advice.singles import Swept

RUNGS = 8
MOST_LEVERS, LARGEST_SET = 14, 5
QUERIES_A_SIZE = 180
MENDED_SWEEP = 16
# In each round, a flip is tried nearer by about this share.
SAVINGS = (0.6, 0.45, 0.3, 0.2, 0.12, 0.06, 0.03, 0.01)
N_STRAIGHT, N_ASIDE, MOST_PULLED = 4, 8, 6


class Lever(NamedTuple):
    """One feature in one direction, with any others that the rules make it take along.

    Attributes:
        ladder: (rungs, d) offsets, from the nearest to the one that gains the most.
        gains: (rungs,), what each adds to the row's margin.
    """

    ladder: Floats
    gains: Floats
    features: Features


def levers_of(space: Space, swept: Swept, known: Floats, routes: Routes) -> Asking[list[Lever]]:
    """The most promising first. Where scores do not tell, the `known` flips' directions do."""
    seen = swept.where(np.isfinite(swept.margins))
    coordinates, moves = sweeps.single_moves(space, MENDED_SWEEP)
    is_tied = _are_tied(space)[coordinates]
    coordinates, moves = coordinates[is_tied], moves[is_tied]
    mended = space.project(sweeps.alone(space, coordinates, moves))
    is_new = space.changes(mended) > 1
    own, *margins = yield np.vstack([np.zeros(len(space.free)), mended[is_new]])

    offsets = np.vstack([sweeps.alone(space, seen.coordinates, seen.moves), mended[is_new]])
    gains = np.append(seen.margins, margins) - own
    leading = np.append(seen.coordinates, coordinates[is_new])
    rises = np.append(seen.moves, moves[is_new]) > 0
    is_free = ~offsets[:, np.isin(space.free, routes.lone_features)].any(axis=1)
    ways = np.where(is_free & np.isfinite(gains), 2 * leading + rises, -1)

    ranked = []
    for way in np.unique(ways[ways >= 0]).tolist():
        lever = _lever(space, offsets[ways == way], gains[ways == way])
        likeness = np.sign(known[:, way // 2]).sum() * (1 if way % 2 else -1)
        if lever.gains[-1] >= 0:
            ranked.append((-lever.gains[-1], -likeness, way, lever))
    return [lever for *_, lever in sorted(ranked)[:MOST_LEVERS]]


def _are_tied(space: Space) -> Mask:
    """Whether each coordinate is a number that a rule can be solved for."""
    columns = [column for rule in space.rules if rule.gap for column in rule.columns]
    return np.isin(space.free, columns) & (np.arange(len(space.free)) < space.n_numbers)


def _lever(space: Space, offsets: Floats, gains: Floats) -> Lever:
    order = np.argsort(space.distance(offsets), kind="stable")
    offsets, gains = offsets[order], gains[order]
    # With no gain anywhere the farthest is the best guess, and else the first that gains most.
    top = int(gains.argmax()) if gains.max() > 0 else len(gains) - 1 - int(gains[::-1].argmax())
    rungs = np.linspace(0, top, RUNGS).round().astype(int)
    return Lever(offsets[rungs], gains[rungs], features_of(space, offsets[top]))


def try_sets(
    space: Space, levers: list[Lever], routes: Routes, count: int, queries: float
) -> Asking[None]:
    """From two levers up, until there are `count` routes that no larger set could come before."""
    (own,) = yield np.zeros((1, len(space.free)))
    for size in range(2, LARGEST_SET + 1):
        if (space.changes(routes.best(count)) < size).sum() >= count:
            return
        sets = sorted(_sets(levers, size), key=lambda each: -sum(a.gains[-1] for a in each))
        tried: list[Floats] = []
        for chosen in sets:
            if len(tried) >= min(QUERIES_A_SIZE, queries / LARGEST_SET):
                break
            if not routes.covers(frozenset().union(*(each.features for each in chosen))):
                tried += _offsets_of(space, chosen, -own)
        if tried:
            yield those_that_mend(space, np.array(tried))
    # A row that needs more changes than any set has may still flip on all of them.
    if levers:
        yield space.project(np.cumsum([each.ladder[-1] for each in levers], axis=0))


def _sets(levers: list[Lever], size: int) -> Iterator[tuple[Lever, ...]]:
    for chosen in combinations(levers, size):
        features = [each.features for each in chosen]
        if len(frozenset().union(*features)) == sum(map(len, features)):
            yield chosen


def _offsets_of(space: Space, chosen: tuple[Lever, ...], need: float) -> list[Floats]:
    """The set at its best moves, and the cheapest pair of moves whose gains add up to a flip."""
    best = np.sum([each.ladder[-1] for each in chosen], axis=0)
    if len(chosen) > 2:
        return [best]
    first, second = chosen
    costs = np.add.outer(*(space.cost.terms(each.ladder).sum(axis=1) for each in chosen))
    costs[np.add.outer(first.gains, second.gains) <= need] = np.inf
    if costs.min() == np.inf:
        return [best]
    one, other = divmod(int(costs.argmin()), RUNGS)
    return [best, first.ladder[one] + second.ladder[other]]


def exchange_partners(space: Space, routes: Routes, count: int) -> Asking[None]:
    """Where a rule makes one number go along with another, a third may do in its place."""
    is_free = _are_tied(space) & ~np.isin(space.free, routes.lone_features)
    tried = []
    for flip in routes.best(count):
        old, new = np.flatnonzero(is_free & (flip != 0)), np.flatnonzero(is_free & (flip == 0))
        for gone, taken in product(old.tolist(), new.tolist()):
            tried.append(flip.copy())
            tried[-1][[gone, taken]] = 0, flip[gone]
    if tried:
        yield those_that_mend(space, np.array(tried[:QUERIES_A_SIZE]))


def draw_in(
    space: Space, routes: Routes, count: int, queries: float, rng: np.random.Generator
) -> Asking[None]:
    """Brings the best routes of several changes nearer, and drops the changes that they spare."""
    for saving in SAVINGS:
        flips = routes.best(count + SPARE_ROUTES)
        sizes = space.changes(flips)
        flips = flips[(sizes > 1) & (sizes <= sizes[:count].max(initial=0))]
        if not len(flips):
            return
        most = max(2, int(queries / len(SAVINGS) / len(flips)))
        tried = [rng.permutation(_nearer(space, flip, saving, rng))[:most] for flip in flips]
        yield those_that_mend(space, np.concatenate(tried))


def _nearer(space: Space, flip: Floats, saving: float, rng: np.random.Generator) -> Floats:
    """Straight in, with its moves in other proportions, and with some moves cut or left out."""
    changed = np.flatnonzero(flip)
    is_axis = changed < len(space.axes)
    moves, n = flip[changed], len(changed)

    straight = np.ones((N_STRAIGHT, n))
    aside = np.exp((saving + 0.15) * rng.standard_normal((N_ASIDE, n)))
    shares = np.vstack([straight, aside])
    savings = saving * np.append(np.linspace(0.3, 1.5, N_STRAIGHT), rng.random(N_ASIDE))
    lengths = space.distance(shares * moves * is_axis) + 1e-300
    shares *= ((1 - savings) * space.distance(moves * is_axis) / lengths)[:, None]

    pulled = np.eye(n)[rng.permutation(n)[:MOST_PULLED]]
    cut = np.vstack([1 - pulled * saving, 1 - pulled * saving / 3])
    kept = 1 - pulled
    if n > MOST_PULLED:
        kept = np.vstack([kept, rng.random((N_ASIDE, n)) < np.linspace(0.3, 0.9, N_ASIDE)[:, None]])
    factors = np.vstack([np.where(is_axis, np.vstack([shares, cut]), 1), kept])
    offsets = np.zeros((len(factors), len(flip)))
    offsets[:, changed] = factors * moves
    return offsets
