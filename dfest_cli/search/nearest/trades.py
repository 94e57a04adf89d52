"""Guesses at nearer or simpler flips, made from known ones. One query tests each."""

import numpy as np

from dfest_cli.core import Space
from dfest_cli.core.arrays import Floats, Indices
from dfest_cli.core.steps import Steps
from dfest_cli.search.nearest.frontier import Frontier
from dfest_cli.search.nearest.tightening import bisect, stretched, try_paths, with_feature
from dfest_cli.search.nearest.tuning import BEYOND


def strengths(frontier: Frontier, flip: Floats) -> Steps[Floats]:
    """For every rise, then every fall: how much of this flip one far move can replace.

    The flip must not be tightened: from a tree's corner, all thresholds are lost at once.
    """
    d, far = frontier.n_features, _far(frontier)

    def helped(moves: Indices, shares: Floats) -> Floats:
        return with_feature(
            flip * shares[:, :, None], moves % d, np.where(moves < d, far, -far)[:, None]
        )

    helps = np.flatnonzero(
        (yield from try_paths(frontier, helped, np.arange(2 * d), np.array([0.95])))
    )
    replaced = np.zeros(2 * d)
    replaced[helps] = 1 - (yield from bisect(frontier, helped, helps, rounds=2, end=0.95))
    return replaced


def trades(
    frontier: Frontier, known: Floats, strength: Floats, count: int, rng: np.random.Generator
) -> Floats:
    """Known flips, given nearest first, with change moved from some features to others."""
    d, members, distances_to_beat = (
        frontier.n_features,
        frontier.members(),
        frontier.distances_to_beat(),
    )
    near = np.concatenate([members[-1:], members[-1:], known[:4]])
    from_near = rng.random((count, 1)) < 0.6
    guesses = np.where(from_near, rng.choice(near, count), rng.choice(members, count))
    lines = np.arange(count)

    for share in (0.95, 0.35):  # most give up all or part of one feature, and some of two
        feature = (rng.random(guesses.shape) * (guesses != 0)).argmax(axis=1)
        kept = np.maximum(rng.uniform(-1, 1, count), 0)
        guesses[lines, feature] *= np.where(rng.random(count) < share, kept, 1)

    # Some borrow a value or two from another flip: on trees, these sit right at thresholds.
    donors = rng.choice(known, count)
    borrows = rng.random(count) < 0.4
    rate = borrows * 2 / np.maximum(Space.changes(donors), 2)
    guesses = np.where((donors != 0) & (rng.random(guesses.shape) < rate[:, None]), donors, guesses)

    # The others spend what they saved on one or two features that have been of use.
    odds = _usefulness(frontier, known, strength)
    n_spent = (rng.random((count, 1)) < [0.8, 0.3]).sum(axis=1) * ~borrows
    radii = distances_to_beat[np.minimum(Space.changes(guesses) + n_spent, d)] * (1 + BEYOND / 2)
    cost = frontier.space.cost
    spare = np.maximum(cost.terms(radii) - cost.terms(cost.distance(guesses)), 0)
    spare /= np.maximum(n_spent, 1)
    for turn in range(2):
        line = lines[n_spent > turn]
        falls, feature = np.divmod(rng.choice(2 * d, len(line), p=odds), d)
        way = 1 - 2 * falls
        already = np.maximum(guesses[line, feature] * way, 0)
        guesses[line, feature] = way * cost.distance_of_sum(cost.terms(already) + spare[line])

    guesses = guesses[guesses.any(axis=1)]
    radii = distances_to_beat[Space.changes(guesses)] * (1 + BEYOND * rng.random(len(guesses)))
    return frontier.space.project(stretched(frontier, guesses, radii.clip(max=frontier.max_radius)))


def sparse_guesses(
    frontier: Frontier, strength: Floats, count: int, rng: np.random.Generator
) -> Floats:
    """A few strong features moved far, in search of a flip with fewer changes than any known."""
    d = frontier.n_features
    # A move that known flips already make has little left to replace, yet may be the strongest.
    members = frontier.members()
    used = np.concatenate([members > 0, members < 0], axis=1).mean(axis=0)
    worth = strength + used * strength.max() * rng.random((count, 1)) + 0.01
    # Adding Gumbel noise and sorting draws without replacement, here by worth to a power.
    power = rng.uniform(1, 5, (count, 1))
    draws = power * np.log(worth) + rng.gumbel(size=(count, 2 * d))
    ways = np.where(draws[:, :d] > draws[:, d:], 1, -1)
    ranks = np.argsort(np.argsort(-np.maximum(draws[:, :d], draws[:, d:])))
    sizes = np.maximum(frontier.fewest_changes - rng.choice([0, 1, 1, 1, 2], (count, 1)), 1)
    reach = _far(frontier) * rng.uniform(0.4, 1.2, (count, d))
    guesses = frontier.space.project(np.where(ranks < sizes, ways * reach, 0))
    return guesses[(frontier.space.distance(guesses) <= frontier.max_radius) & guesses.any(axis=1)]


def _far(frontier: Frontier) -> float:
    """A move that crosses most of a feature's range."""
    twice_the_nearest = 2 * float(frontier.distances_to_beat()[-1])
    return min(max(frontier.space.unit, twice_the_nearest), frontier.max_radius / 2)


def _usefulness(frontier: Frontier, known: Floats, strength: Floats) -> Floats:
    """Odds for every rise, then every fall: high for those that are strong or in known flips."""
    unit = known / frontier.space.distance(known)[:, None]
    usual = np.concatenate([np.maximum(unit, 0).sum(axis=0), np.maximum(-unit, 0).sum(axis=0)])
    room = np.concatenate([frontier.space.upper > 0, frontier.space.lower < 0])
    odds: Floats = usual / usual.sum() + strength / (strength.sum() + 1e-9) + 0.3 / len(usual)
    odds *= room
    return odds / float(odds.sum())
