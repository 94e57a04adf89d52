"""Calls a user's model as it was fitted."""

import sys
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager, redirect_stdout
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from dfest_cli.core import Goal
from dfest_cli.core.arrays import Floats, Output
from dfest_cli.core.calls import ModelFailed
from dfest_cli.core.goal import RangeGoal
from dfest_cli.core.inside import Inside
from dfest_cli.errors import Outage, describe
from dfest_cli.models.answers import Answers, Refusal
from dfest_cli.models.model import Model
from dfest_cli.models.model_file import ModelFile
from dfest_cli.models.native import NativeClassifier
from dfest_cli.models.outputs import gives_margins, has_own_cut_off
from dfest_cli.models.parts import is_plain
from dfest_cli.tables.frames import with_nan_for_gaps

Form = Callable[[pd.DataFrame], Any]


@dataclass
class Caller:
    """A model does not say which of the `forms` it takes, so the first that it answers is kept."""

    model: Model
    goal: Goal
    forms: dict[str, Form]
    batch_size: int | None = None
    conceal: Callable[[str], str] = str  # It takes other rows' values out of the model's errors.

    def __post_init__(self) -> None:
        self.plain_form = self.forms.get("a DataFrame") or self.forms["an array"]
        self._answers = Answers(self.goal, self.model.classes)

    def output(self, frame: pd.DataFrame) -> Output:
        """What decides a row's label."""
        if self.goal.threshold is not None:
            return self._ask(frame, "predict_proba", self._answers.probabilities)
        check = self._answers.values if isinstance(self.goal, RangeGoal) else self._answers.labels
        return self._ask(frame, "predict", check)

    def scores(self, frame: pd.DataFrame) -> Output:
        """Probabilities or values, if it `has_scores`."""
        if self._score_method is None:
            return self.output(frame)
        check = self._answers.margins if self._scores_are_margins else self._answers.strengths
        return self._ask(frame, self._score_method, check)

    @property
    def has_scores(self) -> bool:
        decides_by_scores = isinstance(self.goal, RangeGoal) or self.goal.threshold is not None
        return decides_by_scores or self._score_method is not None

    @property
    def labels_follow_scores(self) -> bool | None:
        """Whether the likeliest class is the label; None for a class that may do as it likes."""
        last = self.model.last_step
        if not self._score_method or isinstance(last, NativeClassifier):
            return True
        return not has_own_cut_off(last) if is_plain(last) else None

    @cached_property
    def _scores_are_margins(self) -> bool:
        return self._score_method == "decision_function" or gives_margins(self.model.last_step)

    @cached_property
    def _score_method(self) -> str | None:
        estimator, classes = self.model.estimator, self.model.classes
        if classes is None or len(classes) < 2 or self.goal.threshold is not None:
            return None
        shape = getattr(self.model.last_step, "decision_function_shape", None)
        in_pairs = len(classes) > 2 and shape == "ovo"
        if hasattr(estimator, "decision_function") and not (self.goal.votes or in_pairs):
            return "decision_function"
        return "predict_proba" if hasattr(estimator, "predict_proba") else None

    def inside(self) -> Inside:
        """For the exact solver. Its `matrix` and `scores` take frames."""
        from dfest_cli.models.inside import read_inside

        inside = read_inside(self.model.load())
        matrix, scores = (partial(self._read, each) for each in (inside.matrix, inside.scores))
        return replace(inside, matrix=matrix, scores=scores)

    def _read(self, function: Callable[[Any], Floats], frame: pd.DataFrame) -> Floats:
        try:
            with warnings.catch_warnings(action="ignore"), self._printing():
                parts = [function(self.plain_form(part)) for part in self._batches(frame)]
        except Exception as error:
            raise ModelFailed(describe(error, conceal=self.conceal)) from None
        return np.concatenate(parts)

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
            except (Refusal, Outage):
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
        if (with_nan := with_nan_for_gaps(frame)) is not frame:  # Few libraries take pandas' NA.
            return self._ask(with_nan, method, check)
        raise ModelFailed("; ".join([first, *(f"for {faults[each]}, {each}" for each in others)]))

    def _call(self, method: str, rows: Any) -> Any:
        model = self.model.estimator
        function = getattr(model, method, None) or getattr(model, "predict", model)
        with warnings.catch_warnings(), self._printing():
            # LightGBM's made-up names set this off on every call.
            warnings.filterwarnings("ignore", "X does not have valid feature names")
            return function(rows)

    def _printing(self) -> AbstractContextManager[Any]:
        """A file's model serves the command line, whose piped output must stay clean."""
        return redirect_stdout(
            sys.stderr if isinstance(self.model.given, ModelFile) else sys.stdout
        )
