"""Loads a model and a table from files, with the table's cells as the model takes them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from dfest_cli.config import references
from dfest_cli.config.job import FileSettings
from dfest_cli.config.layout import Layout
from dfest_cli.config.names import position_of
from dfest_cli.config.source import Source, flat
from dfest_cli.errors import UserError, describe, shortlist
from dfest_cli.models.model import Model
from dfest_cli.models.model_file import ModelFile
from dfest_cli.problems.forms import caller_of
from dfest_cli.problems.learnt import learnt_categories
from dfest_cli.problems.names import feature_names, spare_columns
from dfest_cli.problems.spelling import settled
from dfest_cli.tables import columns, frames
from dfest_cli.tables.cells import refuse_numbers_read_as_text
from dfest_cli.tables.reading import Reading
from dfest_cli.tables.table_file import read_table
from dfest_cli.tables.text_table import read_text


def load_model(place: str, folder: Path, trusted: tuple[str, ...] = ()) -> Model:
    model = Model(ModelFile.at(place, folder, trusted))
    model.load()
    return model


def load_data(place: str, folder: Path, layout: Layout, source: Source) -> Reading:
    if ".py:" not in place:
        return read_table(folder / Path(place).expanduser(), layout)
    try:
        made = references.load(references.anchor(place, folder))
        frame = frames.as_frame(made() if callable(made) else made, None, source, "data")
    except Exception as error:
        raise source.error(("data",), describe(error)) from None
    return Reading(frame.set_axis(list(map(flat, frame.columns)), axis=1), has_index=True)


def typed_row(cells: Mapping[str, str | None], job: FileSettings) -> Reading:
    """Read as a line of a CSV would be, so that `41` is a whole number and `41.0` is not."""
    text = pd.DataFrame([{**cells, "": "row"}]).to_csv(index=False).encode()
    layout = Layout(sep=",", decimal=".", header_line=1, footer_lines=0, missing=job.missing)
    reading = read_text(text, layout, "row")
    reading.frame = reading.frame.iloc[:, :-1]
    return reading


def as_fitted(
    reading: Reading, place: str, model: Model, job: FileSettings, source: Source
) -> pd.DataFrame:
    """The whole table, with what text cannot hold given back: spellings, and dates."""
    if job.no_header and model.feature_names and place != "row":
        _name_as_model(reading, model.feature_names, job, source)
    table = reading.frame.copy(deep=False)
    for given in job.date_columns:
        name = columns.column_named(table, given, source, "date_columns")
        table[name] = _dates(table[name], job.timezone, source)
        reading.literal.pop(name, None)
    try:
        names = feature_names(model, table, job, source)
        features = columns.select(table, names, source, "row" if place == "row" else "data")
    except UserError as error:
        if place == "row":
            raise
        remedy = f"If the header was misread in {place}, give --header-line or --sep."
        raise UserError(f"{error} {remedy}") from None
    _refuse_repeated_feature(reading, features, place)
    for name in reading.literal.keys() - set(features.columns):  # an ID keeps its leading zeros
        if position_of(name, [job.id_column, *job.text_columns]) is not None:
            table[name] = reading.literal[name].str.strip()

    learnt = learnt_categories(model, features, reading.literal)
    if reading.literal:
        texts = [*job.text_columns, *features.columns[list(learnt)]]
        numbers = [name for name in features if position_of(name, texts) is None]
        refuse_numbers_read_as_text(features[numbers], place)
    caller = caller_of(model, features, learnt, features, job, source)
    try:
        features = settled(reading, features, learnt, job, caller.scores)
    except UserError as error:
        raise UserError(f"{place}: {error}") from None
    for name in features:
        table[name] = features[name]
    return table if reading.has_index else table.reset_index(drop=True)


def _refuse_repeated_feature(reading: Reading, features: pd.DataFrame, place: str) -> None:
    """A model that takes both columns was fitted on them as pandas names them."""
    for name, heading in reading.repeats.items():
        takes_one = heading in features and name not in features
        if takes_one and not reading.frame[name].equals(reading.frame[heading]):
            raise UserError(
                f"{place}: two columns are named '{heading}', and their cells differ. Rename the "
                "one that the model does not take."
            )


def _name_as_model(reading: Reading, names: list[Any], job: FileSettings, source: Source) -> None:
    spare = spare_columns(reading.frame, job, source)
    own = [name for name in reading.frame if name not in spare]
    if len(own) != len(names):
        raise source.error(
            ("no_header",),
            f"the table has {len(own)} columns, and the model takes {shortlist(names)}. Give the "
            "number of any other, from 0, with --id-column or --target-column",
        )
    renamed = dict(zip(own, names, strict=True))
    reading.frame = reading.frame.rename(columns=renamed)
    reading.literal = {renamed.get(name, name): each for name, each in reading.literal.items()}


def _dates(column: "pd.Series[Any]", zone: str | None, source: Source) -> "pd.Series[Any]":
    if pd.api.types.is_datetime64_any_dtype(column):
        return column
    offsets = column.dropna().astype(str).str.extract(r":\d\d(?:\.\d+)? ?(Z|[+-][\d:]+)$")[0]
    if offsets.nunique(dropna=False) > 1 and not zone:
        raise source.error(
            ("date_columns",),
            f"'{column.name}' has several offsets from UTC, as across summer time. Name the zone "
            "that the model was fitted in, as in --timezone Europe/Paris or --timezone UTC",
        )
    is_zoned = bool(zone and offsets.count())
    dates = pd.to_datetime(column, format="ISO8601", errors="coerce", utc=is_zoned)
    if len(odd := column[dates.isna()].dropna()):
        message = f"line {odd.index[0]} has '{odd.iloc[0]}'. Write dates as in 2027-01-31"
        raise source.error(("date_columns",), message)
    try:
        return dates.dt.tz_convert(zone) if is_zoned else dates
    except (LookupError, ValueError):
        raise source.error(("timezone",), f"'{zone}' is none. Write it as in Asia/Tokyo") from None
