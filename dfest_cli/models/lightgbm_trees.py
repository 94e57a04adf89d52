"""LightGBM's trees."""

from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import issparse

from dfest_cli.core.arrays import Floats
from dfest_cli.core.inside import ZERO, Inside, Scale, Trees, Unreadable, in_output
from dfest_cli.models.lightgbm import objective_of
from dfest_cli.models.native import as_codes, category_columns

_FOR_CLASSES: dict[str, Scale] = {"binary": "log-odds", "multiclass": "log-odds"}
_FOR_CLASSES["multiclassova"] = "other"
_FOR_VALUES: dict[str, Scale] = dict.fromkeys(
    ("regression", "regression_l1", "huber", "fair", "quantile"), "value"
)
_SCALES = {
    "LGBMClassifier": _FOR_CLASSES,
    "LGBMRegressor": _FOR_VALUES,
    "Booster": _FOR_CLASSES | _FOR_VALUES,
}


def read(model: Any) -> Inside:
    booster = getattr(model, "booster_", model)
    stored = booster.dump_model()
    scale = _scale(model, stored)
    count = stored["num_tree_per_iteration"]
    trees = [
        _tree(tree["tree_structure"], number % count, count)
        for number, tree in enumerate(stored["tree_info"])
    ]

    def matrix(rows: Any) -> Floats:
        categories = dict(
            zip(category_columns(rows), booster.pandas_categorical or (), strict=False)
        )
        cells = as_codes(rows, categories)
        cells = cells.toarray() if issparse(cells) else np.asarray(cells)
        if cells.dtype != np.float64:  # As it does itself, for an array of any other dtype.
            cells = cells.astype(np.float32)
        return cells if issparse(rows) else np.where(np.abs(cells) <= ZERO, 0, cells)

    return Inside(Trees.joined(trees), matrix, partial(model.predict, raw_score=True), scale)


def _scale(model: Any, stored: dict[str, Any]) -> Scale:
    name, objective = type(model).__name__, objective_of(stored)
    settings = stored.get("objective", "").split()[1:]
    if objective not in _SCALES.get(name, ()):
        raise Unreadable(f"LightGBM's {name} with the objective {objective}")
    if "sqrt" in settings:
        raise Unreadable("LightGBM with reg_sqrt")
    if stored["average_output"]:
        raise Unreadable("LightGBM as a forest")
    if name != "Booster" and model.get_params().get("pred_early_stop"):
        raise Unreadable("LightGBM with pred_early_stop")
    is_stretched = objective == "binary" and "sigmoid:1" not in settings
    return "other" if is_stretched else _SCALES[name][objective]


def _tree(root: dict[str, Any], output: int, n_outputs: int) -> Trees:
    nodes, lines, sets = [root], [], {}
    for at, node in enumerate(nodes):  # the list grows as children are met
        if "leaf_coeff" in node:
            raise Unreadable("LightGBM's linear trees")
        if "split_feature" not in node:
            lines.append((0, 0.0, -1, -1, False, False))
            continue
        threshold, gap_goes_left = node["threshold"], node["default_left"]
        if node["decision_type"] == "==":
            sets[at] = [int(code) for code in str(threshold).split("||")]
            threshold, gap_goes_left = np.nan, False
        elif node["missing_type"] == "None":  # a gap then counts as 0
            gap_goes_left = threshold >= 0
        children, is_zero = (len(nodes), len(nodes) + 1), node["missing_type"] == "Zero"
        lines.append((node["split_feature"], threshold, *children, gap_goes_left, is_zero))
        nodes += [node["left_child"], node["right_child"]]
    column, threshold, left, right, gaps, zeros = map(np.array, zip(*lines, strict=True))
    values = in_output(np.array([node.get("leaf_value", 0.0) for node in nodes]), output, n_outputs)
    return Trees(column, threshold, left, right, gaps, zeros, values, sets, np.arange(1))
