"""All the settings of `dfest explain`, from a YAML file, flags or both."""

import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from dfest_cli import limits
from dfest_cli.config.about import About, Flag, Topic
from dfest_cli.config.audit import AuditSettings, Grouping
from dfest_cli.config.explain import ExplainSettings
from dfest_cli.config.layout import Layout
from dfest_cli.config.source import Source, fold
from dfest_cli.config.validation import named, validate
from dfest_cli.config.values import Whole
from dfest_cli.config.yaml_file import read_yaml
from dfest_cli.errors import UserError

MOST_FIGURES = 100
CHOICE_OF_ROWS = {"rows", "where", "decision", "sample"}
_SPAN = re.compile(r"\s*(?P<first>\d{1,12})\s*(?:(?:-|\u2013|\.\.)\s*(?P<last>\d{1,12})\s*)?")


def _positions(value: Any) -> list[int] | None:
    """`0-19,42` as a list of positions; None for all rows."""
    text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
    if value is None or fold(text) == "all":
        return None
    positions: dict[int, None] = {}
    for part in text.strip(", ").split(","):
        span = _span(part)
        if len(positions) + len(span) > limits.EXPLAINED_ROWS:
            raise ValueError(f"that passes the limit of {limits.EXPLAINED_ROWS:,} rows. Split it")
        positions.update(dict.fromkeys(span))
    return list(positions)


def _span(text: str) -> range:
    if match := _SPAN.fullmatch(text):
        first = int(match["first"])
        last = int(match["last"] or first)
        if first <= last:
            return range(first, last + 1)
    raise ValueError(f"'{text}' is no row or rising range. Write it as in 0-19,42")


Positions = Annotated[list[int] | None, BeforeValidator(_positions)]
SampleSize = Annotated[Whole, Field(ge=1, le=limits.EXPLAINED_ROWS)]
FigureCount = Annotated[Whole, Field(ge=0, le=MOST_FIGURES)]
_first_job = partial(About, Topic.FIRST_JOB)
_rows = partial(About, Topic.ROWS)
_audit = partial(About, Topic.AUDIT)


class FileSettings(ExplainSettings, Layout):
    """How to explain the rows of a table that is read from a file."""


class Job(FileSettings, AuditSettings):
    model: Annotated[
        str, _first_job("A saved model, an MLflow folder, a URL or file.py:function.", "MODEL")
    ]
    data: Annotated[
        str | None, _first_job("CSV, Excel or Parquet. It also gives the scales.", "FILE")
    ] = None
    rows: Annotated[
        Positions, _first_job("Positions in the data, from 0.", "0-19,42", Flag.LIST, usual="all")
    ] = None
    where: Annotated[str | None, _rows('Only these rows, as in "age < 30".', "RULE")] = None
    decision: Annotated[str | None, _rows("Only rows that the model decides so.", "LABEL")] = None
    sample: Annotated[
        SampleSize | None, _rows("Only so many of them, chosen by the seed.", "N")
    ] = None
    row: Annotated[
        dict[str, str | None] | None, _rows("One row, typed by hand.", "A=1,B=2", Flag.PAIRS)
    ] = None
    baseline: Annotated[str | None, _audit("An earlier model's run, to compare with.", "DIR")] = (
        None
    )
    figures: Annotated[FigureCount, _audit("Draw the first N rows.", "N")] = 1


def load_job(path: Path | None, flags: Mapping[str, Any]) -> tuple[Job, Source]:
    """The job in a file, if there is one, with the flags in place of the file's own keys."""
    given, source = read_yaml(path) if path else ({}, Source())
    if {"dims", "explainers"} & set(map(fold, given)):
        raise UserError(f"{path} is a benchmark. Run: dfest run {path}")
    given = named(given, Job.model_fields, source, ())

    # With no file, even an error about a missing setting must name the flag.
    for name in Job.model_fields if path is None else flags:
        source.mark_flag((name,))
    merged = {**given, **flags}
    if isinstance(given.get("scale"), dict) and isinstance(flags.get("scale"), dict):
        merged["scale"] = given["scale"] | flags["scale"]

    job = validate(Job, merged, source)
    if job.data is None and job.row is None:
        remedy = "give a table, or else one row by hand with `row` and `scale`"
        raise source.error(("data",), remedy)
    chooses_rows = any(getattr(job, name) for name in (*CHOICE_OF_ROWS, *Grouping.model_fields))
    if job.row is not None and chooses_rows:
        raise source.error(("rows",), "give either rows of the table or one `row` by hand")
    return job, source
