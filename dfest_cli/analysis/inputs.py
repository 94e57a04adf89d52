"""Loads a job's model and table, and tries the one on the other before any work."""

import io
from dataclasses import replace
from pathlib import Path

import pandas as pd

from dfest_cli.analysis.config import Job
from dfest_cli.errors import UserError, describe
from dfest_cli.settings import references
from dfest_cli.settings.source import Source
from dfest_cli.tabular import columns
from dfest_cli.tabular.batch import Batch
from dfest_cli.tabular.categories import as_learnt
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
    is_spare = position_of(job.id_column, classifier.feature_names or []) is None
    spare_id = [job.id_column] if job.id_column is not None and is_spare else []
    table = read_table(path, job, as_text=[*spare_id, *classifier.text_categories])
    try:
        features = columns.feature_names(classifier, table, job, source)
        selected = columns.select(table, features, source, "data")
    except UserError as error:
        header = f"If the header was misread in {path}, give --header-line or --sep."
        raise UserError(f"{error} {header}") from None
    refuse_numbers_read_as_text(selected, [*job.text_columns, *classifier.text_categories], path)
    return _as_fitted(table, job, classifier, source)


def _typed_row(job: Job, classifier: Classifier, source: Source) -> pd.DataFrame:
    """Read as a line of a CSV would be, so that `41` is a whole number and `41.0` is not."""
    texts = [*job.text_columns, *classifier.text_categories]
    typed = pd.DataFrame([job.row])
    text = io.StringIO(typed.to_csv(index=False))
    row: pd.DataFrame = pd.read_csv(text, skip_blank_lines=False, **EXACT_FLOATS)
    literal = [typed.columns[at] for at in positions_of(texts, typed.columns) if at is not None]
    row[literal] = typed[literal].mask(typed[literal] == "")
    refuse_numbers_read_as_text(row, texts, "row")
    row = _as_fitted(row, job, classifier, source)
    names = classifier.feature_names
    return row if names is None else columns.select(row, names, source, "row")


def _as_fitted(
    table: pd.DataFrame, job: Job, classifier: Classifier, source: Source
) -> pd.DataFrame:
    """Gives back what text cannot hold: the spelling of categories, and dates."""
    learnt = classifier.text_categories
    for at, categories in zip(positions_of(learnt, table.columns), learnt.values(), strict=True):
        if at is not None and not isinstance(table.dtypes.iloc[at], pd.CategoricalDtype):
            table[table.columns[at]] = as_learnt(table.iloc[:, at], categories)
    for given in job.date_columns:
        name = columns.column_named(table, given, source, "date_columns")
        dates = pd.to_datetime(table[name], format="ISO8601", errors="coerce")
        if len(odd := table[name][dates.isna()].dropna()):
            message = f"line {odd.index[0]} has '{odd.iloc[0]}'. Write dates as in 2027-01-31"
            raise source.error(("date_columns",), message)
        table[name] = dates
    return table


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
