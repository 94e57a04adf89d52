"""LIME, centred on the point."""

import numpy as np

from dfest_cli.core import Explanation, Problem
from dfest_cli.explainers.peers import Samples, Scale, sample_count, sampling_scale, two_classes
from dfest_cli.explainers.tuned import tuned


def explain(
    problem: Problem,
    rng: np.random.Generator,
    *,
    samples: Samples = 5000,
    scale: Scale = None,
) -> Explanation:
    """LIME, undiscretised and centred on the point, at a scale that suits the score."""
    from lime.lime_tabular import LimeTabularExplainer

    problem.oracle.forgo_margins()
    d = problem.n_features
    scale = scale or tuned("lime", problem, rng)
    scale = scale * problem.space.unit if scale > 0 else -scale * sampling_scale(problem, rng)
    lime = LimeTabularExplainer(
        np.outer([-scale, scale], np.ones(d)),  # LIME takes only the spread from its data
        discretize_continuous=False,  # the weight of a bin is no direction
        sample_around_instance=True,
        feature_selection="none",
        random_state=int(rng.integers(2**32)),
    )
    result = lime.explain_instance(
        np.zeros(d),
        lambda rows: two_classes(problem.oracle.scores(rows)),
        num_features=d,
        num_samples=sample_count(problem, samples, least=10),
    )
    weights = [weight for _, weight in sorted(result.as_map()[1])]
    return Explanation.from_weights(weights).noting(sampling_scale=scale)
