"""What scikit-learn's estimators know of their features, and what their scores mean."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from dfest_cli.models.optbinning import ScorecardBins, is_scorecard
from dfest_cli.models.parts import Inputs, Learnt, is_a, is_idle, is_plain

_VOTERS = {"ForestClassifier", "BaseDecisionTree", "BaggingClassifier", "NeighborsBase"}


def learnt(part: Any, inputs: Inputs, table: pd.DataFrame) -> Iterator[Learnt]:
    categories = vars(part).get("categories_") if is_a(part, "_BaseEncoder") else None
    if categories is None or len(categories) != len(inputs.names or ()):
        return
    strict = getattr(part, "handle_unknown", None) == "error"
    for name, values in zip(inputs.names or (), categories, strict=True):
        real = [v for v in list(values) if not pd.isna(v) and v not in inputs.fillers]
        yield Learnt(name, tuple(pd.Index(real, dtype=object).infer_objects()), strict)


def decider(model: Any) -> Any:
    """The estimator whose answers a pipeline, a search or a frozen model hands on unchanged."""
    return steps_of(model)[-1]


def steps_of(model: Any) -> list[Any]:
    """The steps that a row goes through in turn, out of any pipelines and searches around them."""
    if is_scorecard(model):
        return [ScorecardBins(model), *steps_of(model.estimator_)]
    if not is_plain(model):
        return [model]
    if is_a(model, "Pipeline"):
        steps = [step for _, step in model.steps if not is_idle(step)]
        return [inner for step in steps for inner in steps_of(step)] or ["passthrough"]
    if "best_estimator_" in vars(model):
        return steps_of(model.best_estimator_)
    if is_a(model, "FrozenEstimator"):
        return steps_of(model.estimator)
    return [model]


def is_regressor(model: Any) -> bool:
    last = decider(model)
    named = getattr(last, "_estimator_type", None) == "regressor"
    return named or is_a(last, "RegressorMixin", "CatBoostRegressor")


def votes(model: Any) -> bool:
    """Whether its probabilities are shares of votes, which add up as they are."""
    last = decider(model)
    if is_a(last, "BaseThresholdClassifier"):
        return votes(getattr(last, "estimator_", last.estimator))
    return is_a(last, *_VOTERS)
