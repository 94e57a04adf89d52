"""What a label says to a Gaussian belief about a margin, as in expectation propagation."""

from math import erfc, exp, pi, sqrt
from typing import NamedTuple

import numpy as np

from dfest_cli.core.arrays import Floats, Mask

# A label that is further against the belief than the first of these counts as one just so far.
_AGREEMENTS = np.linspace(-3, 4, 141)
_SURPRISES = np.array([sqrt(2 / pi) * exp(-z * z / 2) / erfc(-z / sqrt(2)) for z in _AGREEMENTS])


class StandIns(NamedTuple):
    """For each label, a measured margin and its variance that would move the belief as much."""

    targets: Floats
    noises: Floats

    @staticmethod
    def of(flipped: Mask, means: Floats, variances: Floats, blur: Floats | float) -> "StandIns":
        """From the belief without each label. `blur` is the variance of the boundary itself."""
        signs = np.where(flipped, 1.0, -1.0)
        totals = variances + blur
        agreements = np.clip(signs * means / np.sqrt(totals), *_AGREEMENTS[[0, -1]])
        surprises = np.interp(agreements, _AGREEMENTS, _SURPRISES)
        pulls = surprises + agreements
        targets = means + signs * np.sqrt(totals) / pulls
        return StandIns(targets, totals / (surprises * pulls) - variances)

    def halfway_to(self, other: "StandIns") -> "StandIns":
        """All labels are weighed again at once, which is stable only if each goes half the way."""
        precisions = 1 / self.noises + 1 / other.noises
        targets = (self.targets / self.noises + other.targets / other.noises) / precisions
        return StandIns(targets, 2 / precisions)
