"""If the features' gains add up, the best point within each radius is a knapsack problem."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dfest_cli.core import Cost
from dfest_cli.core.arrays import Floats, Indices
from dfest_cli.search.nearest.tuning import COST_STEPS


class Profile(NamedTuple):
    """Moves of one feature, with the margin that each gains over leaving the feature alone."""

    coordinates: Indices
    moves: Floats
    gains: Floats

    def useful(self) -> "Profile":
        """Those that gain more than every cheaper one."""
        order = np.lexsort((-self.gains, np.abs(self.moves)))
        gains = self.gains[order]
        order = order[gains > np.maximum.accumulate(np.append(0, gains))[:-1]]
        return Profile(self.coordinates[order], self.moves[order], self.gains[order])


class Knapsack:
    """`gains` has the most that can be had at each of the evenly spaced `costs`."""

    def __init__(
        self, profiles: Sequence[Profile], cost: Cost, radius: float, most_changes: int | None
    ) -> None:
        self.costs = np.arange(COST_STEPS + 1) * cost.terms(np.array(radius)) / COST_STEPS
        self._counts = int(most_changes is not None)
        # By changes allowed and by cost. The left half stands for costs below 0.
        best = np.full(((most_changes or 0) + 1, 2 * COST_STEPS + 2), -np.inf)
        now = best[self._counts :, COST_STEPS + 1 :]
        best[:, COST_STEPS + 1 :] = 0
        earlier, places = best[: len(best) - self._counts], np.arange(COST_STEPS + 1, best.shape[1])
        self._stages = []
        for profile in profiles:
            in_steps = cost.terms(profile.moves) / self.costs[1]
            steps = np.minimum(in_steps + 0.7, COST_STEPS + 1).astype(np.intp)
            with_each = earlier[:, places - steps[:, None]] + profile.gains[:, None]
            choice, gains = with_each.argmax(axis=1), with_each.max(axis=1)
            self._stages.append((profile, steps, np.where(gains > now, choice, -1)))
            np.maximum(now, gains, out=now)
        self.gains: Floats = now[-1]

    def offsets(self, places: Indices, n_coordinates: int) -> Floats:
        """The moves that give the gains at these places."""
        offsets = np.zeros((len(places), n_coordinates))
        for offset, place in zip(offsets, places.tolist(), strict=True):
            layer = len(self._stages[0][2]) - 1 if self._stages else 0
            for profile, steps, choices in reversed(self._stages):
                if layer >= 0 and (choice := choices[layer, place]) >= 0:
                    offset[profile.coordinates[choice]] = profile.moves[choice]
                    place, layer = place - steps[choice], layer - self._counts
        return offsets
