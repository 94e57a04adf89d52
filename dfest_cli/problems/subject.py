"""Checks a model, rows, data and settings against each other, and poses each row's problem."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from dfest_cli import limits
from dfest_cli.config.explain import ExplainSettings
from dfest_cli.config.source import Source, flat
from dfest_cli.core import Oracle, Problem
from dfest_cli.core.arrays import Floats
from dfest_cli.core.goal import Output
from dfest_cli.core.inside import Inside
from dfest_cli.features.numbers import is_numeric
from dfest_cli.features.reading import read_features
from dfest_cli.features.rules import Condition
from dfest_cli.features.schema import Schema, with_room
from dfest_cli.models.caller import Caller, Form
from dfest_cli.models.goals import goal_of
from dfest_cli.models.model import Model
from dfest_cli.models.model_file import ModelFile
from dfest_cli.problems.learnt import Lessons, lessons
from dfest_cli.problems.names import feature_names, names_sent
from dfest_cli.search.row import usual_budget
from dfest_cli.tables import columns, frames

BACKGROUND_CELLS, MOST_KEPT_CELLS = 2**16, 2**23


@dataclass(frozen=True, eq=False)
class Subject:
    caller: Caller
    schema: Schema
    background: Floats  # points of sampled rows
    settings: ExplainSettings

    def problem(self, row: int) -> tuple[Problem, dict[Any, str]]:
        """With the reason for each feature that it holds fixed. Its goal has no own label yet."""
        space, held = self.schema.space(row)
        settings, d = self.settings, len(space.free)
        n_moving = len(space.axes) + len(space.swaps)
        usual = usual_budget(n_moving, settings.top_k) * (2 if settings.durable else 1)
        budget = settings.max_queries or usual
        oracle = Oracle(self.output, d, max_queries=budget, space=space, goal=self.caller.goal)
        max_radius = settings.max_radius or max(10.0, 2 * n_moving**0.5)
        count = min(max(256, BACKGROUND_CELLS // self.schema.width), 2048)
        rows = space.encode(self.background[:count])
        further = partial(space.encode, self.background[count:])
        return Problem(oracle, d, settings.top_k, max_radius, rows, "nearest", further), held

    @property
    def has_scores(self) -> bool:
        return self.caller.has_scores and not self.settings.labels_only

    def output(self, points: Floats) -> Output:
        return self.caller.output(self.schema.frame(points))

    def scores(self, points: Floats) -> Output:
        return self.caller.scores(self.schema.frame(points))

    def both(self, points: Floats) -> Floats:
        """The scores, and last the label's place among the classes."""
        places = (self.output(points)[:, None] == self.caller.goal.classes).argmax(axis=1)
        return np.column_stack([self.scores(points), places])

    @cached_property
    def inside(self) -> Inside:
        inside = self.caller.inside(self.schema.rows[:1])
        return replace(inside, read=lambda points: inside.read(self.schema.frame(points)))


def prepare(
    model: Model,
    rows: Any,
    data: Any,
    settings: ExplainSettings,
    source: Source,
    terms: Mapping[str, Any] | None = None,
) -> Subject:
    """`rows` and `data` are tables of any kind. `terms` replace what the data would give."""
    given = rows if data is None or not frames.is_named(data) else data
    rows, data = as_frames(model, rows, data, source)
    names = feature_names(model, rows if data is None else data, settings, source)
    if model.n_features is not None and model.feature_names is None:
        columns.refuse_other_order(rows, names, source)
    rows = columns.select(rows, names, source, "rows")
    if data is not None:
        data = columns.select(data, names, source, "data")
        rows = rows.set_axis(data.columns, axis=1)
    learnt = lessons(model, rows if data is None else data)
    rows = rows if data is None else _in_dtypes_of(data, rows)
    known = {at: each.known() for at, each in learnt.items()}
    features = read_features(rows, data, known, settings, source)
    features = [each.on_terms((terms or {}).get(flat(each.name), {})) for each in features]
    if settings.durable and settings.exact:
        raise source.error(("durable",), "the exact solver does not allow for nudges. Keep one")
    refuse = partial(source.error, ("require",))
    conditions = [Condition(text, features, refuse) for text in settings.require or ()]
    schema = Schema(features, conditions, with_room(rows, features))
    if schema.width > limits.COORDINATES:
        widest = max(features, key=lambda f: len(getattr(f, "allowed", ())) * (not f.held))
        message = f"its categories have over {limits.COORDINATES:,} values in all"
        raise source.error(("data",), f"{message}. Fix '{widest.name}', or list its `values`")
    caller = caller_of(model, rows if data is None else data, learnt, given, settings, source)
    return Subject(caller, schema, _background(schema, data, settings), settings)


def as_frames(
    model: Model, rows: Any, data: Any, source: Source
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """An array takes the model's names, or else those of the other table."""
    names = model.feature_names
    if data is not None and frames.is_named(data):
        data = frames.as_frame(data, None, source, "data")
        names = names or list(data.columns)
    rows = frames.as_frame(rows, names, source, "rows")
    if len(rows) > limits.EXPLAINED_ROWS:
        message = f"{len(rows):,} rows pass the limit of {limits.EXPLAINED_ROWS:,}. Choose fewer"
        raise source.error(("rows",), message)
    if data is not None and not isinstance(data, pd.DataFrame):
        data = frames.as_frame(data, names or list(rows.columns), source, "data")
    if data is not None and not len(data):
        raise source.error(("data",), "it has no rows")
    return rows, data


def caller_of(
    model: Model,
    table: pd.DataFrame,
    learnt: Mapping[int, Lessons],
    given: Any,
    settings: ExplainSettings,
    source: Source,
) -> Caller:
    """`table` has the model's features, and `given` is the user's own form of it."""
    goal = goal_of(model, settings, source)
    dtypes = {at: each.dtype(table.iloc[:, at]) for at, each in learnt.items()}
    as_frame = partial(_as_fitted, names_sent(model, table.columns), dtypes)
    is_function = model.n_features is None
    forms: dict[str, Form] = {}
    if model.feature_names is not None or (is_function and frames.is_named(given)):
        own_kind = frames.own_kind(given)
        if own_kind and model.feature_names in (None, list(table.columns)):
            forms["your own kind of table"] = lambda frame: own_kind(as_frame(frame))
        if not isinstance(model.given, ModelFile) or any(table.index.names):
            forms["a DataFrame with its index"] = as_frame
        forms["a DataFrame"] = lambda frame: as_frame(frame.reset_index(drop=True))
        if "lightgbm" in model.libraries and own_kind:  # it does not match categories in them
            forms = dict(reversed(forms.items()))
    if not forms or (
        is_function and (isinstance(model.given, ModelFile) or frames.own_kind(given))
    ):
        forms["an array"] = lambda frame: frame.to_numpy(copy=True)
    return Caller(model, goal, forms, settings.batch_size)


def _as_fitted(names: "pd.Index[Any]", dtypes: Mapping[int, Any], frame: pd.DataFrame) -> Any:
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


def _in_dtypes_of(data: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """A row cut from a table, or read from text, loses dtypes that the model was fitted on."""
    rows = rows.copy()
    for at, (own, dtype) in enumerate(zip(rows.dtypes, data.dtypes, strict=True)):
        if own != dtype and (cast := _cast(rows.iloc[:, at], dtype)) is not None:
            rows.isetitem(at, cast)  # type: ignore[arg-type]
    return rows


def _cast(column: "pd.Series[Any]", dtype: Any) -> "pd.Series[Any] | None":
    """The column in this dtype, if every cell keeps its value there."""
    if isinstance(dtype, pd.CategoricalDtype):
        new = [value for value in column.dropna().unique() if value not in dtype.categories]
        return column.astype(pd.CategoricalDtype([*dtype.categories, *new], dtype.ordered))
    gaps = column.isna()
    if isinstance(dtype, np.dtype) and dtype.kind in "biu" and gaps.any():
        return None if is_numeric(column) else column.where(~gaps, np.nan).infer_objects()
    is_text = types.is_string_dtype(dtype) and dtype != np.dtype(object)
    if is_text and is_numeric(column) and not gaps.all():
        return None
    try:
        cast = (column.astype(object).where(~gaps, None) if gaps.any() else column).astype(dtype)
    except (TypeError, ValueError, OverflowError):
        return None
    return cast if cast[~gaps.to_numpy()].tolist() == column[~gaps.to_numpy()].tolist() else None


def _background(schema: Schema, data: pd.DataFrame | None, settings: ExplainSettings) -> Floats:
    if data is None:
        return schema.points[:0]
    # As many as a search that finds no flip could label.
    budget = settings.max_queries or usual_budget(len(schema.features), 8)
    count = min(len(data), max(256, min(max(budget, 2048), MOST_KEPT_CELLS // schema.width)))
    points = schema.encode(
        data.iloc[np.random.default_rng(settings.seed).choice(len(data), count, False)]
    )
    for at, feature in enumerate(schema.features):
        points[np.isin(points[:, at], getattr(feature, "special", ())), at] = np.nan
    return points
