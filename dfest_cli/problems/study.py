"""A benchmark's table: its files read, its model loaded or fitted, and its held-out rows."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dfest_cli.config.job import FileSettings
from dfest_cli.config.source import Source
from dfest_cli.config.table_family import TableFamily
from dfest_cli.errors import UserError
from dfest_cli.features.numbers import Number
from dfest_cli.models.model import Model
from dfest_cli.problems import files, public_tables
from dfest_cli.problems.fitted import Design, FittedModel, classifier_of, labels_of
from dfest_cli.problems.subject import Subject, prepare
from dfest_cli.tables.columns import column_named

HELD_OUT = 0.2
MOST_HELD_OUT = 2000
SPLIT_SEED = 0  # Every trial meets the same model and rows.
_NO_GOAL = dict.fromkeys(
    ["target_class", "positive_class", "threshold", "target_min", "target_max"]
)


class Study:
    """
    Attributes:
        subject: it poses each held-out row as `dfest explain` would.
        dims: how many features can move.
        fingerprint: of the table's cells and of the model's file.
    """

    def __init__(self, options: TableFamily, folder: Path, task: str) -> None:
        self.options = options
        place, usual_target = public_tables.located(options.data, folder)
        settings = options.settings(task, usual_target)
        if settings.target_column is None and options.model is None:
            raise UserError("give target_column, to fit a model on; or your own model.")
        reading = files.load_data(place, folder, settings, Source())

        if options.model:
            model = files.load_model(options.model, folder)
            table = _shuffled(files.as_fitted(reading, options.data, model, settings, Source()))
            self.subject = _for_task(task, model, table[:MOST_HELD_OUT], table, settings)
            model_fingerprint = model.given.fingerprint[:16]
        else:
            # The goal is a matter for the fitted model, which the stand-in knows nothing of.
            stand_in, no_goal = Model(_stand_in), settings.model_copy(update=_NO_GOAL)
            table = _shuffled(files.as_fitted(reading, options.data, stand_in, no_goal, Source()))
            self.subject = _with_fitted_model(task, table, options, settings)
            model_fingerprint = ""

        self.dims = sum(not feature.held for feature in self.subject.schema.features)
        cells = int(pd.util.hash_pandas_object(reading.frame.astype(str)).sum())
        self.fingerprint = f"{cells:x}{model_fingerprint}"


def _with_fitted_model(
    task: str, table: pd.DataFrame, options: TableFamily, settings: FileSettings
) -> Subject:
    target = column_named(table, settings.target_column, Source(), "target_column")
    labelled = table[table[target].notna()]
    n_held_out = min(MOST_HELD_OUT, max(1, int(HELD_OUT * len(labelled))))
    held_out = labelled[:n_held_out]
    training = labelled[n_held_out:][: options.fitted_rows]
    labels = labels_of(training[target])

    no_goal = settings.model_copy(update=_NO_GOAL)
    subject = _for_task(task, Model(_stand_in), held_out, training, no_goal)
    schema = subject.schema
    design = Design(schema.features, schema.encode(training[schema.rows.columns]))
    classifier = classifier_of(options.kind, options.trees)
    return replace(subject, model=FittedModel(classifier, design, labels, settings))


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
