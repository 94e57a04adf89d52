"""A model, rows, data and settings that have been checked against each other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from dfest_cli import limits
from dfest_cli.config.explain import ExplainSettings
from dfest_cli.config.source import Source, flat
from dfest_cli.core import Oracle, Problem, Space
from dfest_cli.core.arrays import Floats
from dfest_cli.core.cost import COSTS
from dfest_cli.features.categories import Known
from dfest_cli.features.derived import derivations_of, refuse_disagreement
from dfest_cli.features.feature import Feature
from dfest_cli.features.lifts import Lift, Lifter, data_ends_of, lifters_of
from dfest_cli.features.numbers import Number
from dfest_cli.features.reading import read_features
from dfest_cli.features.rules import Condition
from dfest_cli.features.schema import Schema, with_room
from dfest_cli.features.usual.judge import FEWEST_ROWS, Judge, Sample
from dfest_cli.models.caller import Caller
from dfest_cli.models.model import Model
from dfest_cli.problems.codes import codes_among
from dfest_cli.problems.dropped import dropped_columns
from dfest_cli.problems.forms import caller_of
from dfest_cli.problems.learnt import learnt_categories, refuse_unknown_order
from dfest_cli.problems.matching import as_frames, model_columns
from dfest_cli.problems.point_model import PointModel, UserModel
from dfest_cli.problems.privacy import Concealer
from dfest_cli.search.guides.survey import TEACHERS
from dfest_cli.search.row.shares import usual_budget
from dfest_cli.stages.case import Case
from dfest_cli.stages.shares import usual_queries_for_options
from dfest_cli.tables import frames

# A problem starts with as many rows of the data as fit in the cells, but within these two counts.
FEWEST_BACKGROUND_ROWS = 256
MOST_BACKGROUND_ROWS = 2048
BACKGROUND_CELLS = 2**16
MOST_SAMPLED_CELLS = 2**23  # The rest of the sample serves a search that finds no flip in those.
USUAL_RADIUS = 10.0


@dataclass(frozen=True, eq=False)
class Subject:
    """It poses a problem for each of the schema's rows.

    Attributes:
        background: points of the data.
        teachers: a few of its rows, for a survey of the model.
        sample: rows of the data, from which to learn what is usual.
        may_read: whether the model's trees or weights may guide the search.
    """

    model: PointModel
    schema: Schema
    background: Floats
    settings: ExplainSettings
    teachers: pd.DataFrame | None = None
    may_read: bool = True
    sample: Sample | None = None

    def case(self, row: int) -> Case:
        return Case(
            self.problem(row),
            self.settings,
            categories={at: each.name for at, each in self.schema.categories.items()},
            read_inside=self.model.read_inside,
            may_read=self.may_read and not self.schema.derivations,
            judge=Judge(self.sample, self.schema.points[row]) if self.sample else None,
            lifts=self._lifts(row),
            data_ends=self._data_ends,
        )

    def space(self, schema: Schema, row: int) -> Space:
        """For a row of its own schema, or of one like it."""
        space = schema.space(row)
        if self.settings.plausible and self.sample:
            return space.under(Judge(self.sample, space.row).rules(is_strict=True))
        return space

    def _lifts(self, row: int) -> list[Lift]:
        def space_without(lifter: Lifter) -> Space:
            return self.space(lifter.schema(), row)

        lifts = [
            Lift(each.name, each.columns, partial(space_without, each), self.background)
            for each in self._lifters
        ]
        if self.settings.plausible:
            columns = list(range(len(self.schema.features)))
            any_row = partial(self.schema.space, row)
            lifts.insert(0, Lift("only usual rows count", columns, any_row, self.background))
        return lifts

    @cached_property
    def _lifters(self) -> list[Lifter]:
        return list(lifters_of(self.schema))

    @cached_property
    def _data_ends(self) -> dict[tuple[int, float], str]:
        return data_ends_of(self.schema)

    def max_queries(self, n_features: int) -> int:
        """Those of a row in which so many features can move."""
        settings = self.settings
        usual = usual_budget(n_features, settings.top_k)
        usual += usual_queries_for_options(settings, n_features)
        return settings.max_queries or (2 * usual if settings.durable else usual)

    def problem(self, row: int) -> Problem:
        settings = self.settings
        space = self.space(self.schema, row)
        oracle = Oracle(
            self.model.predictor(),
            space,
            self.model.goal,
            self.max_queries(space.n_moving),
            track=not settings.labels_only,
        )

        n_fitting = BACKGROUND_CELLS // self.schema.width
        count = min(max(FEWEST_BACKGROUND_ROWS, n_fitting), MOST_BACKGROUND_ROWS)
        return Problem(
            oracle,
            settings.top_k,
            settings.max_radius or _usual_radius(space),
            space.encode(self.background[:count]),
            task="nearest",
            further_rows=partial(space.encode, self.background[count:]),
            wants_options=bool(settings.options),
        )


def _usual_radius(space: Space) -> float:
    """It lets any one feature, or all of them together, move well past the data."""
    _, one_a_feature = np.unique(space.free, return_index=True)
    spans = space.spans[one_a_feature]
    return float(max(USUAL_RADIUS * spans.max(initial=1), 2 * space.distance(spans)))


def prepare(
    model: Model,
    rows: Any,
    data: Any,
    settings: ExplainSettings,
    source: Source,
    terms: Mapping[str, Any] | None = None,
) -> Subject:
    """`rows` and `data` are tables of any kind.

    `terms` has the scales, bounds and categories that a baseline took from its data, by feature.
    They replace those of this data, so that the two runs compare.
    """
    if settings.durable and settings.exact:
        raise source.error(("durable",), "the exact solver does not allow for nudges. Keep one")
    # The model may want the user's own kind of table, which is about to become a DataFrame.
    as_given = data if data is not None and frames.is_named(data) else rows
    rows, data = model_columns(model, *as_frames(model, rows, data, source), settings, source)
    table = rows if data is None else data
    learnt = learnt_categories(model, table)
    refuse_unknown_order(learnt, table)
    caller = caller_of(model, table, learnt, as_given, settings, source)

    known_categories = {at: column.known() for at, column in learnt.items()}
    dropped = dropped_columns(caller, rows, data)
    known_categories = _categories_of(terms or {}, rows) | known_categories
    find_codes = None if data is None else partial(_codes, caller, data, settings, terms or {})
    features = read_features(rows, data, known_categories, settings, source, dropped, find_codes)
    if terms:
        features = [_on_terms(feature, terms) for feature in features]
    refuse = partial(source.error, ("require",))
    conditions = [Condition(text, features, refuse) for text in settings.require or ()]
    derivations = derivations_of(settings.derived or {}, features, source)
    cost = COSTS[settings.distance]
    schema = Schema(features, conditions, with_room(rows, features), cost, derivations)
    _check_derived(schema, data, settings, source)
    _refuse_if_too_wide(schema, source)

    caller.conceal = Concealer(schema)
    background = background_of(schema, data, settings)
    model_of_points = UserModel(caller, schema, background)
    sample = Sample.of(schema, data)
    if settings.plausible and sample is None:
        remedy = f"Give `data` with {FEWEST_ROWS} rows or more"
        raise source.error(("plausible",), f"what is usual is learnt from a table. {remedy}")
    teachers = teachers_of(data, settings)
    return Subject(model_of_points, schema, background, settings, teachers, sample=sample)


def _check_derived(
    schema: Schema, data: pd.DataFrame | None, settings: ExplainSettings, source: Source
) -> None:
    if not schema.derivations:
        return
    tables = {} if data is None else {"the data": schema.encode(data)}
    tables["those to explain"] = schema.points
    for derivation in schema.derivations:
        for name, points in tables.items():
            refuse_disagreement(derivation, schema.features, points, name, source)
        moves = any(not schema.features[at].held for at in schema.with_inputs([derivation.at]))
        if settings.exact and moves:
            message = "the exact solver cannot read a column that follows others. Leave out `exact`"
            raise source.error(("derived", flat(derivation.feature.name)), message)


def _categories_of(terms: Mapping[str, Any], rows: pd.DataFrame) -> dict[int, Known]:
    """The columns that a baseline's model took as categories."""
    names = map(flat, rows.columns)
    return {at: Known() for at, name in enumerate(names) if "values" in terms.get(name, ())}


def _codes(
    caller: Caller,
    data: pd.DataFrame,
    settings: ExplainSettings,
    terms: Mapping[str, Any],
    numbers: Sequence[Number],
) -> set[int]:
    """A column that was a number to the baseline stays one."""
    unsettled = [number for number in numbers if not terms.get(flat(number.name))]
    return codes_among(caller, data, settings, unsettled)


def _on_terms(feature: Feature, terms: Mapping[str, Any]) -> Feature:
    return feature if feature.is_dropped else feature.on_terms(terms.get(flat(feature.name), {}))


def _refuse_if_too_wide(schema: Schema, source: Source) -> None:
    if schema.width > limits.COORDINATES:
        widest = max(schema.features, key=lambda feature: feature.n_coordinates)
        message = f"its categories have over {limits.COORDINATES:,} values in all"
        raise source.error(("data",), f"{message}. Fix '{widest.name}', or list its `values`")


def teachers_of(data: pd.DataFrame | None, settings: ExplainSettings) -> pd.DataFrame | None:
    if data is None:
        return None
    return data.sample(min(TEACHERS, len(data)), random_state=np.random.default_rng(settings.seed))


def background_of(schema: Schema, data: pd.DataFrame | None, settings: ExplainSettings) -> Floats:
    """A sample of as many rows as a search that finds no flip could ask about."""
    if data is None:
        return schema.points[:0]
    budget = settings.max_queries or usual_budget(len(schema.kept))
    wanted = min(max(budget, MOST_BACKGROUND_ROWS), MOST_SAMPLED_CELLS // schema.width)
    count = min(len(data), max(FEWEST_BACKGROUND_ROWS, wanted))
    sample = np.random.default_rng(settings.seed).choice(len(data), count, replace=False)
    return schema.known_cells(data.iloc[sample])
