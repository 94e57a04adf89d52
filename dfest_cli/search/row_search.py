"""All that `explain` wants to know about one row, as one search within one budget."""

from dataclasses import dataclass

import numpy as np

from dfest_cli.core.arrays import Floats, batches, lengths
from dfest_cli.core.clusters import axes
from dfest_cli.search import nearest, uniform
from dfest_cli.search.cluster_search import ClusterSearch
from dfest_cli.search.frontier import Frontier
from dfest_cli.search.rays import first_flips, measure
from dfest_cli.search.steps import Budget, Result, Steps, done, together

# Shares of an ample budget. The rest goes to the search for the nearest flips.
CLUSTERS, SINGLES, DATA, POLISH = 0.36, 0.15, 0.25, 0.05
_AXIS_RADII = 2.5 ** -np.arange(5, -1, -1.0)


@dataclass(frozen=True)
class RowFlips:
    interactions: Floats  # (k, d), best first
    simplest: Floats  # by number of changes
    nearest: Floats  # (1, d), or empty
    alone: Floats  # (2, d): the distance at which each feature's rise, and its fall, flips


def usual_budget(n_features: int, top_k: int) -> int:
    return max(8000, 250 * n_features) + round(_longer_listing(n_features, top_k))


def search_row(
    frontier: Frontier, background: Floats, top_k: int, budget: Budget, rng: np.random.Generator
) -> Steps[RowFlips]:
    """The parts run side by side, as calls cost more than rows."""
    box, d = frontier.box, frontier.n_features
    background = box.project(background)
    search = ClusterSearch(d, top_k, frontier.max_radius, rng, ways=box.ways())
    longer = budget.left * _longer_listing(d, top_k) / usual_budget(d, top_k)
    usual = budget.left - longer
    for_clusters = Budget(CLUSTERS * usual + longer)

    def on_clusters(steps: Steps[Result]) -> Steps[Result]:
        return budget.spend(for_clusters.spend(box.confine(steps)))

    def best_clusters() -> Floats:
        flips = box.project(search.ranking.rays[search.ranking.top(40)].offsets())
        frontier.offer(flips)
        return flips

    _, alone, rows = yield from together(
        on_clusters(search.begin(background)),
        budget.spend(_singles(frontier, Budget(min(max(SINGLES * usual, 40 * d), usual / 2)))),
        budget.spend(uniform.other_side(background, 4), DATA * usual),
    )
    frontier.offer(rows)
    finishing = on_clusters(search.finish())
    if not len(best_clusters()) and not frontier.found:  # restarts are then the only hope
        rays = yield from finishing
        if not len(best_clusters()):
            return RowFlips(rows[:0], rows[:0], rows[:0], alone)
        finishing, for_clusters.left = done(rays), 0

    seeds = _spread_out(np.concatenate([frontier.nearest()[None], best_clusters()]))
    improving = nearest.improve(frontier, np.concatenate([seeds, rows[:2]]), best_clusters, rng)
    kept_back = for_clusters.left + POLISH * usual
    rays, _ = yield from together(finishing, budget.spend(improving, budget.left - kept_back))
    best_clusters()
    yield from budget.spend(nearest.polish(frontier))
    interactions = box.project(rays.offsets())
    return RowFlips(interactions, frontier.simplest(), frontier.nearest()[None], alone)


def _longer_listing(n_features: int, top_k: int) -> float:
    """Queries for the clusters past the usual eight: their neighbours, and their distances."""
    return max(0, top_k - 8) * (4 * n_features + 100)


def _singles(frontier: Frontier, budget: Budget) -> Steps[Floats]:
    """Each feature alone, out to its own bound; all NaN if the budget ends first."""
    box, d = frontier.box, frontier.n_features
    room = np.minimum(np.concatenate([box.upper, -box.lower]), frontier.max_radius)
    ample = budget.left >= 32 * d
    radii = room[room > 0, None] * (_AXIS_RADII if ample else 1)
    rays = yield from budget.spend(box.confine(first_flips(axes(d)[room > 0], radii)))
    yield from budget.spend(box.confine(measure(rays, 1e-4 if ample else 0.02)))
    alone = np.full((2, d), np.inf)
    for batch in batches(len(rays), d):
        flips = box.project(rays[batch].offsets())
        frontier.offer(flips)
        moves = flips.sum(axis=1)
        alone[(moves < 0).astype(int), np.abs(flips).argmax(axis=1)] = np.abs(moves)
    return alone if budget.left >= 1 else alone * np.nan


def _spread_out(flips: Floats, count: int = 4) -> Floats:
    """The first flip, and those that point farthest from it and from each other."""
    unit = flips / lengths(flips)[:, None]
    chosen = [0]
    for _ in range(count - 1):
        chosen.append(int((unit @ unit[chosen].T).max(axis=1).argmin()))
    return flips[np.unique(chosen)]
