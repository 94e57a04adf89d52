"""Checks a model's answers, and refuses those that could not be right for the goal.

Each remedy is one that works for that model: a classifier takes no range, for instance.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dfest_cli.core import Goal
from dfest_cli.core.arrays import Floats, Labels, Output
from dfest_cli.core.labels import as_labels
from dfest_cli.core.margins import softmax
from dfest_cli.errors import UserError

RANGE_REMEDY = "--target-min or --target-max (target_min or target_max in Python)"
SEVERAL_OUTPUTS = "several outputs a row, as a multi-label model does"
ONE_OUTPUT_REMEDY = "Give a function that returns the one output"
ROUNDING = 0.0051  # Probabilities with two decimals may each be this far off.


class Refusal(UserError):
    """The model's answers do not suit the goal, so no row could be right."""


@dataclass(frozen=True)
class Answers:
    """Each method takes what the model answered to `n_rows` rows.

    Attributes:
        classes: those of a classifier. They are None for a function or a regressor.
    """

    goal: Goal
    classes: Labels | None

    def labels(self, answer: Any, n_rows: int) -> Output:
        shape: tuple[int, ...] = getattr(answer, "shape", ())
        if len(shape) == 2 and shape[0] == n_rows and shape[1] > 1:
            remedy = f"{ONE_OUTPUT_REMEDY}."
            if self.classes is None:
                remedy += " If they are the probabilities of classes, give a threshold."
            raise Refusal(f"The model gives {SEVERAL_OUTPUTS}. {remedy}")
        labels = as_labels(answer, n_rows)
        if isinstance(labels[0], float | np.floating):
            self._refuse_fractions(labels)
        return labels

    def values(self, answer: Any, n_rows: int) -> Floats:
        values = _numbers(answer, n_rows)
        if values.ndim > 1:
            raise Refusal("The model gives several values a row. Give a function that returns one.")
        return values

    def probabilities(self, answer: Any, n_rows: int) -> Floats:
        """For a threshold, which means nothing on any other scale."""
        if isinstance(answer, list) and np.ndim(answer[0]) == 2:
            raise Refusal(f"The model gives {SEVERAL_OUTPUTS}. {ONE_OUTPUT_REMEDY}.")
        shares = _numbers(answer, n_rows)
        if (outside := shares[(shares < -1e-6) | (shares > 1 + 1e-6)]).size:
            raise Refusal(
                f"The model gave {outside[0]:g}, and a threshold needs probabilities from 0 to 1. "
                f"{self._without_probabilities(shares)}"
            )
        shares = _as_columns(shares.clip(0, 1))
        if (np.abs(shares.sum(axis=1) - 1) > ROUNDING * shares.shape[1]).any():
            raise Refusal(
                "The model's probabilities do not add up to 1, as in a multi-label or a "
                "one-against-all model. Give a function that returns the column of one label."
            )
        if self.goal.positive >= shares.shape[1]:
            raise Refusal(f"positive_class: the model has columns 0 to {shares.shape[1] - 1}.")
        return shares

    def margins(self, answer: Any, n_rows: int) -> Floats:
        """As probabilities, to guide a search."""
        return self._one_for_each_class(softmax(_numbers(answer, n_rows)))

    def strengths(self, answer: Any, n_rows: int) -> Floats:
        """Scores of any kind as probabilities, to guide a search. The strongest class stays so."""
        scores = _numbers(answer, n_rows)
        if scores.ndim == 1 and (np.abs(scores - 0.5) > 0.5 + ROUNDING).any():
            # One score a row does not say where the classes tie.
            raise UserError("the model's score is no probability. Add --labels-only")
        scores = self._one_for_each_class(_as_columns(scores))
        has_none_above_0 = scores.max(axis=1) <= 0  # So it is with the logarithms of probabilities.
        if has_none_above_0.any():
            scores[has_none_above_0] = softmax(scores[has_none_above_0])
        scores = scores.clip(0)
        totals = scores.sum(axis=1, keepdims=True)
        # True probabilities are left as they are, to the last bit.
        return np.asarray(scores / np.where(np.abs(totals - 1) < ROUNDING, 1, totals))

    def _one_for_each_class(self, scores: Floats) -> Floats:
        if self.classes is not None and scores.shape[1] != len(self.classes):
            count = f"{scores.shape[1]} scores a row for {len(self.classes)} classes"
            raise UserError(f"the model gave {count}. Add --labels-only")
        return scores

    def _refuse_fractions(self, labels: Labels) -> None:
        unlisted = set(labels.tolist()) - set(() if self.classes is None else self.classes.tolist())
        fractions = [each for each in unlisted if isinstance(each, float) and each % 1]
        if not fractions:
            return
        remedy = "Give a function that returns its labels."
        if self.classes is None:
            remedy = f"Give a threshold for a probability, or for any other number {RANGE_REMEDY}."
        raise Refusal(f"The model gave {min(fractions):g}, which is no label. {remedy}")

    def _without_probabilities(self, scores: Floats) -> str:
        if self.classes is not None:
            return "Remove the threshold, to go by the model's own labels."
        if scores.ndim > 1:
            return "Return those, or return labels and remove the threshold."
        return f"Return those, or in place of the threshold give {RANGE_REMEDY}."


def _as_columns(shares: Floats) -> Floats:
    """One number a row is the second class's."""
    return np.column_stack([1 - shares, shares]) if shares.ndim == 1 else shares


def _numbers(answer: Any, n_rows: int) -> Floats:
    numbers = np.array(answer, dtype=float)
    if numbers.ndim not in (1, 2) or len(numbers) != n_rows or np.isnan(numbers).any():
        raise UserError(
            f"the model answered {n_rows:,} rows with shape {numbers.shape} or with NaN. "
            "It must return numbers for each row"
        )
    return numbers[:, 0] if numbers.shape[1:] == (1,) else numbers
