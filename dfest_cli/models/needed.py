"""Which of its input columns a fitted model needs, as far as scikit-learn's own parts say."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from dfest_cli.models.parts import Inputs, is_a, is_identity, is_plain, walk
from dfest_cli.models.scikit_learn import steps_of

# Positions among the columns that a step was fitted on, or that it makes. None stands for all.
Columns = set[int] | None

# Each of these makes its nth column from its nth input alone.
_COLUMN_BY_COLUMN = (
    "MaxAbsScaler",
    "MinMaxScaler",
    "OrdinalEncoder",
    "PowerTransformer",
    "QuantileTransformer",
    "RobustScaler",
    "SimpleImputer",
    "StandardScaler",
)


def needed_of(table: Any, steps: Sequence[Any]) -> Columns:
    """The positions in this table of the columns that the steps need when they are given it.

    A step picks from a named table by name, so the table may have another order, or more columns,
    than the one that it was fitted on. If the two cannot be matched, all columns count as needed.
    """
    needed = needed_by(steps)
    if needed is None:
        return None
    if not hasattr(table, "columns") or not _has_names_within(steps):
        return needed if table.shape[1] == getattr(steps[0], "n_features_in_", None) else None
    if not hasattr(steps[0], "feature_names_in_"):
        return None
    names = {steps[0].feature_names_in_[at] for at in needed}
    if not names <= set(table.columns):
        return None
    return {at for at, name in enumerate(table.columns) if name in names}


def needed_by(steps: Sequence[Any], wanted: Columns = None) -> Columns:
    """The inputs of the first step on which the `wanted` outputs of the last one can depend.

    Any step that is not understood counts as needing all of its inputs.
    """
    for step in reversed(steps):
        wanted = _needed_by_step(step, wanted)
    return wanted


def runs_own_code(step: Any) -> bool:
    """Whether only trying it can show what it does with a column."""
    is_function = is_a(step, "FunctionTransformer") and step.func is not None
    return hasattr(step, "transform") and (is_function or not is_plain(step))


def _has_names_within(steps: Sequence[Any]) -> bool:
    return any("feature_names_in_" in vars(part) for part, _ in walk(list(steps), Inputs(None)))


def _needed_by_step(step: Any, wanted: Columns) -> Columns:
    if step == "drop" or wanted == set():
        return set()
    if step == "passthrough":
        return wanted
    if not is_plain(step):
        return None
    if is_a(step, "ColumnTransformer"):
        return _needed_by_branches(step, wanted)
    if is_a(step, "SelectorMixin"):
        return _among(step.get_support(indices=True), wanted)
    if _keeps_columns_apart(step):
        return wanted
    if members := _members_given_the_table(step):
        return _union(needed_by(steps_of(member)) for member in members)
    return None


def _needed_by_branches(transformer: Any, wanted: Columns) -> Columns:
    needed: set[int] = set()
    for name, branch, selection in transformer.transformers_:
        inputs = _positions(transformer, selection)
        if not len(inputs):
            continue
        outputs = transformer.output_indices_[name]
        own_wanted = None
        if wanted is not None:
            own_wanted = {at - outputs.start for at in wanted if outputs.start <= at < outputs.stop}
        needed |= _among(inputs, needed_by(steps_of(branch), own_wanted))
    return needed


def _positions(transformer: Any, selection: Any) -> Any:
    """A branch's columns are a name, a position, a slice or a list of those, or a mask."""
    positions = pd.Series(range(transformer.n_features_in_))
    if isinstance(selection, slice):
        parts = [selection.start, selection.stop]
    else:
        parts = selection = list(np.atleast_1d(selection).tolist())
    if any(isinstance(part, str) for part in parts):
        return positions.set_axis(transformer.feature_names_in_).loc[selection].to_numpy()
    return positions.iloc[selection].to_numpy()


def _keeps_columns_apart(step: Any) -> bool:
    if is_identity(step):
        return True
    if not is_a(step, *_COLUMN_BY_COLUMN) or getattr(step, "add_indicator", False):
        return False
    # An imputer leaves out a column that was empty when it was fitted.
    return bool(len(step.get_feature_names_out()) == step.n_features_in_)


def _members_given_the_table(step: Any) -> list[Any]:
    """The fitted parts of a wrapper that does no more with its input than hand it to them."""
    if is_a(step, "CalibratedClassifierCV"):
        return [each.estimator for each in step.calibrated_classifiers_]
    if is_a(step, "BaseThresholdClassifier"):
        return [getattr(step, "estimator_", step.estimator)]
    if is_a(step, "TransformedTargetRegressor"):
        return [step.regressor_]
    if is_a(step, "FeatureUnion"):
        return [member for _, member in step.transformer_list]
    is_stack = is_a(step, "StackingClassifier", "StackingRegressor") and not step.passthrough
    is_vote = is_a(step, "VotingClassifier", "VotingRegressor")
    if is_stack or is_vote or is_a(step, "OneVsRestClassifier", "OutputCodeClassifier"):
        return list(step.estimators_)
    return []


def _among(positions: Any, chosen: Columns) -> set[int]:
    return set(positions.tolist() if chosen is None else positions[sorted(chosen)].tolist())


def _union(parts: Iterable[Columns]) -> Columns:
    union: set[int] = set()
    for part in parts:
        if part is None:
            return None
        union |= part
    return union
