"""Hill climbing on the score, with random restarts."""

from contextlib import suppress

import numpy as np

from dfest_cli.core import BudgetExceeded, Explanation, Oracle, Problem, directions
from dfest_cli.core.arrays import Clusters, Floats
from dfest_cli.core.flips import FlipPool
from dfest_cli.explainers.peers import MostQueries, along, flipping_points, shrunk
from dfest_cli.search.clusters.moves import moves_from

RADIUS = 0.3
MUTANTS = 32
BISECTIONS = 12
PATIENCE = 12  # generations without a gain, before a restart


def explain(
    problem: Problem,
    rng: np.random.Generator,
    *,
    samples: MostQueries = 8000,
) -> Explanation:
    """Climbs the score at one radius over clusters; for the nearest flip, shrinks that radius."""
    climb = _over_clusters if problem.task == "clusters" else _over_offsets
    return climb(problem, rng, samples)


def _points_left(oracle: Oracle, samples: int) -> int:
    return oracle.affordable(max(0, samples - oracle.queries))


def _over_clusters(problem: Problem, rng: np.random.Generator, samples: int) -> Explanation:
    d, k, oracle = problem.n_features, problem.top_k, problem.oracle
    seen: dict[bytes, float] = {}
    expanded: set[bytes] = set()

    def scored(clusters: Clusters) -> Floats:
        new = {c.tobytes(): c for c in clusters if c.any() and c.tobytes() not in seen}
        paid = list(new)[: max(0, _points_left(oracle, samples) - BISECTIONS)]
        if paid:
            offsets = directions(np.array([new[key] for key in paid])) * RADIUS
            seen.update(zip(paid, oracle.margins(offsets).tolist(), strict=True))
        if len(paid) < len(new):
            raise BudgetExceeded
        return np.array([seen.get(c.tobytes(), -np.inf) for c in clusters])

    def best() -> list[bytes]:
        return sorted(seen, key=seen.__getitem__, reverse=True)[:k]

    def climb(here: Clusters) -> None:
        while here.tobytes() not in expanded:
            expanded.add(here.tobytes())
            moves = moves_from(here[None], reversals=True)
            neighbours = moves.applied_to(here[None])
            scores, own = scored(neighbours), scored(here[None])[0]
            better = np.argsort(scores)[np.sort(scores) > own]
            if not len(better):
                return
            together = np.tile(here, (2, 1))  # every move that helps, and the better half of them
            for line, some in zip(together, (better, better[len(better) // 2 :]), strict=True):
                line[moves.feature[some]] = moves.value[some]
            options = np.concatenate([together, neighbours[better[-1:]]])
            here = options[scored(options).argmax()]

    with suppress(BudgetExceeded):
        for _ in range(min(oracle.affordable(samples) // d, 2**d)):
            climb(rng.choice(np.array([-1, 1], dtype=np.int8), d))
            while waiting := [key for key in best() if key not in expanded]:
                climb(np.frombuffer(waiting[0], dtype=np.int8))
    clusters = np.array([np.frombuffer(key, dtype=np.int8) for key in best()]).reshape(-1, d)
    flips = along(problem, directions(clusters[:1]) * RADIUS, oracle.affordable(BISECTIONS))
    return Explanation(
        clusters, FlipPool.of(flips, problem.space.cost, ranks=np.arange(len(flips)))
    )


def _over_offsets(problem: Problem, rng: np.random.Generator, samples: int) -> Explanation:
    space, oracle, d = problem.space, problem.oracle, problem.n_features
    flips = flipping_points(problem, 1, rng)
    radius = float(space.distance(flips).min(initial=space.unit))
    here, height, idle = flips.sum(axis=0), -np.inf, 0
    while count := min(MUTANTS, _points_left(oracle, samples)):
        mutants = np.tile(here, (count, 1))
        for _ in range(2):  # each redraws, or nudges, or drops one or two features
            at = (
                np.arange(count),
                np.where(
                    rng.random(count) < 0.5,
                    rng.integers(d, size=count),
                    rng.choice(np.append(here.nonzero()[0], 0), count),
                ),
            )
            size = radius * rng.choice([0, 0.03, 0.1, 0.3, 1], count) * rng.normal(size=count)
            size = np.sign(size) * np.maximum(np.abs(size), space.least_moves[at[1]])
            mutants[at] = np.where(rng.random(count) < 0.25, 0, mutants[at] + size)
        mutants = shrunk(space, mutants, radius * 0.98 ** rng.choice([1, 1, 1, 5, 20], count))
        margins = oracle.margins(mutants)
        top, idle = int(margins.argmax()), idle + 1
        if margins[top] > 0:
            top = int(np.where(margins > 0, space.distance(mutants), np.inf).argmin())
            flips, radius = mutants[[top]], float(space.distance(mutants[top]))
            here, height, idle = mutants[top], -np.inf, 0
        elif margins[top] > height:
            here, height, idle = mutants[top], margins[top], 0
        elif idle >= PATIENCE:
            here, height, idle = flips.sum(axis=0) * (rng.random(d) < 0.5), -np.inf, 0
    return Explanation.from_flips(flips)
