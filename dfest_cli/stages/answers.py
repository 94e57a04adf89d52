"""Takes an answer from an explainer that is on trial, outside its clock and its budget."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from dfest_cli.core import Explanation, Problem
from dfest_cli.core.arrays import Clusters, Floats, lengths
from dfest_cli.core.clusters import first_occurrences
from dfest_cli.core.flips import FlipPool
from dfest_cli.core.steepest import steepest_points
from dfest_cli.errors import UserError

# The ray of an answer of weights is scanned in steps, and then in ever finer ones.
DOUBLINGS = 24
STEPS_PER_DOUBLING = 16
ZOOMS = 6
STEPS_PER_ZOOM = 32
BENT_REACH = 100  # A ray that bends at bounds must be followed this much farther.


def accepted(answer: object, problem: Problem) -> Explanation:
    """The answer's top k, with its flips as the model would see them. A malformed one raises."""
    if not isinstance(answer, Explanation):
        raise UserError(
            f"it returned {type(answer).__name__}. "
            "Return Explanation.from_flips(offsets) or Explanation.from_weights(weights)"
        )
    space, d = problem.space, problem.n_features
    if answer.weights is not None:
        if answer.weights.shape != (d,):
            raise UserError(f"it gave {len(answer.weights)} weights for {d} features")
        flip = _first_flip_along(answer.weights, problem)
        return replace(answer.top(problem.top_k), pool=FlipPool.of(flip, space.cost))

    if len(answer.offsets):
        _refuse_other_width(answer.offsets, d)
    clusters = _well_formed(answer.clusters, d)
    if answer.claimed is None and problem.task == "clusters":
        allowed = space.project(answer.offsets.reshape(-1, d))
        pool = FlipPool.of(allowed, space.cost, ranks=answer.pool.ranks)
    else:
        # The constraints may move a flip into another cluster, and the distance change its rank.
        claimed = answer.offsets if answer.claimed is None else answer.claimed
        ranked = Explanation.from_flips(space.project(claimed.reshape(-1, d)), space.cost)
        pool, clusters = ranked.pool, ranked.clusters
    return replace(answer, clusters=clusters, pool=pool).top(problem.top_k)


def _refuse_other_width(array: Floats | Clusters, d: int) -> None:
    if array.shape[1:] != (d,):
        raise UserError(f"its answer has shape {array.shape}, and must have {d} columns")


def _well_formed(clusters: Clusters, d: int) -> Clusters:
    given = np.asarray(clusters)
    if not len(given):
        return np.empty((0, d), dtype=np.int8)
    _refuse_other_width(given, d)
    if not np.array_equal(given, np.sign(given)):
        raise UserError("its clusters hold values other than -1, 0 and 1")
    clusters = given.astype(np.int8)
    if len(first_occurrences(clusters)) < len(clusters):
        raise UserError("its clusters must be distinct, and none may be all zero")
    return clusters


def _first_flip_along(weights: Floats, problem: Problem) -> Floats:
    """As (1, d), or as (0, d) if there is none. The ray bends where it meets a bound."""
    space = problem.space
    if not weights.any():
        return np.empty((0, len(weights)))
    # Tiny or huge weights are scaled first, or their length would not fit in a float.
    ray = weights / np.abs(weights).max()
    ray /= lengths(ray)
    farthest = problem.max_radius if space.is_open else BENT_REACH * problem.max_radius
    flips = _first_flip_on(lambda radii: space.project(radii[:, None] * ray), farthest, problem)
    if not space.cost.is_euclidean:
        # The ray is then not the cheapest way up the plane that the weights describe.
        cheapest = partial(steepest_points, space, ray)
        flips = np.concatenate([flips, _first_flip_on(cheapest, problem.max_radius, problem)])
    return flips[np.argsort(space.distance(flips))[:1]]


def _first_flip_on(path: Callable[[Floats], Floats], farthest: float, problem: Problem) -> Floats:
    """`path` gives an allowed offset for each radius."""
    flip: Floats = np.empty((0, problem.n_features))
    exponents = np.linspace(-DOUBLINGS, 0, DOUBLINGS * STEPS_PER_DOUBLING)
    radii = np.append(0, farthest * 2.0**exponents)
    for _ in range(1 + ZOOMS):
        offsets = path(radii[1:])
        flipped = problem.oracle.flips(offsets) & problem.is_within_radius(offsets)
        if not flipped.any():
            break
        first = int(flipped.argmax())
        flip = offsets[[first]]
        radii = np.linspace(radii[first], radii[first + 1], STEPS_PER_ZOOM + 1)
    return flip
