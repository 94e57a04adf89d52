"""DiCE's random method."""

from collections.abc import Callable
from contextlib import suppress
from types import SimpleNamespace
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from dfest_cli.config.values import Queries
from dfest_cli.core import BudgetExceeded, Explanation, Problem, Space
from dfest_cli.core.arrays import Floats
from dfest_cli.explainers.peers import (
    refuse_above,
    sample_count,
    sampling_scale,
    seeded_and_silent,
    two_classes,
)

DATA_ROWS = 200


def explain(
    problem: Problem,
    rng: np.random.Generator,
    *,
    samples: Annotated[Queries, Field(description="candidates for each number of changes")] = 1000,
) -> Explanation:
    """DiCE's random counterfactuals. It is credited with the nearest flips that it ever drew."""
    problem.oracle.forgo_margins()
    refuse_above(problem, 512, "its cell-by-cell sampling takes minutes")
    oracle, d = problem.oracle, problem.n_features
    space = problem.space
    scale = sampling_scale(problem, rng) if space.is_open else 1.0
    # It sends one batch for each number of changes, so a budget must leave room for several.
    samples = sample_count(problem, int(min(samples, oracle.remaining / 8)), least=2)
    seen: list[Floats] = [np.empty((0, d))]

    def predict_proba(rows: Floats) -> Floats:
        offsets = space.project(_spread(space, rows) * scale)
        scores = oracle.scores(offsets)
        flips = offsets[scores > 0.5]
        seen.append(flips[np.argsort(space.distance(flips))[: 8 * problem.top_k]])
        return two_classes(scores)

    # It samples within the range of its data, to the number of decimals that it finds there.
    n = len(space.axes)
    data = rng.normal(size=(DATA_ROWS, n)) if space.is_open else problem.background[:, :n]
    codes = [np.arange(len(data)) % (len(swaps.codes) + 1) for swaps in space.swaps]
    table = np.column_stack([data.round(3), *codes]).astype(float)
    with suppress(BudgetExceeded):
        counterfactuals(predict_proba, table, n, problem.top_k, samples, rng)
    return Explanation.from_flips(np.concatenate(seen)).noting(sampling_scale=scale)


def _spread(space: Space, rows: Floats) -> Floats:
    """Offsets from DiCE's rows, in which a category is one column: 0 for the row's own value."""
    n = len(space.axes)
    chosen = [
        (rows[:, [n + place]] == 1 + np.arange(len(swaps.codes))) * swaps.cost
        for place, swaps in enumerate(space.swaps)
    ]
    return np.column_stack([rows[:, :n], *chosen])


def counterfactuals(
    predict_proba: Callable[[Floats], Floats],
    data: Floats,
    n_numbers: int,
    count: int,
    samples: int,
    rng: np.random.Generator,
) -> None:
    """Runs DiCE from the origin, for a model whose second class is the flip."""
    import dice_ml
    import pandas as pd
    from raiutils.exceptions import UserConfigValidationException

    def predict(frame: Any) -> Floats:
        return predict_proba(frame.to_numpy(dtype=float))

    names = [f"x{i}" for i in range(data.shape[1])]
    table = pd.DataFrame(np.vstack([data[:1] * 0, data]), columns=names)
    table[names[n_numbers:]] = table[names[n_numbers:]].astype(int).astype(str).astype(object)
    point, table = table[:1], table.assign(flip=np.arange(len(table)) % 2)
    with seeded_and_silent(rng):
        dice = dice_ml.Dice(
            dice_ml.Data(
                dataframe=table, continuous_features=names[:n_numbers], outcome_name="flip"
            ),
            dice_ml.Model(SimpleNamespace(predict_proba=predict), backend="sklearn"),
            method="random",
        )
        # No random_seed: it would reseed before each feature, and draw them all alike.
        try:
            dice.generate_counterfactuals(
                point,
                count,
                desired_class=1,
                sample_size=samples,
                posthoc_sparsity_algorithm="binary",
            )
        except UserConfigValidationException as error:
            if "No counterfactuals found" not in str(error):
                raise
