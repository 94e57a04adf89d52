"""What the peers share: samples that show both labels, limits, and seeded global generators."""

import io
import random
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Annotated

import numpy as np
from pydantic import Field

from dfest_cli.config.values import Queries, Real, Whole
from dfest_cli.core import CannotRun, Explanation, Problem, Space
from dfest_cli.core.arrays import Floats
from dfest_cli.core.steepest import steepest_points
from dfest_cli.core.steps import Steps
from dfest_cli.explainers.tuned import tuned
from dfest_cli.search.clusters.uniform import ladder, other_side, random_signs
from dfest_cli.search.rays import first_to_flip, measure

Samples = Annotated[Queries, Field(description="perturbed rows")]
MostQueries = Annotated[Queries, Field(description="the most queries")]
Rounds = Annotated[Queries, Field(description="batches that its queries are split into")]
Scale = Annotated[
    Real | None,
    Field(description="a length, or if negative a multiple of the usual; by default tuned"),
]
References = Annotated[Whole, Field(ge=1, le=100, description="flipped points to compare")]

MOST_SAMPLE_CELLS = 25_000_000  # the libraries keep several copies: about 1.5 GB
CHEAPENING_QUERIES = 16
SETUP_SHARE = 0.2  # of a budget, for finding the other label


def sample_count(problem: Problem, wanted: int, least: int) -> int:
    """As many of the wanted samples as the budget allows."""
    count = problem.oracle.affordable(wanted)
    if count < least:
        raise CannotRun(f"it needs {least:,} samples, and has {count:,} after its set-up")
    if count * problem.n_features > MOST_SAMPLE_CELLS:
        raise CannotRun(f"{count:,} samples of {problem.n_features:,} features need over 1.5 GB")
    return count


def refuse_above(problem: Problem, n_features: int, reason: str) -> None:
    if problem.n_features > n_features:
        raise CannotRun(f"above {n_features:,} features {reason}")


def sampling_scale(problem: Problem, rng: np.random.Generator) -> float:
    """A standard deviation at which about a third of normal samples around the point flip."""
    oracle = problem.oracle
    oracle.enter_phase("setup")
    rounds = 7
    sample_count(problem, rounds, least=rounds)
    count = int(np.clip(oracle.remaining * SETUP_SHARE / rounds, 1, 32))
    high = problem.max_radius / np.sqrt(problem.n_features)
    low = min(high, problem.space.unit) / 1000
    for _ in range(rounds):
        scale = np.sqrt(low * high)
        flipped = oracle.flips(rng.normal(scale=scale, size=(count, problem.n_features)))
        low, high = (scale, high) if flipped.mean() < 1 / 3 else (low, scale)
    oracle.enter_phase("method")
    return float(high)


def flipping_points(problem: Problem, count: int, rng: np.random.Generator) -> Floats:
    """Up to `count` points on the other side, near the boundary and nearest first.

    They move every feature equally far, so that none starts with an advantage. Where no such
    point flips, they are background rows.
    """

    def search() -> Steps[Floats]:
        candidates = random_signs((count, per_group, problem.n_features), rng)
        radii = ladder(count, problem.max_radius, ratio=16)
        rays, _ = yield from first_to_flip(candidates, radii, rounds=2)
        if not len(rays):
            return (yield from other_side(problem.background, count))[:count]
        yield from measure(rays, 0.2)
        return rays[np.argsort(rays.high, kind="stable")].offsets()

    oracle = problem.oracle
    oracle.enter_phase("setup")
    budget = oracle.remaining * SETUP_SHARE
    per_group = int(np.clip(budget / (8 * count), 1, 16))
    points = problem.background[:0]
    if not problem.space.is_open:  # on a real table the nearest rows are better than any ray
        rows = problem.space.project(problem.background)
        points = oracle.run(
            other_side(rows[np.argsort(problem.space.distance(rows))], count), 2 * budget
        )
        points = points[np.argsort(problem.space.distance(points), kind="stable")[:count]]
    if not len(points):
        points = problem.space.project(oracle.run(search(), budget))
    oracle.enter_phase("method")
    return points


def along(problem: Problem, aims: Floats, queries: int, flips: bool = False) -> Floats:
    """The flip on the first aim's ray, by doubling unless it `flips`, and then bisection."""
    low, high, share = 0.0, 1.0 if flips else np.inf, 0.5 if flips else 1.0
    for _ in range(queries * len(aims[:1])):
        low, high = (low, share) if problem.oracle.flips(aims[:1] * share)[0] else (share, high)
        share = (low + high) / 2 if high < np.inf else 2 * low
    return problem.space.project(aims[:1] * high) if high < np.inf else aims[:0]


def queries_for_cheapening(problem: Problem) -> int:
    return 0 if problem.space.cost.is_euclidean else CHEAPENING_QUERIES


def cheapened(problem: Problem, flip: Floats) -> Floats:
    """For an attack whose geometry is Euclidean: nearer flips in the run's own distance, if any.

    The flip that it ends on is the boundary's normal, so this bisects the cheapest way up that.
    """
    space, flips = problem.space, np.empty((0, len(flip)))
    low, high = 0.0, float(space.distance(flip))
    for _ in range(problem.oracle.affordable(queries_for_cheapening(problem))):
        radius = (low + high) / 2
        point = steepest_points(space, flip, np.array([radius]))
        if problem.oracle.flips(point)[0]:
            flips, high = np.concatenate([flips, point]), radius
        else:
            low = radius
    return flips


def shrunk(space: Space, offsets: Floats, radii: Floats, most_growth: Floats | float = 1) -> Floats:
    """Scales the numbers to each radius, and drops the categories if they alone are too far."""
    n = space.n_numbers
    offsets = space.project(offsets)
    offsets[space.distance(offsets[:, n:]) > radii, n:] = 0
    room = space.cost.left_of(radii, space.distance(offsets[:, n:]))
    growth = room / (space.distance(offsets[:, :n]) + 1e-300)
    offsets[:, :n] *= np.minimum(most_growth, growth)[:, None]
    return space.project(offsets)


def answer_from(problem: Problem, flips: Floats) -> Explanation:
    """The nearest flip, read as weights, ranks clusters far better than the flips on its way."""
    if problem.task == "clusters" and len(flips):
        return Explanation.from_weights(flips[problem.space.distance(flips).argmin()])
    return Explanation.from_flips(flips)


def shapley_direction(
    problem: Problem,
    rng: np.random.Generator,
    references: int,
    scale: float | None,
    samples: int,
    least: int,
    attribute: Callable[[Floats, int], Floats],
) -> Explanation:
    """Weights from `attribute(reference, samples)`: each feature's share in the flip there.

    A share is not a direction, so it is divided by the move to its reference.
    """
    sample_count(problem, samples, least)
    affordable = problem.oracle.remaining * (1 - SETUP_SHARE) / max(least, samples / 4)
    scale = scale or tuned("shap", problem, rng)
    if scale > 0:  # one near reference gives the slope
        signs = random_signs((1, problem.n_features), rng)
        points = problem.space.project(signs * scale * problem.space.spans)
    else:
        points = flipping_points(problem, int(np.clip(affordable, 1, references)), rng)
        points = problem.space.project(points * -scale)
    points = points[points.any(axis=1)]
    weights = np.zeros(problem.n_features)
    for done, point in enumerate(points):
        # Two more queries go to the point and the reference themselves.
        allowed = min(samples, problem.oracle.remaining / (len(points) - done) - 2)
        with seeded_and_silent(rng):
            shares = attribute(point, sample_count(problem, int(allowed), least))
        size = np.linalg.norm(point)
        weights += shares * np.sign(point) / np.maximum(np.abs(point), size / len(point) ** 0.5)
    return Explanation.from_weights(weights).noting(scale=scale)


def two_classes(flip_probability: Floats) -> Floats:
    return np.column_stack([1 - flip_probability, flip_probability])


@contextmanager
def seeded_and_silent(rng: np.random.Generator) -> Iterator[None]:
    """For libraries that draw from the global generators, print or warn."""
    states = np.random.get_state(), random.getstate()  # noqa: NPY002
    seed = int(rng.integers(2**32))
    np.random.seed(seed)  # noqa: NPY002
    random.seed(seed)
    try:
        sink = io.StringIO()
        with redirect_stdout(sink), redirect_stderr(sink), warnings.catch_warnings(action="ignore"):
            yield
    finally:
        np.random.set_state(states[0])  # noqa: NPY002
        random.setstate(states[1])
