"""XGBoost's trees."""

import json
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from dfest_cli.core.arrays import Floats
from dfest_cli.core.inside import (
    Inside,
    Scale,
    Trees,
    Unreadable,
    in_output,
    last_below_in_float32,
)
from dfest_cli.models.native import as_codes, category_columns
from dfest_cli.models.xgboost import categories_in, sets_of, stored_arrays

_FOR_CLASSES: dict[str, Scale] = dict.fromkeys(
    ("binary:logistic", "binary:logitraw", "multi:softprob", "multi:softmax"), "log-odds"
)
_FOR_CLASSES["binary:hinge"] = "other"
_FOR_VALUES: dict[str, Scale] = dict.fromkeys(
    ("reg:squarederror", "reg:absoluteerror", "reg:pseudohubererror"), "value"
)
_SCALES = dict.fromkeys(("XGBClassifier", "XGBRFClassifier"), _FOR_CLASSES)
_SCALES |= dict.fromkeys(("XGBRegressor", "XGBRFRegressor"), _FOR_VALUES)
_SCALES["Booster"] = _FOR_CLASSES | _FOR_VALUES
RAW_CUT_OFF = 0.5  # The classifier compares a raw margin with this, as if it were a probability.


def read(model: Any) -> Inside:
    import xgboost

    name = type(model).__name__
    booster = model if name == "Booster" else model.get_booster()
    learner = json.loads(booster.save_raw("json"))["learner"]
    objective, kind = learner["objective"]["name"], learner["gradient_booster"]["name"]
    if objective not in _SCALES.get(name, ()):
        raise Unreadable(f"XGBoost's {name} with the objective {objective}")
    if kind != "gbtree":
        raise Unreadable(f"XGBoost with the booster {kind}")
    if not pd.isna(getattr(model, "missing", None)):
        raise Unreadable("XGBoost with its own mark for missing values")
    arrays = stored_arrays(booster)
    cut_off = RAW_CUT_OFF if objective == "binary:logitraw" and booster is not model else 0

    def matrix(rows: Any) -> Any:
        if issparse(rows):
            return _with_gaps(rows)
        categories: dict[int, list[Any]] = {at: [] for at in category_columns(rows)}
        for at in categories.keys() & arrays:
            cells = sorted(map(str, rows.dtypes.iloc[at].categories))
            categories[at] = categories_in(arrays[at], cells)
        return as_codes(rows, categories)

    def scores(rows: Any) -> Any:
        given = xgboost.DMatrix(rows, enable_categorical=True) if booster is model else rows
        return model.predict(given, output_margin=True).astype(float) - cut_off

    trees = _trees(learner["gradient_booster"]["model"], _share_used(model, booster))
    return Inside(trees, matrix, scores, _SCALES[name][objective], np.float32)


def _share_used(model: Any, booster: Any) -> float:
    """An estimator that stopped early predicts from the rounds up to its best."""
    best = None if booster is model else booster.attr("best_iteration")
    return 1.0 if best is None else (int(best) + 1) / int(booster.num_boosted_rounds())


def _with_gaps(sparse: Any) -> Floats:
    """What a sparse matrix leaves out is missing, and not 0."""
    entries = sparse.tocoo()
    cells = np.full(sparse.shape, np.nan)
    cells[entries.row, entries.col] = entries.data
    return cells


def _trees(stored: dict[str, Any], share: float) -> Trees:
    count = max(stored["tree_info"]) + 1
    used = stored["trees"][: round(share * len(stored["trees"]))]
    pairs = zip(used, stored["tree_info"], strict=False)
    return Trees.joined([_tree(tree, output, count) for tree, output in pairs])


def _tree(tree: dict[str, Any], output: int, n_outputs: int) -> Trees:
    if int(tree["tree_param"]["size_leaf_vector"]) > 1:
        raise Unreadable("XGBoost's trees with several outputs")
    conditions = np.array(tree["split_conditions"], dtype=np.float32)
    left, right = np.array(tree["left_children"]), np.array(tree["right_children"])
    by_set = np.isin(np.arange(len(left)), tree["categories_nodes"])  # whose members go right
    return Trees(
        np.array(tree["split_indices"]),
        np.where(by_set, np.nan, last_below_in_float32(conditions, inclusive=False)),
        np.where(by_set, right, left),
        np.where(by_set, left, right),
        np.array(tree["default_left"], dtype=bool) ^ by_set,
        np.zeros(len(left), dtype=bool),
        in_output(conditions, output, n_outputs),
        sets_of(tree),
        np.arange(1),
    )
