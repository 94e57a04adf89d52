"""Small random changes to a flip's numbers. A durable flip survives them."""

import numpy as np

from dfest_cli.core.arrays import Floats
from dfest_cli.core.space import Space


def random_nudges(space: Space, count: int, length: float, rng: np.random.Generator) -> Floats:
    """(count, numbers) moves in any direction, each at this distance."""
    nudges = rng.normal(size=(count, space.n_numbers))
    return np.asarray(nudges * (length / space.distance(nudges))[:, None])


def nudged(space: Space, flip: Floats, nudges: Floats) -> Floats:
    """The flip after each nudge, with its numbers at the nearest values that they may take."""
    n = space.n_numbers
    half_steps = np.where(space.discrete[:n], space.least_moves[:n] / 2, 0)
    offsets = np.tile(flip, (len(nudges), 1))
    offsets[:, :n] += nudges
    offsets[:, :n] += np.sign(offsets[:, :n]) * half_steps
    return space.project(offsets)
