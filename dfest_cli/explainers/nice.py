"""NICE (Brughmans and others, 2024), written from the paper. Its package needs NumPy 1."""

from contextlib import suppress

import numpy as np

from dfest_cli.core import BudgetExceeded, Explanation, Problem
from dfest_cli.search.clusters.uniform import other_side


def explain(problem: Problem, rng: np.random.Generator) -> Explanation:
    """Copies values from the nearest row with another label, the best gain for its cost first."""
    space, oracle = problem.space, problem.oracle
    rows = space.project(problem.background)
    rows = rows[np.argsort(space.distance(rows), kind="stable")]
    flips = oracle.run(other_side(rows, 1))
    flips = flips[np.argsort(space.distance(flips), kind="stable")[:1]]
    with suppress(BudgetExceeded):
        for unlike in flips:
            here = np.zeros(problem.n_features)
            height = oracle.margins(here[None])[0]
            while len(left := np.flatnonzero(here != unlike)):
                steps = np.tile(here, (len(left), 1))
                steps[np.arange(len(left)), left] = unlike[left]
                margins = oracle.margins(steps)
                flips = np.concatenate([flips, space.project(steps[margins > 0])])
                costs = space.distance(steps) - space.distance(here)
                best = int(((margins - height) / (costs + 1e-12) - costs * 1e-9).argmax())
                here, height = steps[best], margins[best]
                if height > 0:
                    break
    return Explanation.from_flips(flips)
