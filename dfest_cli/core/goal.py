"""What counts as a flip."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from dfest_cli.core.arrays import Floats, Labels, Mask, Output
from dfest_cli.core.labels import is_named
from dfest_cli.core.margins import EASING

# The same model's outputs may differ by this much, as between batches, processors or replicas.
NOISE = 1e-6
RELATIVE_NOISE = 1e-5
TINY = 1e-300  # It keeps a division by zero finite.
LARGEST_EXPONENT = 700  # Past this, `exp` overflows.


@dataclass(frozen=True, eq=False)
class Goal:
    """For a classifier: any label but the row's own, or else the `target` class.

    Attributes:
        own: the row's own label, in an array of one. `around` sets it.
        classes: the label for each column of probabilities. Without it they go by number.
        threshold: if given, the label is the class in the column `positive` wherever its
            probability is that high, and elsewhere the likeliest other class.
        target_is_unseen: true until the model has been seen to give the target. Its spelling is
            not known till then, so it matches a label in any letter case.
        votes: whether probabilities add up as they are, and not as log-odds.
    """

    own: Any = None
    target: Any = None
    classes: Labels | None = None
    threshold: float | None = None
    positive: int = 1
    target_is_unseen: bool = False
    votes: bool = False

    def around(self, output: Output) -> Self:
        """The goal for the row at which the model gave this output."""
        return replace(self, own=self.labels(output)[:1])

    def labels(self, output: Output) -> Labels:
        if output.ndim == 1:
            return output
        columns: Labels = self._standing(output).argmax(axis=1)
        return columns if self.classes is None else self.classes[columns]

    def reached(self, output: Output) -> Mask:
        labels = self.labels(output)
        if self.target is None:
            return np.asarray(labels != self.own, dtype=bool)
        listed = labels.tolist()
        any_case = self.target_is_unseen
        wanted = {label for label in set(listed) if is_named(label, self.target, any_case)}
        return np.array([label in wanted for label in listed], dtype=bool)

    def same(self, labels: Labels, others: Labels) -> Mask:
        """Whether the model said the same in each place."""
        return np.asarray(labels == others, dtype=bool)

    def among(self, labels: Sequence[Any]) -> Self:
        """The goal for a model that has given these labels to other rows."""
        return self

    def score(self, scores: Output) -> Floats:
        """The strongest class that flips against the strongest that does not; 0.5 is a tie."""
        flipping = self.reached(self.classes_of(scores.shape[1]))
        strengths = self._strengths(scores)
        rival = strengths[:, flipping].max(axis=1, initial=0)
        own = strengths[:, ~flipping].max(axis=1, initial=0)
        return np.asarray(rival / (rival + own + TINY))

    @property
    def score_noise(self) -> float:
        """How far `score` may move when the model's output moves only by noise."""
        if self.threshold is None:
            return 2 * NOISE
        return NOISE / min(self.threshold, 1 - self.threshold)

    def lead(self, scores: Output, label: Any) -> Floats:
        """The lead of `label` over the own one, on the scale on which the model adds effects."""
        classes = self.classes_of(scores.shape[1]).tolist()
        if label not in classes or self.own[0] not in classes:
            return np.full(len(scores), np.nan)
        rival = scores[:, classes.index(label)]
        own = scores[:, classes.index(self.own[0])]
        if self.votes:
            return np.asarray(rival - own)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray(np.log(rival) - np.log(own))

    def without_far_end(self) -> Self:
        """The goal that is also reached by passing right through this one."""
        return self

    def levels(self, scores: Output) -> Floats:
        """As (n, outputs), on the scale on which the margin is a weighted sum of them."""
        return np.asarray(np.log(scores + EASING))

    def weights(self, levels: Floats) -> Floats:
        """Those of that sum, at each of these (n, outputs) levels: the rival against the own."""
        flipping = self.reached(self.classes_of(levels.shape[1]))
        rival = np.where(flipping, levels, -np.inf).argmax(axis=1)
        own = np.where(flipping, -np.inf, levels).argmax(axis=1)
        unit = np.eye(levels.shape[1])
        return np.asarray(unit[rival] - unit[own])

    def classes_of(self, n_columns: int) -> Labels:
        return np.arange(n_columns) if self.classes is None else self.classes

    def _standing(self, probabilities: Floats) -> Floats:
        """Numbers whose largest in each row marks the label."""
        if self.threshold is None:
            return probabilities
        standing = probabilities.copy()
        is_positive = probabilities[:, self.positive] >= self.threshold
        standing[:, self.positive] = np.where(is_positive, np.inf, -np.inf)
        return standing

    def _strengths(self, probabilities: Floats) -> Floats:
        """The probabilities, weighted so that the positive class ties at the threshold."""
        if self.threshold is None:
            return probabilities
        positive = probabilities[:, self.positive]
        others = np.delete(probabilities, self.positive, axis=1)
        # The likeliest other class stands for them all, as it wins wherever the positive loses.
        weight = others.sum(axis=1) / (others.max(axis=1) + TINY)
        strengths: Floats = probabilities * weight[:, None]
        strengths[:, self.positive] = positive * (1 - self.threshold) / self.threshold
        return strengths


@dataclass(frozen=True, eq=False)
class RangeGoal(Goal):
    """For a regressor: a value from `lowest` to `highest`. Its labels and scores are its values.

    Attributes:
        usual_size: that of the model's values, where it is known. A value near 0 may be a sum of
            terms that large, and then has their noise.
    """

    lowest: float = -np.inf
    highest: float = np.inf
    usual_size: float = 0.0

    def among(self, labels: Sequence[Any]) -> Self:
        return replace(self, usual_size=float(np.median(np.abs(labels))))

    def reached(self, output: Output) -> Mask:
        return np.asarray((output >= self.lowest) & (output <= self.highest), dtype=bool)

    def same(self, labels: Labels, others: Labels) -> Mask:
        values = labels.astype(float)
        return np.asarray(np.abs(values - others.astype(float)) <= self._noise(values))

    def score(self, scores: Output) -> Floats:
        """It follows how far a value is inside the range, in units of the row's own gap."""
        inside = np.minimum(scores - self.lowest, self.highest - scores)
        exponent = np.clip(-inside / self._gap, -LARGEST_EXPONENT, LARGEST_EXPONENT)
        return np.asarray(1 / (1 + np.exp(exponent)))

    @property
    def score_noise(self) -> float:
        return float(self._noise(self.own.astype(float))[0] / self._gap)

    def lead(self, scores: Output, label: Any) -> Floats:
        return scores

    def without_far_end(self) -> Self:
        if self.own[0] < self.lowest:
            return self if self.highest == np.inf else replace(self, highest=np.inf)
        return self if self.lowest == -np.inf else replace(self, lowest=-np.inf)

    def levels(self, scores: Output) -> Floats:
        return np.asarray(scores, dtype=float)[:, None]

    def weights(self, levels: Floats) -> Floats:
        return np.full(levels.shape, (1 if self.own[0] < self.lowest else -1) / self._gap)

    @property
    def _gap(self) -> float:
        """From the row's own value to the nearer end of the range."""
        return float(min(abs(self.lowest - self.own[0]), abs(self.highest - self.own[0])))

    def _noise(self, values: Floats) -> Floats:
        """A model whose values are all tiny is allowed less, or any two of them would be alike."""
        sizes = np.abs(np.append(values, [self.lowest, self.highest]))
        largest = sizes[np.isfinite(sizes)].max(initial=0)
        relative = RELATIVE_NOISE * np.maximum(np.abs(values), self.usual_size)
        return np.asarray(min(NOISE, largest / 1000) + relative)


@dataclass(frozen=True, eq=False)
class StatedGoal(Goal):
    """For a benchmark's family, which itself states whether a point flips.

    Its scores are (n, 2): whether each point flips, and the probability that it does.
    """

    def labels(self, output: Output) -> Labels:
        return np.asarray(output if output.ndim == 1 else output[:, 0], dtype=bool)

    def reached(self, output: Output) -> Mask:
        return self.labels(output)

    def score(self, scores: Output) -> Floats:
        return scores[:, 1]
