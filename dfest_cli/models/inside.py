"""Reads a model for the exact solver: the steps before it, and its weights or trees."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from dfest_cli.core.arrays import Floats
from dfest_cli.core.inside import Inside, Trees, Unreadable, Weights
from dfest_cli.errors import describe
from dfest_cli.models import lightgbm_trees, scikit_learn_trees, xgboost_trees
from dfest_cli.models.packaged import Packaged
from dfest_cli.models.parts import is_plain, library
from dfest_cli.models.scikit_learn import steps_of
from dfest_cli.models.steps import doubt_about

_READERS = {"sklearn": scikit_learn_trees, "xgboost": xgboost_trees, "lightgbm": lightgbm_trees}


def read_inside(model: Any) -> Inside:
    """Its `matrix` and `scores` take what the model takes."""
    *steps, last = steps_of(model)
    reader = _READERS.get(library(last)) if is_plain(last) else None
    if reader is None:
        raise Unreadable(_name(last))
    try:
        doubt = doubt_about(model, steps)
        inside: Inside = reader.read(last)
    except Unreadable:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        # It is not fitted, or a release of its library keeps it in another form.
        raise Unreadable(f"{_name(last)} ({describe(error)})") from None

    scorer = inside.scorer
    outputs = scorer.weights if isinstance(scorer, Weights) else scorer.values
    is_margin = outputs.shape[1] == 1 and inside.scale != "value"
    outputs = _with_first_class(outputs, is_margin)
    scorer = replace(scorer, values=outputs) if isinstance(scorer, Trees) else Weights(outputs)

    def transformed(rows: Any) -> Any:
        for step in steps:
            rows = step.transform(rows)
        return rows

    def scores(rows: Any) -> Floats:
        own = np.asarray(inside.scores(rows), dtype=float)
        return _with_first_class(own.reshape(len(own), -1), is_margin)

    def matrix(rows: Any) -> Floats:
        return _dense(inside.matrix(rows))

    whole = replace(inside, scorer=scorer, matrix=matrix, scores=scores, doubt=doubt)
    return whole.behind(transformed)


def _dense(matrix: Any) -> Floats:
    if isinstance(matrix, pd.DataFrame):
        return matrix.to_numpy(dtype=float, na_value=np.nan)
    return np.asarray(matrix.toarray() if issparse(matrix) else matrix, dtype=float)


def _with_first_class(scores: Floats, is_margin: bool) -> Floats:
    return np.column_stack([np.zeros(len(scores)), scores]) if is_margin else scores


def _name(part: Any) -> str:
    if isinstance(part, Packaged):
        return part.name
    return type(part).__name__ if hasattr(part, "predict") else "a function"
