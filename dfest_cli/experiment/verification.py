"""Checks an explainer's answer, outside its clock and its budget."""

from dataclasses import replace

import numpy as np

from dfest_cli.core import Explanation, GroundTruth, Problem
from dfest_cli.core.clusters import first_occurrences
from dfest_cli.errors import UserError


def checked(answer: object, problem: Problem, model: GroundTruth) -> Explanation:
    """The answer's top k, if it is well formed and every flip that it claims is one."""
    d = problem.n_features
    if not isinstance(answer, Explanation):
        raise UserError(
            f"it returned {type(answer).__name__}. "
            "Return Explanation.from_flips(offsets) or Explanation.from_weights(weights)"
        )
    if answer.weights is not None and answer.weights.shape != (d,):
        raise UserError(f"it gave {len(answer.weights)} weights for {d} features")
    answer = answer.top(problem.top_k)
    clusters = np.asarray(answer.clusters)
    if not len(clusters):
        return replace(answer, clusters=np.empty((0, d), dtype=np.int8), offsets=None)
    if clusters.shape != (len(clusters), d):
        raise UserError(f"its answer has shape {clusters.shape}, and must have {d} columns")
    if not np.array_equal(clusters, np.sign(clusters)):
        raise UserError("its clusters hold values other than -1, 0 and 1")
    clusters = clusters.astype(np.int8)
    if len(first_occurrences(clusters)) < len(clusters):
        raise UserError("its clusters must be distinct, and none may be all zero")
    if answer.offsets is not None:
        # A point on the boundary may round either way in a batch of another size.
        flips = np.logical_or(model.flips(answer.offsets), model.flips(answer.offsets * (1 + 1e-9)))
        if not flips.all():
            raise UserError(
                f"{(~flips).sum()} of the {len(flips)} flips that it claims do not flip"
            )
    return replace(answer, clusters=clusters)
