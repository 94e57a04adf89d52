"""The forms in which a model may want its rows: as a DataFrame, an array, or another table."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd

from dfest_cli.config.explain import ExplainSettings
from dfest_cli.config.source import Source
from dfest_cli.models.caller import Caller, Form
from dfest_cli.models.goals import goal_of
from dfest_cli.models.model import Model
from dfest_cli.models.model_file import ModelFile
from dfest_cli.models.packaged import Packaged, Signature
from dfest_cli.problems.learnt import LearntCategories
from dfest_cli.problems.names import names_sent
from dfest_cli.tables import frames


def caller_of(
    model: Model,
    table: pd.DataFrame,
    learnt: Mapping[int, LearntCategories],
    given: Any,
    settings: ExplainSettings,
    source: Source,
) -> Caller:
    """`table` has the model's features, and `given` is the user's own form of it."""
    goal = goal_of(model, settings, source)
    dtypes = {at: each.dtype(table.iloc[:, at]) for at, each in learnt.items()}
    as_frame = partial(_as_fitted, names_sent(model, table.columns), dtypes, model.signature)

    def as_plain_frame(frame: pd.DataFrame) -> Any:
        return as_frame(frame.reset_index(drop=True))

    if isinstance(model.estimator, Packaged):
        batch_size = settings.batch_size or model.estimator.batch_size
        return Caller(model, goal, {"a DataFrame": as_plain_frame}, batch_size)
    is_function = model.n_features is None
    forms: dict[str, Form] = {}
    if model.feature_names is not None or (is_function and frames.is_named(given)):
        own_kind = frames.own_kind(given)
        if own_kind and model.feature_names in (None, list(table.columns)):
            forms["your own kind of table"] = lambda frame: own_kind(as_frame(frame))
        if not isinstance(model.given, ModelFile) or any(table.index.names):
            forms["a DataFrame with its index"] = as_frame
        forms["a DataFrame"] = as_plain_frame
        if "lightgbm" in model.packages and own_kind:  # it does not match categories in them
            forms = dict(reversed(forms.items()))
    if not forms or (
        is_function and (isinstance(model.given, ModelFile) or frames.own_kind(given))
    ):
        forms["an array"] = partial(_as_array, model.signature)
    return Caller(model, goal, forms, settings.batch_size)


def _as_array(signature: Signature | None, frame: pd.DataFrame) -> Any:
    frame = signature.cast(frame) if signature else frames.with_nan_for_gaps(frame)
    return frame.to_numpy(copy=True)


def _as_fitted(
    names: "pd.Index[Any]",
    dtypes: Mapping[int, Any],
    signature: Signature | None,
    frame: pd.DataFrame,
) -> Any:
    frame = signature.cast(frame) if signature else frame
    frame = frame.set_axis(names, axis=1) if not names.equals(frame.columns) else frame
    for at, dtype in dtypes.items():
        if dtype is not None:
            column = pd.Index(frame.iloc[:, at])
            codes = dtype.categories.get_indexer(column)
            # A value that it never learnt is for the model to judge, in the calls that have it.
            if len(new := column[(codes < 0) & column.notna()].unique()):
                dtype = pd.CategoricalDtype([*dtype.categories, *new])
                codes = dtype.categories.get_indexer(column)
            frame.isetitem(at, pd.Categorical.from_codes(codes, dtype=dtype))
    return frame
