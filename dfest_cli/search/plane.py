"""The normal of a flat boundary, fitted to labels. Each query halves what is still in doubt.

The belief about the plane `weights . z = 1` is a Gaussian. All queries are equally far from the
row, where a boundary that curves evenly is as flat as a plane is.
"""

from collections.abc import Callable
from math import ceil, pi, sqrt

import numpy as np

from dfest_cli.core.arrays import Floats, Mask, lengths
from dfest_cli.core.steps import Asking
from dfest_cli.search.labels import StandIns

FULL_COVARIANCE = 300  # Past so many features only the variances are kept, to stay linear in d.
PRIOR = 2.0  # This is a weight's deviation, over that of a plane that faces the first flip.
BLUR = 1e-6  # The boundary may stray from the plane with this variance.
REVISED, SWEEPS = 6, 4  # The last so many labels a feature are weighed again, so often a call.
CORRECTIONS = 6
HALVED = 2 / pi  # An even chance takes this share off the variance of what it asks about.


def fitted_weights(
    flip: Floats,
    queries: int,
    calls: int,
    rng: np.random.Generator,
    allowed: Callable[[Floats], Floats] | None = None,
) -> Asking[Floats]:
    """From a flip near the boundary. `allowed` makes offsets whose first coordinates are fitted."""
    d = len(flip)
    if not flip.any():
        return flip
    plane = (_FullPlane if d <= FULL_COVARIANCE else _Plane)(flip)
    count = max(2, ceil(queries / calls))
    for spent in range(0, queries, count):
        offsets = plane.questions(min(count, queries - spent), rng)
        if allowed:
            offsets = _allowed_on_plane(offsets, plane.weights, allowed)
        margins = yield offsets
        is_seen = np.isfinite(margins)
        plane.learn(offsets[is_seen, :d], margins[is_seen] > 0)
    return plane.weights


def _allowed_on_plane(
    points: Floats, weights: Floats, allowed: Callable[[Floats], Floats]
) -> Floats:
    """A bound may take a point off the plane, and the other features then bring it back."""
    offsets = allowed(points)
    for _ in range(CORRECTIONS):
        points = offsets[:, : len(weights)]
        offsets = allowed(points + np.outer(1 - points @ weights, weights) / (weights @ weights))
    return offsets


class _Plane:
    """It starts from a flip near the boundary. It keeps only each weight's own variance."""

    def __init__(self, flip: Floats) -> None:
        self._radius = float(lengths(flip))
        self.weights: Floats = flip / self._radius**2
        self._variances: Floats = np.full(len(flip), (PRIOR / self._radius) ** 2)

    def questions(self, count: int, rng: np.random.Generator) -> Floats:
        return self._on_plane(rng.normal(size=(count, len(self.weights))))

    def learn(self, offsets: Floats, flipped: Mask) -> None:
        for offset, label in zip(offsets, flipped, strict=True):
            spread = self._variances * offset
            mean, variance = self.weights @ offset - 1, spread @ offset
            target, noise = StandIns.of(label, mean, variance, BLUR)
            self.weights = self.weights + spread * (target - mean) / (variance + noise)
            self._variances -= spread**2 / (variance + noise)

    def _on_plane(self, ways: Floats) -> Floats:
        """The points that lie in these directions from the plane's nearest point."""
        size = float(lengths(self.weights))
        normal = self.weights / size
        height = min(1 / size, 0.9 * self._radius)
        aside = ways - np.outer(ways @ normal, normal)
        aside *= sqrt(self._radius**2 - height**2) / (lengths(aside)[:, None] + 1e-300)
        return np.asarray(height * normal + aside)


class _FullPlane(_Plane):
    """It keeps the whole covariance, and weighs earlier labels again as later ones come in."""

    def __init__(self, flip: Floats) -> None:
        super().__init__(flip)
        d = len(flip)
        self._covariance: Floats = self._variances * (
            np.eye(d) - 0.99 * np.outer(flip, self.weights)
        )
        # These two sum up the first belief and the labels that are no longer weighed again.
        self._precision: Floats = np.linalg.inv(self._covariance)
        self._pull: Floats = self._precision @ self.weights
        self._offsets: Floats = np.empty((0, d))
        self._flipped: Mask = np.empty(0, dtype=bool)
        self._stand_ins = StandIns(np.empty(0), np.empty(0))

    def questions(self, count: int, rng: np.random.Generator) -> Floats:
        """Each lies where the doubt will be large once the earlier ones are known."""
        covariance = self._covariance.copy()
        points = rng.normal(size=(count, len(covariance)))
        for point in points:
            point[:] = self._on_plane((covariance @ point)[None])[0]
            spread = covariance @ point
            covariance -= spread[:, None] * spread * (HALVED / (spread @ point + 1e-300))
        return points

    def learn(self, offsets: Floats, flipped: Mask) -> None:
        new = StandIns.of(flipped, *self._heights(offsets), BLUR)
        self._offsets = np.concatenate([self._offsets, offsets])
        self._flipped = np.append(self._flipped, flipped)
        self._stand_ins = StandIns(*map(np.append, self._stand_ins, new))
        self._settle_the_oldest()
        self._fit()
        for _ in range(SWEEPS):
            means, variances = self._heights(self._offsets)
            targets, noises = self._stand_ins
            without = 1 / np.maximum(1 / variances - 1 / noises, 1e-6 / variances)
            means_without = without * (means / variances - targets / noises)
            revised = StandIns.of(self._flipped, means_without, without, BLUR)
            self._stand_ins = self._stand_ins.halfway_to(revised)
            self._fit()

    def _heights(self, offsets: Floats) -> tuple[Floats, Floats]:
        """The mean and the variance of how far each is past the plane."""
        variances = np.einsum("ij,ij->i", offsets @ self._covariance, offsets)
        return offsets @ self.weights - 1, np.maximum(variances, 1e-30)

    def _with_labels(self, which: slice) -> tuple[Floats, Floats]:
        offsets = self._offsets[which]
        weighed = offsets.T / self._stand_ins.noises[which]
        heights = self._stand_ins.targets[which] + 1
        return self._precision + weighed @ offsets, self._pull + weighed @ heights

    def _fit(self) -> None:
        precision, pull = self._with_labels(slice(None))
        self._covariance = np.linalg.inv(precision)
        self.weights = self._covariance @ pull

    def _settle_the_oldest(self) -> None:
        count = max(0, len(self._flipped) - REVISED * len(self.weights))
        self._precision, self._pull = self._with_labels(slice(count))
        self._offsets, self._flipped = self._offsets[count:], self._flipped[count:]
        self._stand_ins = StandIns(*(each[count:] for each in self._stand_ins))
