"""Loads a job's model and table, and tries the one on the other before any work."""

import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from dfest_cli.analysis.config import Job
from dfest_cli.errors import UserError, describe
from dfest_cli.settings import references
from dfest_cli.settings.source import Source
from dfest_cli.tabular import columns
from dfest_cli.tabular.batch import Batch
from dfest_cli.tabular.categories import as_fitted
from dfest_cli.tabular.cells import refuse_numbers_read_as_text
from dfest_cli.tabular.model import Classifier
from dfest_cli.tabular.model_file import ModelFile
from dfest_cli.tabular.prepare import prepare
from dfest_cli.tabular.settings import position_of, positions_of
from dfest_cli.tabular.table_file import EXACT_FLOATS, read_table


def load_batch(job: Job, source: Source) -> Batch:
    try:
        model = ModelFile.at(job.model, _folder("model", source))
        model.load()
    except UserError as error:
        raise source.error(("model",), str(error)) from None
    classifier = Classifier(model)
    data = None if job.data is None else _data(job.data, job, classifier, source)
    if data is None or job.row is not None:
        rows, positions = _typed_row(job, classifier, source), [0]
    else:
        positions = job.rows or list(range(len(data)))
        if (last := max(positions)) >= len(data):
            message = f"there is no row {last}: the table has rows 0 to {len(data) - 1}"
            raise source.error(("rows",), message)
        rows = data.iloc[positions]
    if job.fixed and isinstance(job.constraints or {}, dict):
        for name in job.fixed:
            columns.column_named(rows, name, source, "fixed")
        constraints = (job.constraints or {}) | dict.fromkeys(job.fixed, "fixed")
        job = job.model_copy(update={"constraints": constraints})
    return _suited_to_function(prepare(model, rows, data, job, source, positions))


def _folder(key: str, source: Source) -> Path:
    return Path() if (key,) in source.flags else source.folder


def _data(place: str, job: Job, classifier: Classifier, source: Source) -> pd.DataFrame:
    if ".py:" in place:
        try:
            made = references.load(references.anchor(place, _folder("data", source)))
            return columns.as_frame(
                made() if callable(made) else made, None, source, "data"
            ).rename(columns=str)
        except Exception as error:
            raise source.error(("data",), describe(error)) from None
    path = _folder("data", source) / Path(place).expanduser()
    # An ID keeps its leading zeros, unless the model was fitted on it as a number.
    names = classifier.feature_names or []
    spare_id = job.id_column is not None and position_of(job.id_column, names) is None
    table = read_table(path, job, as_text=[job.id_column] * spare_id)
    try:
        features = columns.feature_names(classifier, table, job, source)
        selected = columns.select(table, features, source, "data")
    except UserError as error:
        header = f"If the header was misread in {path}, give --header-line or --sep."
        raise UserError(f"{error} {header}") from None
    refuse_numbers_read_as_text(selected, job.text_columns, path)
    own_names = table.columns[np.array(positions_of(features, table.columns))]
    return as_fitted(table, own_names, classifier.model)


def _typed_row(job: Job, classifier: Classifier, source: Source) -> pd.DataFrame:
    """Read as a line of a CSV would be, so that `41` is a whole number and `41.0` is not."""
    typed = pd.DataFrame([job.row]).to_csv(index=False)
    row: pd.DataFrame = pd.read_csv(io.StringIO(typed), skip_blank_lines=False, **EXACT_FLOATS)
    refuse_numbers_read_as_text(row, job.text_columns, "row")
    row, names = as_fitted(row, row.columns, classifier.model), classifier.feature_names
    return row if names is None else columns.select(row, names, source, "row")


def _suited_to_function(batch: Batch) -> Batch:
    """A plain function is sent a DataFrame, unless it works only on arrays."""
    classifier = batch.classifier
    if classifier.n_features is not None:
        return batch
    for takes_frames in (True, False):
        tried = replace(classifier, takes_frames=takes_frames)
        try:
            tried.labels(batch.rows.head(2).copy())
        except (Exception, SystemExit):
            continue
        return replace(batch, classifier=tried)
    return batch  # each row will then say how it failed
