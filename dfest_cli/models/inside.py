"""Reads a model for the exact solver: the steps before it, and its weights or trees."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import issparse

from dfest_cli.core.arrays import Floats
from dfest_cli.core.inside import Inside, Trees, Unreadable, Weights
from dfest_cli.models import lightgbm_trees, scikit_learn_trees, xgboost_trees
from dfest_cli.models.parts import is_a, is_plain, library
from dfest_cli.models.scikit_learn import steps_of

# Each of their output columns depends on one input, and on a number in a straight line.
_SEPARABLE = {"StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler", "SimpleImputer"}
_SEPARABLE |= {"OneHotEncoder", "OrdinalEncoder", "TargetEncoder", "SelectorMixin"}
_READERS = {"sklearn": scikit_learn_trees, "xgboost": xgboost_trees, "lightgbm": lightgbm_trees}


def read_inside(model: Any, sample: Any) -> Inside:
    """Its `read` takes what the model takes, as `sample` is."""
    *steps, last = steps_of(model)
    for step in steps:
        _refuse_unless_separable(step)
    reader = _READERS.get(library(last)) if is_plain(last) else None
    if reader is None:
        raise Unreadable(_name(last))

    def transformed(rows: Any) -> Any:
        for step in steps:
            rows = step.transform(rows)
        return rows

    inside: Inside = reader.read(last, transformed(sample))

    def read(rows: Any) -> tuple[Floats, Floats]:
        matrix, scores = inside.read(transformed(rows))
        matrix = matrix.toarray() if issparse(matrix) else matrix  # type: ignore[attr-defined]
        scores = np.reshape(scores, (len(matrix), -1)).astype(float)
        return np.asarray(matrix, dtype=float), _with_first_class(scores, is_margin)

    scorer = inside.scorer
    outputs = scorer.weights if isinstance(scorer, Weights) else scorer.values
    is_margin = outputs.shape[1] == 1 and inside.scale != "value"
    outputs = _with_first_class(outputs, is_margin)
    scorer = replace(scorer, values=outputs) if isinstance(scorer, Trees) else Weights(outputs)
    return Inside(scorer, read, inside.scale)


def _with_first_class(scores: Floats, is_margin: bool) -> Floats:
    return np.column_stack([np.zeros(len(scores)), scores]) if is_margin else scores


def _refuse_unless_separable(step: Any) -> None:
    if step is None or isinstance(step, str):
        return
    held = vars(step) if is_plain(step) else {}
    parts = held.get("steps") or held.get("transformers_") or held.get("transformer_list")
    for part in parts or ():
        _refuse_unless_separable(part[1])
    is_identity = held.get("func", True) is None
    if not (parts or is_identity or (held and is_a(step, *_SEPARABLE) and not held.get("clip"))):
        setting = " with clip=True" if held.get("clip") else ""
        raise Unreadable(f"the step {_name(step)}{setting}")


def _name(part: Any) -> str:
    is_function = not hasattr(part, "predict") and not hasattr(part, "transform")
    return "a function" if is_function else type(part).__name__
