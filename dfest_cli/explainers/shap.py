"""KernelSHAP."""

from typing import Annotated

import numpy as np
from pydantic import Field

from dfest_cli.config.values import Queries
from dfest_cli.core import Explanation, Problem
from dfest_cli.core.arrays import Floats
from dfest_cli.explainers.peers import References, Scale, refuse_above, shapley_direction

_GAIN = 2.0**100  # SHAP zeroes values under 1e-10, and a saturated probability has no others


def explain(
    problem: Problem,
    rng: np.random.Generator,
    *,
    samples: Annotated[
        Queries | None, Field(description="coalitions a reference; by default 2d + 2048")
    ] = None,
    references: References = 4,
    scale: Scale = None,
) -> Explanation:
    """KernelSHAP against one near point, or else points that flip."""
    from shap import KernelExplainer

    problem.oracle.forgo_margins()
    d = problem.n_features
    refuse_above(problem, 2048, "its regression needs over 1.5 GB")

    def attribute(reference: Floats, count: int) -> Floats:
        kernel = KernelExplainer(lambda at: problem.oracle.scores(at) * _GAIN, reference[None])
        values = kernel.shap_values(np.zeros(d), nsamples=count, l1_reg=False, silent=True)
        return np.asarray(values / -_GAIN, dtype=float)  # they lead from the reference to the point

    samples = samples or 2 * d + 2048
    return shapley_direction(problem, rng, references, scale, samples, d + 2, attribute)
