"""The paper's clusters alone, for a function of numbers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dfest_cli import limits
from dfest_cli.config.source import Source
from dfest_cli.config.validation import Settings, validate
from dfest_cli.config.values import Positive, Queries, Seed, TopK
from dfest_cli.core import Goal, Oracle, Predictor, Problem, Space
from dfest_cli.core.arrays import Clusters, Floats, Labels
from dfest_cli.core.calls import answer_alone
from dfest_cli.core.labels import as_labels
from dfest_cli.errors import UserError
from dfest_cli.search.clusters.run import find_clusters
from dfest_cli.search.clusters.search import ClusterSearch
from dfest_cli.search.rays import EXACT

RADIUS_A_FEATURE = 8.0
REPEATS = 32


@dataclass(frozen=True, eq=False)
class Interactions:
    """The nearest clusters (k, d), their distances, and on each a point (k, d) that flips."""

    clusters: Clusters
    distances: Floats
    points: Floats
    queries: int


class _Search(Settings):
    top_k: TopK
    max_radius: Positive | None
    max_queries: Queries | None
    seed: Seed


def find_interactions(
    predict: Callable[[Floats], Any],
    x: ArrayLike,
    *,
    scale: ArrayLike,
    top_k: int = 8,
    max_radius: float | None = None,
    max_queries: int | None = None,
    seed: int = 0,
) -> Interactions:
    """The `top_k` combinations of features that most easily change `predict`'s label at `x`.

    Args:
        predict: maps an (n, d) array to n labels of any type.
        x: the point, of shape (d,).
        scale: for each feature, or for all, the move that counts as a distance of 1. The paper
            uses six standard deviations.
        max_radius: how far to look; by default 8d. With no flip within it, the result is empty.
        max_queries: the most rows to send, `x` included. The best so far is then returned.
    """
    given = {"top_k": top_k, "max_radius": max_radius, "max_queries": max_queries, "seed": seed}
    settings = validate(_Search, given, Source())
    space = Space.around(*_point_and_scales(x, scale))
    d = len(space.row)

    def model(points: Floats) -> Labels:
        return as_labels(predict(points), len(points))

    oracle = Oracle(Predictor(model), space, Goal(), settings.max_queries)
    # The row is copied, because `predict` may write into the array that it is given.
    oracle.goal = oracle.goal.around(answer_alone(oracle.ask_decisions(space.row[None].copy())))
    radius = settings.max_radius or RADIUS_A_FEATURE * d
    problem = Problem(oracle, settings.top_k, radius, background=np.empty((0, d)))
    search = ClusterSearch(d, settings.top_k, radius, np.random.default_rng(settings.seed))
    found = find_clusters(problem, search)
    flips = found.pool.interactions()

    # Flips at no distance mean a point on the boundary, or else labels that are noise.
    if (flips.distances < EXACT).any():
        repeats = np.zeros((oracle.affordable(REPEATS), d))
        if oracle.flips(repeats).any():
            raise UserError(
                "predict gave x different labels. Fix its seed, so that it repeats itself."
            )
    return Interactions(
        found.clusters, flips.distances, space.decode(flips.offsets), oracle.queries
    )


def _point_and_scales(x: ArrayLike, scale: ArrayLike) -> tuple[Floats, Floats]:
    try:
        point, scales = np.array(x, dtype=float), np.array(scale, dtype=float)
    except (TypeError, ValueError):
        raise UserError("x and scale must be numbers. For tables with text, use explain.") from None
    point = point[0] if point.ndim == 2 and len(point) == 1 else point
    if point.ndim != 1 or not 0 < len(point) <= limits.FEATURES:
        raise UserError(
            f"x must be one row of 1 to {limits.FEATURES:,} numbers, not {point.shape}."
        )
    if not np.isfinite(point).all():
        raise UserError("x has a missing or infinite value. For rows with gaps, use explain.")
    if scales.shape not in ((), point.shape):
        raise UserError(f"scale must be one number or {len(point)}, not of shape {scales.shape}.")
    if not (np.isfinite(scales) & (scales > 0)).all():
        raise UserError("scale must be finite and above 0. To hold a feature fixed, use explain.")
    return point, scales
