"""Calls a user's model as it was fitted, and checks what comes back."""

import sys
import warnings
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dfest_cli.core import Goal
from dfest_cli.core.arrays import Floats, Output
from dfest_cli.core.calls import ModelFailed
from dfest_cli.core.goal import RangeGoal
from dfest_cli.core.inside import Inside
from dfest_cli.core.labels import as_labels
from dfest_cli.core.margins import softmax
from dfest_cli.errors import UserError, describe
from dfest_cli.models.goals import RANGE_REMEDY
from dfest_cli.models.model import Model
from dfest_cli.models.model_file import ModelFile
from dfest_cli.models.native import NativeClassifier
from dfest_cli.models.parts import is_plain
from dfest_cli.models.scikit_learn import decider, is_a

Form = Callable[[pd.DataFrame], Any]
_SEVERAL_OUTPUTS = (
    "The model gives several outputs a row, as a multi-label one does, or probabilities with no "
    "threshold. Give a threshold for probabilities, or a function that returns the one output."
)


class Refusal(UserError):
    """The model's answers do not suit the goal, so no row could be right."""


@dataclass
class Caller:
    """A model does not say which of the `forms` it takes, so the first that it answers is kept."""

    model: Model
    goal: Goal
    forms: dict[str, Form]
    batch_size: int | None = None
    conceal: Callable[[str], str] = str  # It takes other rows' values out of the model's errors.

    def output(self, frame: pd.DataFrame) -> Output:
        """What decides a row's label."""
        if self.goal.threshold is not None:
            return self._ask(frame, "predict_proba", self._probabilities)
        check = self._values if isinstance(self.goal, RangeGoal) else self._labels
        return self._ask(frame, "predict", check)

    def scores(self, frame: pd.DataFrame) -> Output:
        """Probabilities or values, if it `has_scores`."""
        if self._score_method == "decision_function":
            return self._ask(frame, "decision_function", self._margins)
        if self._score_method:
            return self._ask(frame, "predict_proba", self._probabilities)
        return self.output(frame)

    def __post_init__(self) -> None:
        self.plain_form = self.forms.get("a DataFrame") or self.forms["an array"]

    @property
    def has_scores(self) -> bool:
        decides_by_scores = isinstance(self.goal, RangeGoal) or self.goal.threshold is not None
        return decides_by_scores or self._score_method is not None

    @property
    def labels_follow_scores(self) -> bool | None:
        """Whether the likeliest class is the label; None for a class that may do as it likes."""
        last = decider(self.model.estimator)
        if not self._score_method or isinstance(last, NativeClassifier):
            return True
        return not is_a(last, "BaseThresholdClassifier") if is_plain(last) else None

    @cached_property
    def _score_method(self) -> str | None:
        estimator, classes = self.model.estimator, self.model.classes
        if classes is None or self.goal.threshold is not None:
            return None
        shape = getattr(decider(estimator), "decision_function_shape", None)
        in_pairs = len(classes) > 2 and shape == "ovo"
        if hasattr(estimator, "decision_function") and not (self.goal.votes or in_pairs):
            return "decision_function"
        return "predict_proba" if hasattr(estimator, "predict_proba") else None

    def inside(self, sample: pd.DataFrame) -> Inside:
        """For the exact solver. Its `read` takes frames like the sample."""
        from dfest_cli.models.inside import read_inside

        form = self.plain_form
        inside = read_inside(self.model.load(), form(sample.copy()))

        def read(frame: pd.DataFrame) -> tuple[Floats, Floats]:
            with warnings.catch_warnings(action="ignore"):
                parts = [inside.read(form(part)) for part in self._batches(frame)]
            matrices, scores = zip(*parts, strict=True)
            return np.concatenate(matrices), np.concatenate(scores)

        return replace(inside, read=read)

    def _batches(self, frame: pd.DataFrame) -> list[pd.DataFrame]:
        size = self.batch_size
        if not size or len(frame) <= size:
            return [frame]
        return [frame.iloc[start : start + size] for start in range(0, len(frame), size)]

    def _ask(self, frame: pd.DataFrame, method: str, check: Callable[[Any, int], Output]) -> Output:
        parts = self._batches(frame)
        if len(parts) > 1:
            return np.concatenate([self._ask(part, method, check) for part in parts])
        faults: dict[str, str] = {}
        for name, form in self.forms.items():
            try:
                rows = form(frame.copy() if len(self.forms) > 1 else frame)
                output = check(self._call(method, rows), len(frame))
            except Refusal:
                raise
            except (Exception, SystemExit) as error:
                given = self.model.given
                own_code = [given.place] if isinstance(given, ModelFile) else []
                faults.setdefault(describe(error, own_code, self.conceal), name)
            else:
                self.forms = {name: form}
                return output
        first, *others = faults
        if "duplicate" in first and not frame.index.is_unique:  # pandas could not align on them
            return self._ask(frame.reset_index(drop=True), method, check)
        raise ModelFailed("; ".join([first, *(f"for {faults[each]}, {each}" for each in others)]))

    def _call(self, method: str, rows: Any) -> Any:
        model = self.model.estimator
        function = getattr(model, method, None) or getattr(model, "predict", model)
        # A file's model serves the command line, whose piped output must stay clean.
        prints_to = sys.stderr if isinstance(self.model.given, ModelFile) else sys.stdout
        with warnings.catch_warnings(), redirect_stdout(prints_to):
            # LightGBM's made-up names set this off on every call.
            warnings.filterwarnings("ignore", "X does not have valid feature names")
            return function(rows)

    def _labels(self, answer: Any, n_rows: int) -> Output:
        shape: tuple[int, ...] = getattr(answer, "shape", ())
        if len(shape) == 2 and shape[0] == n_rows and shape[1] > 1:
            raise Refusal(_SEVERAL_OUTPUTS)
        labels = as_labels(answer, n_rows)
        if self.model.classes is None and isinstance(labels[0], float | np.floating):
            fractions = [
                each for each in set(labels.tolist()) if isinstance(each, float) and each % 1
            ]
            if fractions:
                raise Refusal(
                    f"The model gave {min(fractions):g}, which is no label. Give a threshold for a "
                    f"probability, or for any other number {RANGE_REMEDY}."
                )
        return labels

    def _values(self, answer: Any, n_rows: int) -> Floats:
        values = _numbers(answer, n_rows)
        if values.ndim > 1:
            raise Refusal("The model gives several values a row. Give a function that returns one.")
        return values

    def _margins(self, answer: Any, n_rows: int) -> Floats:
        return softmax(_numbers(answer, n_rows))

    def _probabilities(self, answer: Any, n_rows: int) -> Floats:
        if isinstance(answer, list) and np.ndim(answer[0]) == 2:
            raise Refusal(_SEVERAL_OUTPUTS)
        shares = _numbers(answer, n_rows)
        if (outside := shares[(shares < -1e-6) | (shares > 1 + 1e-6)]).size:
            raise Refusal(
                f"The model gave {outside[0]:g}, and a threshold needs probabilities from 0 to 1. "
                f"Return those, or in place of the threshold give {RANGE_REMEDY}."
            )
        shares = shares.clip(0, 1)
        if shares.ndim == 1:
            shares = np.column_stack([1 - shares, shares])
        elif (np.abs(shares.sum(axis=1) - 1) > 0.0051 * shares.shape[1]).any():  # two decimals pass
            raise Refusal(
                "The model's probabilities do not add up to 1, as in a multi-label model. Give a "
                "function that returns the column of one label."
            )
        if self.goal.positive >= shares.shape[1]:
            raise Refusal(f"positive_class: the model has columns 0 to {shares.shape[1] - 1}.")
        return shares


def _numbers(answer: Any, n_rows: int) -> Floats:
    numbers = np.array(answer, dtype=float)
    if numbers.ndim not in (1, 2) or len(numbers) != n_rows or np.isnan(numbers).any():
        raise UserError(
            f"the model answered {n_rows:,} rows with shape {numbers.shape} or with NaN. "
            "It must return numbers for each row"
        )
    return numbers[:, 0] if numbers.shape[1:] == (1,) else numbers
