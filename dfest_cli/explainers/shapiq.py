"""Shapley interactions."""

from typing import Annotated

import numpy as np
from pydantic import Field

from dfest_cli.config.values import Queries
from dfest_cli.core import Explanation, Problem
from dfest_cli.core.arrays import Floats
from dfest_cli.explainers.peers import References, Scale, refuse_above, shapley_direction


def explain(
    problem: Problem,
    rng: np.random.Generator,
    *,
    samples: Annotated[
        Queries | None, Field(description="coalitions a reference; by default d^2 + 2048")
    ] = None,
    references: References = 4,
    scale: Scale = None,
) -> Explanation:
    """Pairwise k-SII by KernelSHAP-IQ. A feature gets its own value and half of each pair's."""
    from shapiq import KernelSHAPIQ

    problem.oracle.forgo_margins()
    d = problem.n_features
    refuse_above(problem, 80, "its regression on all pairs needs gigabytes")

    def attribute(reference: Floats, count: int) -> Floats:
        kernel = KernelSHAPIQ(d, min(2, d), "k-SII", random_state=int(rng.integers(2**32)))
        values = kernel.approximate(count, lambda moved: problem.oracle.scores(moved * reference))
        shares = np.zeros(d)
        for features, value in values.dict_values.items():
            shares[list(features)] += value / max(1, len(features))
        return shares

    unknowns = d * (d + 1) // 2 + 2
    return shapley_direction(
        problem, rng, references, scale, samples or d * d + 2048, unknowns, attribute
    )
