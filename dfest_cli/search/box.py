"""The offsets that constraints allow."""

from dataclasses import dataclass

import numpy as np

from dfest_cli.core.arrays import Floats, Indices, Mask
from dfest_cli.search.steps import Result, Steps, relay
from dfest_cli.search.uniform import Ways


@dataclass(frozen=True, eq=False)
class Box:
    """Each feature lies between `lower` <= 0 and `upper` >= 0.

    The features in `stepped` are whole numbers: besides 0 they take only the offsets
    `(n - fraction) * step`, where `fraction` is how far the point itself is from whole.
    """

    lower: Floats
    upper: Floats
    stepped: Indices
    step: Floats
    fraction: Floats

    def project(self, offsets: Floats) -> Floats:
        """The allowed offsets nearest to these on the way to the origin, so never longer."""
        allowed: Floats = np.minimum(np.maximum(offsets, self.lower), self.upper)
        if len(self.stepped):
            wanted = allowed[..., self.stepped]
            way = np.sign(wanted)
            count = way * np.floor(way * (wanted / self.step + self.fraction) + 1e-9)
            reached = (count - self.fraction) * self.step
            allowed[..., self.stepped] = np.where(reached * way > 0, reached, 0)
        return allowed

    def ways(self) -> Ways:
        return Ways(np.sign(self.lower).astype(np.int8), np.sign(self.upper).astype(np.int8))

    def confine(self, steps: Steps[Result]) -> Steps[Result]:
        """Run a search along clusters inside the box.

        A ray counts as flipping only once every feature that it names has really moved. Else the
        top k would fill with one flip under many names.
        """

        def ask(offsets: Floats) -> Steps[Mask]:
            allowed = self.project(offsets)
            flipped: Mask = ((allowed != 0) == (offsets != 0)).all(axis=1)
            if flipped.any():
                flipped[flipped] = yield allowed[flipped]
            return flipped

        return relay(steps, ask)
