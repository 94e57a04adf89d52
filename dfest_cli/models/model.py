"""A user's model, and what it knows of its features and classes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dfest_cli.core.arrays import Labels
from dfest_cli.models import catboost, lightgbm, scikit_learn, xgboost
from dfest_cli.models.model_file import ModelFile
from dfest_cli.models.parts import Inputs, Learnt, library, walk

_BOOSTERS = {"xgboost": xgboost, "lightgbm": lightgbm, "catboost": catboost}
_MADE_UP_NAMES = ("Column_{}", "{}")  # by LightGBM and CatBoost, when fitted on an array


@dataclass
class Model:
    given: Any  # an estimator, a booster, a function or a ModelFile

    def __getstate__(self) -> dict[str, Any]:
        return {"given": self.given}  # a worker loads a file for itself

    def load(self) -> Any:
        return self.given.load() if isinstance(self.given, ModelFile) else self.given

    @cached_property
    def estimator(self) -> Any:
        model = self.load()
        module = _BOOSTERS.get(library(model))
        return module.estimator(model) if module else model

    @cached_property
    def feature_names(self) -> list[Any] | None:
        for holder in (self.estimator, *self._first_parts()):
            for attribute in ("feature_names_in_", "feature_names_"):
                if (names := getattr(holder, attribute, None)) is not None and len(names):
                    listed = [str(name) for name in names]
                    numbered = ([*map(form.format, range(len(names)))] for form in _MADE_UP_NAMES)
                    is_made_up = listed in numbered and self.libraries & _BOOSTERS.keys()
                    return None if is_made_up else listed
        return None

    @property
    def n_features(self) -> int | None:
        counts = [getattr(self.estimator, "n_features_in_", None)]
        counts += [len(getattr(self.estimator, "feature_names_", None) or ())]
        return next(filter(None, counts), None)

    @cached_property
    def classes(self) -> Labels | None:
        """None for a function, a regressor, and a model with several outputs."""
        classes = getattr(self.estimator, "classes_", None)
        if classes is None or self.is_regressor or not len(classes) or np.ndim(classes[0]):
            return None
        return np.asarray(classes)

    @property
    def is_regressor(self) -> bool:
        return scikit_learn.is_regressor(self.estimator)

    @cached_property
    def libraries(self) -> set[str]:
        return {library(part) for part, _ in walk(self.load(), Inputs(None))}

    def learnt(self, table: pd.DataFrame) -> Iterator[Learnt]:
        """The categories of all its parts. `table` has its features, in its order."""
        for part, inputs in walk(self.load(), Inputs(list(table.columns))):
            module = _BOOSTERS.get(library(part), scikit_learn)
            for each in module.learnt(part, inputs, table):
                yield replace(each, direct=inputs.direct)

    def _first_parts(self) -> Iterator[Any]:
        """A wrapper around CatBoost has no names, as CatBoost keeps them under its own word."""
        if "catboost" in self.libraries:
            for part, inputs in walk(self.load(), Inputs(None)):
                if inputs.direct and library(part) == "catboost":
                    yield part
