"""The classifier that a benchmark fits on a table, where the user brings none."""

import warnings
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dfest_cli.config.explain import ExplainSettings
from dfest_cli.config.source import Source
from dfest_cli.config.table_family import DEEP_LAYERS, Kind
from dfest_cli.core import Goal, Predictor
from dfest_cli.core.arrays import Floats, Labels, Output
from dfest_cli.core.inside import Inside
from dfest_cli.errors import UserError
from dfest_cli.features.categories import Category
from dfest_cli.features.feature import Feature
from dfest_cli.features.numbers import FEW_VALUES, Number
from dfest_cli.models.goals import goal_of
from dfest_cli.models.inside import read_inside
from dfest_cli.models.model import Model
from dfest_cli.problems.point_model import PointModel
from dfest_cli.problems.quick_trees import quick_predict_proba


class FittedModel(PointModel):
    """It is fitted on first use, so that planning a run stays quick."""

    def __init__(
        self, classifier: Any, design: "Design", labels: Labels, settings: ExplainSettings
    ) -> None:
        self._classifier = classifier
        self._design = design
        self._labels = labels
        # The goal needs only the classes, so a wrong one is refused before any fitting.
        classifier.classes_ = np.unique(labels)
        self._goal = goal_of(Model(classifier), settings, Source())
        del classifier.classes_

    @property
    def goal(self) -> Goal:
        return self._goal

    def predictor(self) -> Predictor:
        return Predictor(self._probabilities, self._probabilities)

    def read_inside(self) -> Inside:
        return self._inside.behind(self._design.matrix)

    def load(self) -> object:
        return self._fitted

    @cached_property
    def _fitted(self) -> Any:
        matrix = self._design.matrix(self._design.training_points)
        with warnings.catch_warnings(action="ignore"):
            return self._classifier.fit(matrix, self._labels)

    @cached_property
    def _inside(self) -> Inside:
        return read_inside(self._fitted)

    @cached_property
    def _predict_proba(self) -> Callable[[Floats], Output]:
        sample = self._design.matrix(self._design.training_points[:1])
        return quick_predict_proba(self._fitted, sample)

    def _probabilities(self, points: Floats) -> Output:
        return np.asarray(self._predict_proba(self._design.matrix(points)))


class Design:
    """Turns points into standardised numbers, with the mean for a gap, and one-hot categories."""

    def __init__(self, features: list[Feature], training_points: Floats) -> None:
        self.training_points = training_points
        self._numbers = []
        self._category_columns = []
        self._codes: list[int] = []
        for at, feature in enumerate(features):
            if isinstance(feature, Number) and np.isfinite(training_points[:, at]).any():
                self._numbers.append(at)
            elif isinstance(feature, Category):
                self._category_columns += [at] * len(feature.levels)
                self._codes += range(len(feature.levels))
        self._mean = np.nanmean(training_points[:, self._numbers], axis=0)
        self._spread = np.nanstd(training_points[:, self._numbers], axis=0)
        self._spread[self._spread == 0] = 1

    def matrix(self, points: Floats) -> Floats:
        standardised = (points[:, self._numbers] - self._mean) / self._spread
        numbers = np.where(np.isfinite(standardised), standardised, 0)
        return np.hstack([numbers, points[:, self._category_columns] == self._codes])


def classifier_of(kind: Kind, trees: int) -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.neural_network import MLPClassifier

    return {
        "logistic": LogisticRegression(max_iter=1000),
        "mlp": MLPClassifier((64, 32), max_iter=60, random_state=0),
        "deep": MLPClassifier(DEEP_LAYERS, max_iter=60, random_state=0),
        "forest": RandomForestClassifier(trees, max_depth=6, random_state=0),
        "boosting": HistGradientBoostingClassifier(
            max_iter=trees, max_depth=4, early_stopping=False, random_state=0
        ),
    }[kind]


def labels_of(target: "pd.Series[Any]") -> Labels:
    """A measurement is split at its median."""
    is_measured = target.dtype.kind in "iuf" and target.nunique() > FEW_VALUES
    labels = (target > target.median() if is_measured else target).to_numpy()
    if len(set(labels)) < 2:
        raise UserError(f"target_column: '{target.name}' has only one class. Name another.")
    return labels
