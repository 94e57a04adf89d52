"""Slopes, profiles and labels: the three methods of docs/method.md, one for each kind of score.

Each starts from `seeds`, which are (n, d) flips with the nearest first.
"""

import numpy as np

from dfest_cli.core import Space
from dfest_cli.core.arrays import Floats, lengths
from dfest_cli.core.budget import Budget
from dfest_cli.core.steps import Asking, together
from dfest_cli.search.asking import limited
from dfest_cli.search.nearest import corners, slopes, starts, turning
from dfest_cli.search.nearest.frontier import Frontier
from dfest_cli.search.nearest.profiles import Climber, Jumps
from dfest_cli.search.nearest.tightening import shrink
from dfest_cli.search.nearest.tuning import (
    FEW_CHANGES,
    INSIDE,
    LANE_QUERIES,
    LEAST_PROFILE,
    MOST_LANES,
    PLANE_QUERIES,
    PLANE_SHARE,
    ROUGHNESS,
)
from dfest_cli.search.plane import Plane
from dfest_cli.search.row.parts import Parts

PARALLEL = 1 - 1e-6  # Slopes whose cosine is above this belong to one plane.
SPARSE_REACH = 4  # A flip of few changes is sought this many times as far as a plane would put it.
WHOLE_PROFILE = 10  # So many queries a feature pay for a whole profile from the row itself.
RESTART_CHANCE = 0.3  # So often, a climb for a simple flip starts afresh and not from the best.
THINNING_SHARE = 1 / 8
LABEL_SWAPS_SHARE = 1 / 20
BISECTION_QUERIES = 6  # These are kept from the plane, to draw its flip in.


def by_slopes(parts: Parts, seeds: Floats) -> Asking[None]:
    """For a smooth score. A curved boundary is also searched from other starts."""
    frontier = parts.frontier
    row = np.zeros(frontier.n_features)
    measured = yield from slopes.descend(frontier, seeds[0])
    at_boundary = measured[0]
    at_row = (yield from slopes.measure(frontier, row, 0))[0]
    is_plane = at_row @ at_boundary > PARALLEL * lengths(at_row) * lengths(at_boundary)

    def nearest() -> Asking[None]:
        for base in (row, *seeds[1:3]):
            yield from slopes.descend(frontier, base)
        yield from corners.explore(frontier, seeds, 1, parts.rng)

    def simplest() -> Asking[None]:
        yield from parts.single_changes(2 * frontier.n_features)
        largest_tried = 1
        while largest_tried < _largest_useful_size(frontier):
            last = min(_largest_useful_size(frontier), 2 * largest_tried + 4)
            yield from together(*map(of_size, range(largest_tried + 1, last + 1)))
            largest_tried = last

    def of_size(size: int) -> Asking[None]:
        radius = _radius_for_size(frontier, size)
        plans = slopes.Plans(parts.space, *measured, radius, size)
        yield from slopes.line_search(frontier, plans, radius)
        best = frontier.best(size)
        if not is_plane and best is not None:
            yield from slopes.descend(frontier, best, size)

    yield from parts.side_by_side(None if is_plane else nearest(), simplest(), at_boundary)


def by_profiles(parts: Parts, seeds: Floats) -> Asking[None]:
    """For a score in steps. The climbs share the thresholds that they find."""
    frontier, rng = parts.frontier, parts.rng
    first_flip = yield from _thinned(parts, seeds[0])
    thresholds: dict[int, Jumps] = {}
    for_nearest = Climber(frontier, thresholds, rng)

    share = parts.shares().nearest
    n_rounds = parts.calls_before_polishing / 2
    queries_a_profile = int(max(min(LEAST_PROFILE, share / 6), share / n_rounds - len(INSIDE)))
    # From the row itself a profile is the more telling, if there are queries for all of it.
    has_queries_for_all = share >= WHOLE_PROFILE * frontier.n_features
    start = np.zeros(frontier.n_features) if has_queries_for_all else first_flip

    def simplest() -> Asking[None]:
        yield from parts.single_changes(2 * frontier.n_features)
        climber = Climber(frontier, thresholds, rng)
        climber.profiles = dict(for_nearest.profiles)
        while True:
            sizes = range(max(2, frontier.fewest_changes - 1), frontier.most_changes + 1)
            for size in sizes or [1]:
                base = frontier.best(size)
                if base is None or rng.random() < RESTART_CHANCE:
                    base = climber.kicked(size)
                yield from climber.ascend(base, LEAST_PROFILE, size, rounds=3)

    yield from parts.side_by_side(for_nearest.climb(start, queries_a_profile), simplest())


def by_labels_alone(parts: Parts, seeds: Floats) -> Asking[None]:
    """Fits a plane, and then trades change between features."""
    frontier = parts.frontier
    normal = yield from _fitted_normal(parts, seeds[0])
    drawn_in = yield from shrink(frontier, frontier.nearest()[None], rounds=2, probes=3)
    seeds = np.concatenate([drawn_in, seeds])
    n_walks = int(np.clip(parts.shares().nearest / LANE_QUERIES, 1, MOST_LANES))

    def simplest() -> Asking[None]:
        yield from parts.single_changes(parts.budget.left * LABEL_SWAPS_SHARE)
        radii = frontier.distances_to_beat()
        aims = np.empty((0, frontier.n_features))
        for size in range(2, frontier.most_changes + 1):
            plans = turning.plans_along(frontier, normal, radii[size], size)
            aims = np.concatenate([aims, plans.at(radii[[size]])])
        flipped = yield from frontier.ask(aims)
        yield from shrink(frontier, aims[flipped], rounds=5)

    nearest = corners.explore(frontier, seeds, n_walks, parts.rng)
    yield from parts.side_by_side(nearest, simplest(), normal)


def _largest_useful_size(frontier: Frontier) -> int:
    return min(frontier.most_changes, int(Space.changes(frontier.nearest())))


def _radius_for_size(frontier: Frontier, size: int) -> float:
    """The distance to beat, or where there is none yet, a generous guess."""
    best = frontier.best(size)
    if best is not None:
        return float(frontier.space.distance(best))
    nearest = float(frontier.space.distance(frontier.nearest()))
    sparser = frontier.space.cost.of_equal_moves(frontier.n_features / size)
    return min(frontier.max_radius, SPARSE_REACH * nearest * sparser)


def _thinned(parts: Parts, flip: Floats) -> Asking[Floats]:
    """The flip with few changes, drawn in toward the row."""
    if Space.changes(flip) > FEW_CHANGES:
        queries = int(parts.budget.left * THINNING_SHARE) + 1
        flip = yield from starts.thinned(parts.frontier, flip, queries, parts.rng)
    drawn_in = yield from shrink(parts.frontier, flip[None], rounds=2, probes=2)
    return np.asarray(drawn_in[0])


def _fitted_normal(parts: Parts, flip: Floats) -> Asking[Floats]:
    left = parts.budget.left
    for_a_fit = min(left - BISECTION_QUERIES, PLANE_QUERIES * parts.frontier.n_features)
    queries = max(left * PLANE_SHARE, for_a_fit)
    calls = parts.most_calls * PLANE_SHARE
    plane = Plane(parts.space, flip, ROUGHNESS)
    fitting = turning.turn(parts.frontier, plane, queries, calls, parts.rng)
    yield from limited(fitting, Budget(queries), calls)
    return plane.weights
