"""A benchmark's table: its files read, its model loaded or fitted, and the rows to explain."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dfest_cli.config.job import FileSettings
from dfest_cli.config.names import position_of
from dfest_cli.config.source import Source
from dfest_cli.config.table_family import TableFamily
from dfest_cli.core.arrays import Labels
from dfest_cli.core.real_rows import RealRows
from dfest_cli.errors import UserError
from dfest_cli.features.categories import Category
from dfest_cli.features.numbers import Number
from dfest_cli.features.schema import Schema
from dfest_cli.models.model import Model
from dfest_cli.problems import files, public_tables
from dfest_cli.problems.fitted import Design, FittedModel, classifier_of, labels_of
from dfest_cli.problems.point_model import UserModel
from dfest_cli.problems.subject import Subject, background_of, prepare, teachers_of
from dfest_cli.problems.surveying import chart_of, survey_size
from dfest_cli.search.guides.chart import Chart
from dfest_cli.tables.columns import column_named, select

HELD_OUT = 0.2
MOST_HELD_OUT = 2000
MOST_JUDGES = 1000  # of plausibility
SPLIT_SEED = 0  # Every trial meets the same model and rows.
_NO_GOAL = dict.fromkeys(
    ["target_class", "positive_class", "threshold", "target_min", "target_max"]
)


class Study:
    """
    Attributes:
        subject: it poses each row that may be explained, as `dfest explain` would.
        data: the rows that the model was fitted on, or for a user's model the whole table.
        dims: how many features can move.
        fingerprint: of the cells of its files, and of the model's file.
    """

    def __init__(self, options: TableFamily, folder: Path, task: str) -> None:
        self.options = options
        place, usual_target = public_tables.located(options.data, folder)
        settings = options.settings(task, usual_target)
        if settings.target_column is None and options.model is None:
            raise UserError("give target_column, to fit a model on; or your own model.")
        # The goal is a matter for the fitted model, which the stand-in knows nothing of.
        model, for_reading = Model(_stand_in), settings.model_copy(update=_NO_GOAL)
        if options.model:
            model, for_reading = files.load_model(options.model, folder), settings

        reading = files.load_data(place, folder, settings, Source())
        table = _shuffled(files.as_fitted(reading, options.data, model, for_reading, Source()))
        parts = _parts_of(table, options, settings)
        self.fingerprint = _digest(reading.frame)
        if options.model:
            self.fingerprint += model.given.fingerprint[:16]
        if options.rows:
            parts = parts._replace(rows=_given_rows(options.rows, folder, model, for_reading))
            self.fingerprint += _digest(parts.rows)

        subject = _for_task(task, model, parts.rows, parts.data, for_reading)
        schema = subject.schema
        self.data = _in_columns_of(schema, parts.data)
        self._unseen = parts.unseen
        self._charts: dict[int, Chart] = {}
        self.dims = sum(not feature.held for feature in schema.features)
        if parts.labels is None:
            seen = self.data[: len(self.data) - len(parts.unseen)]
            background = background_of(schema, seen, subject.settings)
            teachers = teachers_of(seen, subject.settings)
            self.subject = replace(subject, background=background, teachers=teachers)
        else:
            design = Design(schema.features, schema.encode(self.data))
            classifier = classifier_of(options.kind, options.trees)
            self.subject = replace(
                subject, model=FittedModel(classifier, design, parts.labels, settings)
            )

    @cached_property
    def real_rows(self) -> RealRows:
        """Those that plausibility is judged on. None of them is in an explainer's background."""
        schema = self.subject.schema
        # The last place of a point is no feature, and a dropped feature counts for nothing.
        features = [*(None if each.is_dropped else each for each in schema.features), None]
        return RealRows(
            schema.encode(_in_columns_of(schema, self._unseen[:MOST_JUDGES])),
            is_number=np.array([isinstance(each, Number) for each in features]),
            is_category=np.array([isinstance(each, Category) for each in features]),
        )

    def chart(self, n_rows: int, max_queries: int | None) -> Chart:
        """What the survey for a batch of so many rows finds, if it cannot read the model."""
        subject = replace(self.subject, may_read=False)
        size = survey_size(subject, n_rows, max_queries or subject.max_queries(self.dims))
        if size not in self._charts:
            self._charts[size] = chart_of(subject, size) if size else Chart(0)
        return self._charts[size]

    def predict(self, frame: pd.DataFrame) -> Labels:
        """The model's label, or a regressor's value, for each row of a user's own table."""
        model, schema = self.subject.model, self.subject.schema
        rows = _in_columns_of(schema, frame)
        if isinstance(model, UserModel):
            return model.goal.labels(model.caller.output(rows))
        return model.goal.labels(model.predictor().decide(schema.encode(rows)))


class _Parts(NamedTuple):
    """
    Attributes:
        rows: those to explain.
        data: those that give the scales. With a user's model, its last rows are the `unseen`.
        unseen: those that no explainer is shown.
        labels: those of the `data`, if a model is to be fitted on it.
    """

    rows: pd.DataFrame
    data: pd.DataFrame
    unseen: pd.DataFrame
    labels: Labels | None = None


def _parts_of(table: pd.DataFrame, options: TableFamily, settings: FileSettings) -> _Parts:
    if options.model:
        n_seen = max(1, len(table) - _n_held_out(table))
        return _Parts(table[:MOST_HELD_OUT], table, table[n_seen:])
    target = column_named(table, settings.target_column, Source(), "target_column")
    labelled = table[table[target].notna()]
    held_out = labelled[: _n_held_out(labelled)]
    training = labelled[len(held_out) :][: options.fitted_rows]
    return _Parts(held_out, training, held_out, labels_of(training[target]))


def _n_held_out(table: pd.DataFrame) -> int:
    return min(MOST_HELD_OUT, max(1, int(HELD_OUT * len(table))))


def _digest(frame: pd.DataFrame) -> str:
    return f"{int(pd.util.hash_pandas_object(frame.astype(str)).sum()):x}"


def _in_columns_of(schema: Schema, frame: pd.DataFrame) -> pd.DataFrame:
    return select(frame, list(schema.rows.columns), Source(), "data")


def _given_rows(place: str, folder: Path, model: Model, settings: FileSettings) -> pd.DataFrame:
    """They are read as the table is, but need have no labels and no IDs."""
    reading = files.load_data(place, folder, settings, Source())
    spare = {"target_column": settings.target_column, "id_column": settings.id_column}
    absent = [
        key for key, name in spare.items() if position_of(name, reading.frame.columns) is None
    ]
    settings = settings.model_copy(update=dict.fromkeys(absent))
    return files.as_fitted(reading, place, model, settings, Source())


def _for_task(
    task: str, model: Model, rows: pd.DataFrame, data: pd.DataFrame, settings: FileSettings
) -> Subject:
    """The paper's clusters are a matter of unbounded numbers, with the scales that they had."""
    subject = prepare(model, rows, data, settings, Source())
    if task != "clusters":
        return subject
    constraints: dict[Any, Any] = {}
    for feature in subject.schema.features:
        if isinstance(feature, Number):
            unbounded = {"whole": False, "special": [], "scale": feature.scale}
            constraints[feature.name] = "fixed" if feature.held else unbounded
    changes = {"categories": "fixed", "bounds": None, "constraints": constraints}
    return prepare(model, rows, data, settings.model_copy(update=changes), Source())


def _shuffled(table: pd.DataFrame) -> pd.DataFrame:
    return table.iloc[np.random.default_rng(SPLIT_SEED).permutation(len(table))]


def _stand_in(rows: Any) -> Any:
    """Stands for the model while the table is read, so that it is read as pandas would."""
    return np.zeros(len(rows))
