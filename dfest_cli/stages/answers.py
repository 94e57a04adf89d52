"""Takes an answer from an explainer that is on trial, outside its clock and its budget."""

from dataclasses import replace

import numpy as np

from dfest_cli.core import Explanation, Problem
from dfest_cli.core.arrays import Clusters, Floats, lengths
from dfest_cli.core.clusters import first_occurrences
from dfest_cli.core.flips import UNRANKED, FlipPool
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
    allowed = space.project(answer.offsets.reshape(-1, d))
    pool = FlipPool.of(allowed, space.cost, ranks=answer.pool.ranks)
    clusters = answer.clusters
    if _is_a_list_of_flips(answer) and not space.is_open:
        # The constraints may have moved a flip into another cluster.
        ranked_anew = Explanation.from_flips(allowed, space.cost)
        pool, clusters = ranked_anew.pool, ranked_anew.clusters
    answer = replace(answer, clusters=clusters, pool=pool).top(problem.top_k)
    return replace(answer, clusters=_well_formed(answer.clusters, d))


def _is_a_list_of_flips(answer: Explanation) -> bool:
    pool = answer.pool
    return len(pool) == len(answer.clusters) and bool((pool.ranks != UNRANKED).all())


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
    flip: Floats = np.empty((0, len(weights)))
    if not weights.any():
        return flip
    # Tiny or huge weights are scaled first, or their length would not fit in a float.
    ray = weights / np.abs(weights).max()
    ray /= lengths(ray)
    farthest = problem.max_radius if space.is_open else BENT_REACH * problem.max_radius
    exponents = np.linspace(-DOUBLINGS, 0, DOUBLINGS * STEPS_PER_DOUBLING)
    radii = np.append(0, farthest * 2.0**exponents)

    for _ in range(1 + ZOOMS):
        offsets = space.project(radii[1:, None] * ray)
        flipped = problem.oracle.flips(offsets) & problem.is_within_radius(offsets)
        if not flipped.any():
            break
        first = int(flipped.argmax())
        flip = offsets[[first]]
        radii = np.linspace(radii[first], radii[first + 1], STEPS_PER_ZOOM + 1)
    return flip
