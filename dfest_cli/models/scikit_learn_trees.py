"""The weights or trees of scikit-learn's estimators."""

from typing import Any

import numpy as np

from dfest_cli.core.arrays import Floats
from dfest_cli.core.inside import (
    Inside,
    Trees,
    Unreadable,
    Weights,
    in_output,
    last_below_in_float32,
)
from dfest_cli.models.parts import is_a
from dfest_cli.models.scikit_learn import is_regressor


def read(model: Any, sample: Any) -> Inside:
    name, regresses = type(model).__name__, is_regressor(model)
    raw = "predict" if regresses else "decision_function"
    loss = getattr(model, "loss", "log_loss")
    if regresses and loss in ("poisson", "gamma"):
        raise Unreadable(f"{name} with loss='{loss}'")
    is_logistic = loss == "log_loss" and not is_a(model, "BaseLibSVM", "_RidgeClassifierMixin")
    scale: Any = "value" if regresses else "log-odds" if is_logistic else "other"

    def own(rows: Any) -> tuple[Any, Floats]:
        return rows, getattr(model, raw)(rows)

    if is_a(model, "BaseDecisionTree", "ForestClassifier", "ForestRegressor"):
        members = getattr(model, "estimators_", [model])
        if model.n_outputs_ > 1:
            raise Unreadable(f"{name} with several outputs")
        raw, scale = ("predict", "value") if regresses else ("predict_proba", "votes")
        trees = [_tree(each, each.tree_.value[:, 0] / len(members)) for each in members]
        return Inside(Trees.joined(trees), own, scale)
    if is_a(model, "BaseGradientBoosting"):
        if model.init not in (None, "zero"):
            raise Unreadable(f"{name} with its own init")
        count, rate = model.estimators_.shape[1], model.learning_rate
        trees = [
            _tree(each, in_output(each.tree_.value[:, 0, 0] * rate, output, count))
            for (_, output), each in np.ndenumerate(model.estimators_)
        ]
        return Inside(Trees.joined(trees), own, scale)
    if is_a(model, "BaseHistGradientBoosting"):
        trees = [
            _histogram_tree(each, output, len(stage))
            for stage in model._predictors
            for output, each in enumerate(stage)
        ]
        # It encodes its categories, and moves their columns to the front, for its trees.
        return Inside(
            Trees.joined(trees),
            lambda rows: (model._preprocess_X(rows, reset=False), own(rows)[1]),
            scale,
        )
    is_linear_svm = getattr(model, "kernel", None) == "linear" and len(model.intercept_) == 1
    if is_linear_svm or is_a(model, "LinearClassifierMixin", "LinearModel", "BaseSGDRegressor"):
        return Inside(Weights(np.atleast_2d(model.coef_).T.astype(float)), own, scale)
    raise Unreadable(name)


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
