"""A Gaussian process on each row's margins, or from labels on the margins that they imply.

Its kernel has a linear part, an additive part of ramps along each axis, which suits thresholds,
and a joint part for interactions. Labels enter by expectation propagation (Minka, 2001).
"""

from copy import copy
from typing import NamedTuple, Self

import numpy as np

from dfest_cli.core.arrays import Floats, Mask
from dfest_cli.search.labels import StandIns
from dfest_cli.search.nearest import tuning
from dfest_cli.search.nearest.options import Options
from dfest_cli.search.nearest.spaces import Spaces

IGNORED = 1e9  # A point with this much noise counts for nothing.
ROW_NOISE = 0.01  # From labels the row's own margin is taken to be -1, with this variance.
STEADY_BITS = 12
RAMPS = 8  # The additive part has so many along an axis, half of them on each side of the row.


def steady(values: Floats) -> Floats:
    """With few digits, so that another processor's last digit does not lead to other queries."""
    fractions, exponents = np.frexp(values)
    return np.asarray(np.ldexp(np.rint(fractions * 2**STEADY_BITS), exponents - STEADY_BITS))


class Evidence(NamedTuple):
    """(n, points) arrays about (n, points, d) offsets. The first point is the row itself.

    Attributes:
        targets, noises: what the process is to fit. From labels they stand in for the margins.
        ages: the queries asked since.
    """

    offsets: Floats
    margins: Floats
    targets: Floats
    noises: Floats
    ages: Floats


class _Features(NamedTuple):
    """Of (n, points) offsets: the linear and the additive ones, and the latter's squared length."""

    linear: Floats
    additive: Floats
    sizes: Floats


class Process:
    """It learns for each row how rough the margin is, and how much each feature counts."""

    def __init__(self, spaces: Spaces, offsets: Floats, margins: Floats, has_scores: bool) -> None:
        self.spaces = spaces
        self.has_scores = has_scores
        targets = np.where(margins > 0, 2.0, -2.0)
        targets[:, 0] = -1
        if has_scores:
            targets = np.where(np.isfinite(margins), margins, 0)
        shape = margins.shape
        self.evidence = Evidence(offsets, margins, targets, np.ones(shape), np.zeros(shape))
        self.relevance: Floats = np.ones((spaces.n_rows, spaces.n_features))
        self._roughness: Floats = np.ones((spaces.n_rows, 1))
        memory = tuning.MEMORY_A_FEATURE * spaces.n_features
        self._memory = int(np.clip(memory, tuning.LEAST_MEMORY, tuning.MOST_MEMORY))

    def copy(self) -> Self:
        """No array of a process is ever changed in place, so the two may share them."""
        return copy(self)

    def fit(self, base: Floats, radii: Floats, rng: np.random.Generator) -> None:
        """Around the (n, d) best flips, on the scale of the distances to beat."""
        self._forget(base, radii)
        self._lay_ramps(base, radii, rng)
        evidence = self.evidence
        is_near = (
            self.spaces.cost.distance(evidence.offsets) < tuning.FARTHEST_FITTED * radii[:, None]
        )
        is_used = np.isfinite(evidence.margins) & is_near
        self._known = self._features(evidence.offsets)
        self._own = evidence.targets[:, :1]
        self._fitted_roughness = self._roughness
        rises = np.where(is_used, evidence.targets - self._own, 0)

        noises = tuning.SCORE_NOISE * self._roughness if self.has_scores else evidence.noises
        noises = np.where(is_used, noises, IGNORED)
        if not self.has_scores:
            noises[:, 0] = ROW_NOISE
        kernel, rough = self._kernel_parts(self._known)
        kernel += rough
        diagonal = np.einsum("nii->ni", kernel)
        diagonal += noises + 1e-10 * diagonal
        self._inverse = np.linalg.inv(kernel)
        self._weights = _times(self._inverse, rises)

        self._variance = np.ones((len(radii), 1))
        if self.has_scores:
            explained = (self._weights * rises).sum(axis=1, keepdims=True)
            self._variance = np.abs(explained) / (is_used.sum(axis=1, keepdims=True) + 1e-9) + 1e-30
        else:
            self._revise_labels(noises, is_used)
        self._revise_roughness(rough)

    def predict(self, offsets: Floats) -> tuple[Floats, Floats]:
        """The margin's mean and deviation at each of (n, points, d) offsets."""
        features = self._features(offsets)
        kernel, rough = self._kernel_parts(features)
        kernel += rough
        own_rough = self._fitted_roughness * (features.sizes + tuning.JOINT)
        prior = 1 + (features.linear**2).sum(axis=2) + own_rough
        left = prior - np.einsum("nij,nij->ni", kernel @ self._inverse, kernel)
        deviations = np.sqrt(np.maximum(left, 1e-12) * self._variance)
        return steady(self._own + _times(kernel, self._weights)), steady(deviations)

    def gains(self, options: Options, moves: Floats) -> Floats:
        """What each option adds to the margin, going by the linear and the additive part."""
        n_rows, n_axes = len(moves), self.spaces.n_axes
        linear = (self._weights[:, None] @ self._known.linear)[:, 0]
        additive = (self._weights[:, None] @ self._known.additive)[:, 0]
        additive *= self._fitted_roughness

        ladders = options.ladders(moves).transpose(0, 2, 1)
        n_ramps = RAMPS * n_axes
        by_ramp = additive[:, :n_ramps].reshape(n_rows, 1, RAMPS, n_axes)
        on_ladders = (self._ramps(ladders) * by_ramp).sum(axis=2)
        on_ladders += ladders * (self._stretch * linear)[:, None, :n_axes]
        swaps = (self._stretch * self.spaces.upper)[:, n_axes:]
        of_swaps = swaps * (linear[:, n_axes:] + additive[:, n_ramps:])
        return steady(options.joined(on_ladders.transpose(0, 2, 1), of_swaps))

    def weigh_features(self, effects: Floats) -> None:
        """From the most that each of the (n, features) is seen to do within reach."""
        shares = np.minimum(effects / (effects.mean(1, keepdims=True) + 1e-300), tuning.MOST_EFFECT)
        wanted = tuning.LEAST_RELEVANCE + (1 - tuning.LEAST_RELEVANCE) * shares
        self.relevance = self.relevance + tuning.RELEVANCE_PACE * (wanted - self.relevance) * (
            effects > 0
        )

    def learn(self, offsets: Floats, margins: Floats, means: Floats, deviations: Floats) -> None:
        """The last two are what `predict` gave for these offsets."""
        targets, noises = self._from_labels(margins, means, deviations**2)
        if self.has_scores:
            targets = np.where(np.isfinite(margins), margins, 0)
        older = self.evidence._replace(ages=self.evidence.ages + margins.shape[1])
        new = Evidence(offsets, margins, targets, noises, np.zeros(margins.shape))
        self.evidence = Evidence(
            *(np.concatenate(pair, 1) for pair in zip(older, new, strict=True))
        )

    def _forget(self, base: Floats, radii: Floats) -> None:
        """It keeps the points that are new, near the base, and as labels the most telling."""
        evidence = self.evidence
        if evidence.ages.shape[1] <= self._memory:
            return
        apart = self.spaces.cost.distance(evidence.offsets - base[:, None]) / radii[:, None]
        worths = -np.log1p(evidence.ages / self._memory) - np.log(apart + 0.2) / 2
        if not self.has_scores:
            worths -= np.log(evidence.noises + 0.01) / 2
        worths[apart == 0] = IGNORED
        worths[np.isinf(evidence.margins)] = -np.inf
        worths[:, 0] = np.inf
        kept = np.argsort(-steady(worths), axis=1, kind="stable")[:, : self._memory]
        self.evidence = Evidence(*(each[np.arange(len(kept))[:, None], kept] for each in evidence))

    def _lay_ramps(self, base: Floats, radii: Floats, rng: np.random.Generator) -> None:
        """They meet at the base's own move, and at random on either side of it."""
        spaces, n_axes = self.spaces, self.spaces.n_axes
        self._radii = radii[:, None]
        own = np.abs(base[:, :n_axes]) / self._radii
        middle = np.where(own > 0, np.clip(own, 1e-6, 1), rng.uniform(0.15, 0.35, n_axes))
        inner = middle * rng.uniform(0.4, 0.95, n_axes)
        outer = middle + (1.1 - middle) * rng.uniform(0.2, 0.8, n_axes)
        last = np.full(own.shape, tuning.LAST_RAMP_ENDS)
        ends = np.stack([np.zeros(own.shape), inner, middle, outer, last], axis=1)
        self._ramp_lows = np.hstack([ends[:, :-1], -ends[:, 1:]])[:, None]
        self._ramp_highs = np.hstack([ends[:, 1:], -ends[:, :-1]])[:, None]

        weights = np.sqrt(self.relevance[:, spaces.feature_of])
        self._ramp_weights = weights[:, None, None, :n_axes] / np.sqrt(
            self._ramp_highs - self._ramp_lows
        )
        self._stretch = weights / self._radii
        costs = spaces.upper[:, n_axes:]
        lengths = np.clip(costs / self._radii, *tuning.SWAP_LENGTHS)
        self._stretch[:, n_axes:] = weights[:, n_axes:] * lengths / costs

    def _ramps(self, moves: Floats) -> Floats:
        """As (n, points, ramps, axes). Their products are those of a Brownian motion."""
        shares = (moves / self._radii[..., None])[:, :, None]
        ramps = np.maximum(shares, self._ramp_lows)
        np.minimum(ramps, self._ramp_highs, out=ramps)
        ramps -= np.clip(0, self._ramp_lows, self._ramp_highs)
        ramps *= self._ramp_weights
        return np.asarray(ramps)

    def _features(self, offsets: Floats) -> _Features:
        n_axes = self.spaces.n_axes
        limit = tuning.FARTHEST_FITTED * tuning.MOST_EFFECT
        linear = np.clip(offsets * self._stretch[:, None], -limit, limit)
        ramps = self._ramps(offsets[..., :n_axes]).reshape(*offsets.shape[:2], -1)
        additive = np.concatenate([ramps, linear[..., n_axes:]], axis=2)
        return _Features(linear, additive, np.einsum("nij,nij->ni", additive, additive))

    def _kernel_parts(self, features: _Features) -> tuple[Floats, Floats]:
        """Between these and the known points: the linear part, and the two rough ones together."""
        known = self._known
        rough = features.additive @ known.additive.transpose(0, 2, 1)
        joint = 2 * rough
        joint -= features.sizes[:, :, None] - np.log(tuning.JOINT)
        joint -= known.sizes[:, None]
        rough += np.exp(joint, out=joint)
        rough *= self._fitted_roughness[..., None]
        linear = features.linear @ known.linear.transpose(0, 2, 1)
        linear += 1
        return linear, rough

    def _revise_labels(self, noises: Floats, is_used: Mask) -> None:
        """Each label is weighed again against what all the others say of its point."""
        evidence = self.evidence
        precisions = np.maximum(np.einsum("nii->ni", self._inverse), 1 / IGNORED)
        means = evidence.targets - self._weights / precisions
        variances = np.maximum(1 / precisions - noises, 1e-9)
        revised = self._from_labels(evidence.margins, means, variances)
        revised = revised.halfway_to(StandIns(evidence.targets, evidence.noises))
        is_used[:, 0] = False
        self.evidence = evidence._replace(
            targets=np.where(is_used, revised.targets, evidence.targets),
            noises=np.where(is_used, revised.noises, evidence.noises),
        )

    def _from_labels(self, margins: Floats, means: Floats, variances: Floats) -> StandIns:
        return StandIns.of(margins > 0, means, variances, tuning.LABEL_NOISE**2 * self._roughness)

    def _revise_roughness(self, rough: Floats) -> None:
        """By MacKay's rule: what the rough parts explain, over what they were expected to."""
        explained = (_times(rough, self._weights) * self._weights).sum(axis=1, keepdims=True)
        expected = np.einsum("nij,nij->n", rough, self._inverse)[:, None] * self._variance
        factor = np.clip(explained / (np.abs(expected) + 1e-300), 1 / 3, 3) ** tuning.ROUGHNESS_PACE
        self._roughness = steady(np.clip(self._roughness * factor, *tuning.ROUGHNESS_RANGE))


def _times(matrices: Floats, vectors: Floats) -> Floats:
    return np.asarray((matrices @ vectors[..., None])[..., 0])
