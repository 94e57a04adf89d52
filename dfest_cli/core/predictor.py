"""A model, as an oracle sees it."""

from collections.abc import Callable
from dataclasses import dataclass

from dfest_cli.core.arrays import Floats, Output


@dataclass(frozen=True)
class Predictor:
    """Its functions take the (n, columns) points of a `Space`. A `Goal` reads their output.

    Attributes:
        decide: gives what decides each label: labels, values, or probabilities for a threshold.
        score: gives probabilities or values, if the model has any.
        labels_follow_scores: whether the output of `score` tells the label too. It is None where
            that is not known, as for a class of the user's own.
        batch_size: the most rows that those functions put in one call to the model.
    """

    decide: Callable[[Floats], Output]
    score: Callable[[Floats], Output] | None = None
    labels_follow_scores: bool | None = True
    batch_size: int | None = None
