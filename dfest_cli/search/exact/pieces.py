"""A linear model, as what each feature adds to the scores. A scorecard is a sum of flat pieces."""

from dataclasses import dataclass

import numpy as np

from dfest_cli.core.arrays import Floats, Indices
from dfest_cli.core.inside import Weights
from dfest_cli.search.exact.profiles import Profile


@dataclass(frozen=True, eq=False)
class Pieces:
    """Within piece p, a move gains `constants[p] + slope * move`. Staying put gains nothing.

    Attributes:
        first, last, nearest: for each piece, places among the profile's values.
    """

    profile: Profile
    first: Indices
    last: Indices
    nearest: Indices
    constants: Floats
    slope: Floats

    @classmethod
    def of(cls, profile: Profile, plane: Weights, own: Floats) -> "Pieces":
        moves = profile.moves
        gains = (profile.cells - own[profile.outputs]) @ plane.weights[profile.outputs]
        first = np.flatnonzero(np.append(True, ~profile.joined))
        last = np.append(first[1:], len(moves)) - 1
        piece = np.append(0, np.cumsum(~profile.joined))
        nearest = np.lexsort((np.abs(moves), piece))[first]

        widest = int(np.argmax(moves[last] - moves[first]))
        width = moves[last[widest]] - moves[first[widest]]
        slope = (gains[last[widest]] - gains[first[widest]]) / (width or 1.0)
        return cls(
            profile, first, last, nearest, gains[nearest] - slope * moves[nearest, None], slope
        )

    @property
    def is_flat(self) -> bool:
        return not self.slope.any()

    def gains_at(self, values: Floats, own: float) -> Floats:
        """(n, scores), for values within the pieces."""
        profile = self.profile
        piece = profile.values[self.first].searchsorted(values, side="right") - 1
        gains = self.constants[piece]
        if profile.lattice:
            gains = gains + self.slope * ((values - own) / profile.lattice.axis.scale)[:, None]
        return np.asarray(np.where((values != own)[:, None], gains, 0))

    def gains_at_ends(self) -> Floats:
        """At the `first` and then the `last` of each piece."""
        moves = self.profile.moves[np.append(self.first, self.last)]
        return np.asarray(np.vstack([self.constants] * 2) + self.slope * moves[:, None])
