"""LIME as the paper runs it."""

import numpy as np

from dfest_cli.core import Explanation, Problem
from dfest_cli.explainers.peers import Samples, sample_count, two_classes

BACKGROUND_ROWS = 10_000  # they only set the quartiles


def explain(
    problem: Problem,
    rng: np.random.Generator,
    *,
    samples: Samples = 5000,
) -> Explanation:
    """The paper's baseline: LIME's defaults on labels, each top feature a cluster of its own."""
    from lime.lime_tabular import LimeTabularExplainer

    problem.oracle.forgo_margins()
    d = problem.n_features
    samples = sample_count(problem, samples, least=10)
    background = rng.uniform(-5, 5, (BACKGROUND_ROWS, d))
    lime = LimeTabularExplainer(background, random_state=int(rng.integers(2**32)))
    result = lime.explain_instance(
        np.zeros(d),
        lambda rows: two_classes(problem.oracle.flips(rows).astype(float)),
        num_features=problem.top_k,
        num_samples=samples,
    )
    features = [feature for feature, _ in result.as_map()[1]]
    return Explanation(np.eye(d, dtype=np.int8)[features])
