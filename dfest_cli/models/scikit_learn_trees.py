"""The weights or trees of scikit-learn's estimators."""

from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import issparse

from dfest_cli.core.arrays import Floats
from dfest_cli.core.inside import (
    Inside,
    Scale,
    Trees,
    Unreadable,
    Weights,
    in_output,
    last_below_in_float32,
)
from dfest_cli.models.scikit_learn import is_regressor

_LOGISTIC = {"LogisticRegression", "LogisticRegressionCV", "LinearDiscriminantAnalysis"}
_LINEAR = _LOGISTIC | set(
    """ARDRegression BayesianRidge ElasticNet ElasticNetCV HuberRegressor Lars LarsCV Lasso LassoCV
    LassoLars LassoLarsCV LassoLarsIC LinearRegression LinearSVC LinearSVR OrthogonalMatchingPursuit
    OrthogonalMatchingPursuitCV PassiveAggressiveClassifier PassiveAggressiveRegressor Perceptron
    QuantileRegressor Ridge RidgeCV RidgeClassifier RidgeClassifierCV SGDClassifier SGDRegressor
    TheilSenRegressor""".split()  # noqa: SIM905
)
_SVMS = {"SVC", "NuSVC", "SVR", "NuSVR"}
# Each of these has a class for classifying and one for regressing.
_FORESTS = {"DecisionTree", "ExtraTree", "RandomForest", "ExtraTrees"}
_BOOSTING = {"GradientBoosting", "HistGradientBoosting"}
_LOSSES: dict[str, Scale] = {"log_loss": "log-odds", "exponential": "other"}
_LOSSES |= dict.fromkeys(("squared_error", "absolute_error", "huber", "quantile"), "value")


def read(model: Any) -> Inside:
    name = type(model).__name__
    family = name.removesuffix("Classifier").removesuffix("Regressor")
    if family in _FORESTS:
        return _forest(model)
    if family in _BOOSTING:
        return _boosting(model)
    if name in _SVMS and (model.kernel != "linear" or len(model.intercept_) > 1):
        raise Unreadable(f"{name}, unless its kernel is linear and it has at most two classes")
    if name in _LINEAR | _SVMS:
        return _linear(model)
    raise Unreadable(name)


def _linear(model: Any) -> Inside:
    weights = np.atleast_2d(model.coef_.toarray() if issparse(model.coef_) else model.coef_)
    scale: Scale = "value" if is_regressor(model) else "other"
    if type(model).__name__ in _LOGISTIC or getattr(model, "loss", None) == "log_loss":
        scale = "log-odds"
    if scale == "value" and len(weights) > 1:
        raise Unreadable(f"{type(model).__name__} with several outputs")
    return Inside(Weights(weights.T.astype(float)), _same, _raw(model), scale, weights.dtype.type)


def _forest(model: Any) -> Inside:
    members = getattr(model, "estimators_", [model])
    trees = Trees.joined([_tree(each, each.tree_.value[:, 0] / len(members)) for each in members])
    if is_regressor(model):
        return Inside(trees, _same, model.predict, "value")
    return Inside(trees, _same, model.predict_proba, "votes")


def _boosting(model: Any) -> Inside:
    name = type(model).__name__
    if model.loss not in _LOSSES:
        raise Unreadable(f"{name} with loss='{model.loss}'")
    if name.startswith("Hist"):
        trees = [
            _histogram_tree(each, output, len(stage))
            for stage in model._predictors
            for output, each in enumerate(stage)
        ]
        # It encodes its categories, and moves their columns to the front, for its trees.
        matrix = partial(model._preprocess_X, reset=False)
        return Inside(Trees.joined(trees), matrix, _raw(model), _LOSSES[model.loss])
    if model.init not in (None, "zero"):
        raise Unreadable(f"{name} with its own init")
    count, rate = model.estimators_.shape[1], model.learning_rate
    trees = [
        _tree(each, in_output(each.tree_.value[:, 0, 0] * rate, output, count))
        for (_, output), each in np.ndenumerate(model.estimators_)
    ]
    return Inside(Trees.joined(trees), _same, _raw(model), _LOSSES[model.loss])


def _raw(model: Any) -> Any:
    return model.predict if is_regressor(model) else model.decision_function


def _same(rows: Any) -> Any:
    return rows


def _tree(estimator: Any, values: Floats) -> Trees:
    tree = estimator.tree_
    return Trees(
        tree.feature,
        last_below_in_float32(tree.threshold, inclusive=True),
        tree.children_left,
        tree.children_right,
        tree.missing_go_to_left.astype(bool),
        np.zeros(tree.node_count, dtype=bool),
        values,
        {},
        np.arange(1),
    )


def _histogram_tree(predictor: Any, output: int, n_outputs: int) -> Trees:
    nodes = predictor.nodes
    is_split = ~nodes["is_leaf"].astype(bool)
    by_set = is_split & nodes["is_categorical"].astype(bool)
    bits = np.unpackbits(predictor.raw_left_cat_bitsets.view(np.uint8), axis=1, bitorder="little")
    return Trees(
        nodes["feature_idx"].astype(np.intp),
        np.where(by_set, np.nan, nodes["num_threshold"]),
        np.where(is_split, nodes["left"].astype(np.intp), -1),
        nodes["right"].astype(np.intp),
        nodes["missing_go_to_left"].astype(bool),
        np.zeros(len(nodes), dtype=bool),
        in_output(nodes["value"], output, n_outputs),
        {
            int(at): np.flatnonzero(bits[nodes["bitset_idx"][at]]).tolist()
            for at in by_set.nonzero()[0]
        },
        np.arange(1),
    )
