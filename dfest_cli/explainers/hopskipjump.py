"""HopSkipJump, from the Adversarial Robustness Toolbox."""

from contextlib import suppress
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from dfest_cli.config.values import Whole
from dfest_cli.core import BudgetExceeded, Explanation, Oracle, Problem
from dfest_cli.core.arrays import Floats, lengths
from dfest_cli.explainers.peers import (
    cheapened,
    flipping_points,
    queries_for_cheapening,
    seeded_and_silent,
    two_classes,
)

BISECTIONS = 16


def explain(
    problem: Problem,
    rng: np.random.Generator,
    *,
    iterations: Annotated[Whole, Field(ge=1, le=10_000, description="of the attack")] = 50,
    answer: Annotated[
        Literal["weights", "flips"],
        Field(description="read its nearest flip as weights, or list the flips that it saw"),
    ] = "weights",
) -> Explanation:
    """The label-only attack, started from a flip and finished with a bisection."""
    problem.oracle.forgo_margins()
    starts = flipping_points(problem, 1, rng)
    if not len(starts):
        return Explanation.from_flips([])
    flips = attack(problem.oracle, starts[0], iterations, rng, queries_for_cheapening(problem))
    flips = np.concatenate([flips, cheapened(problem, flips[lengths(flips).argmin()])])
    if answer == "flips" or problem.task == "nearest":
        return Explanation.from_flips(flips)
    return Explanation.from_weights(flips[lengths(flips).argmin()])


def attack(
    oracle: Oracle, start: Floats, iterations: int, rng: np.random.Generator, kept_back: int = 0
) -> Floats:
    """The nearest flip of each of its batches, so that a spent budget still leaves an answer.

    The last two lines are its own answer and its nearest flip, both drawn back to the boundary.
    """
    with seeded_and_silent(rng):
        from art.attacks.evasion import HopSkipJump
        from art.estimators.classification import BlackBoxClassifier

    seen = [start]

    def predict(rows: Floats) -> Floats:
        if len(rows) + BISECTIONS + kept_back > oracle.remaining:
            raise BudgetExceeded
        flipped = oracle.flips(rows)
        if flipped.any():
            seen.append(rows[flipped][lengths(rows[flipped]).argmin()].astype(float))
        return two_classes(flipped.astype(float))

    # With no clip values it clips to the range of the point, which is zero here.
    reach = float(lengths(start))
    model = BlackBoxClassifier(predict, start.shape, nb_classes=2, clip_values=(-reach, reach))
    hops = HopSkipJump(model, batch_size=10_000, max_iter=iterations, verbose=False)
    with seeded_and_silent(rng), suppress(BudgetExceeded):
        # Given a start, it never reaches its unseeded generator. The start is cast to float32.
        hops.generate(np.zeros((1, len(start))), x_adv_init=start[None] * (1 + 1e-6))

    ends = np.array([seen[-1], min(seen, key=np.linalg.norm)])
    low, high = np.zeros((2, 1)), np.ones((2, 1))
    for _ in range((oracle.affordable(2 * BISECTIONS + kept_back) - kept_back) // 2):
        middle = (low + high) / 2
        flipped = oracle.flips(ends * middle)[:, None]
        low, high = np.where(flipped, low, middle), np.where(flipped, middle, high)
    return np.concatenate([seen, ends * high])
