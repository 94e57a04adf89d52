"""`dfest explain`, from Python."""

import inspect
from os import PathLike, fspath
from pathlib import Path
from textwrap import fill
from typing import Annotated, Any

from pydantic import Field

from dfest_cli import limits
from dfest_cli.api.result_list import ResultList, Run
from dfest_cli.config.about import declarations
from dfest_cli.config.audit import AuditSettings
from dfest_cli.config.explain import ExplainSettings, names_of_result_settings
from dfest_cli.config.source import Source
from dfest_cli.config.validation import Settings, validate
from dfest_cli.config.values import Seconds, Whole
from dfest_cli.core.goal import RangeGoal
from dfest_cli.errors import suggest
from dfest_cli.features.grouping import Grouper
from dfest_cli.features.schema import Schema
from dfest_cli.features.view import TableView
from dfest_cli.models.model import Model
from dfest_cli.models.served import is_address, without_secrets
from dfest_cli.problems.files import load_model
from dfest_cli.problems.matching import as_frames, ids_of
from dfest_cli.problems.subject import prepare
from dfest_cli.results.row import RowResult
from dfest_cli.runs.rows.baseline import Baseline, refuse_other_rows
from dfest_cli.runs.rows.batch import Batch
from dfest_cli.runs.rows.second_look import second_looks
from dfest_cli.runs.rows.selection import selection_of
from dfest_cli.runs.workers import Workers
from dfest_cli.tables import frames


class _Running(Settings):
    jobs: Annotated[Whole, Field(ge=1, le=limits.JOBS)]
    timeout: Seconds | None


class _Keywords(AuditSettings, ExplainSettings):
    pass


def explain(
    model: Any,
    rows: Any,
    *,
    data: Any = None,
    baseline: ResultList | str | PathLike[str] | None = None,
    jobs: int = 1,
    timeout: float | None = None,
    **settings: Any,
) -> ResultList:
    """For each row, the changes that most easily flip the model's decision.

    Args:
        model: A fitted estimator, pipeline or booster, or a function from rows to labels. Or
            its place, as for `--model`: a file, an MLflow folder or a URL.
        rows: What to explain: a pandas, polars or Arrow table, an (n, d) array, or a single row.
        data: Typical rows, such as the training set. They give the scales and the bounds.
        baseline: What `explain` returned for an earlier model on the same rows, or the folder
            that the command wrote. Its settings and scales hold here too.
        jobs: Worker processes.
        timeout: The most seconds for one row, after which it has failed.
    """
    for name in settings:
        if name not in _Keywords.model_fields:
            remedy = suggest(name, inspect.signature(explain).parameters)
            raise TypeError(f"explain() got an unexpected keyword argument '{name}'. {remedy}")
    source = Source()
    running = validate(_Running, {"jobs": jobs, "timeout": timeout}, source)
    checked = validate(_Keywords, settings, source)
    earlier = _baseline(baseline, source)
    if earlier:
        checked = earlier.on_its_terms(checked, source)

    own_model = Model(model)
    if isinstance(model, str | PathLike):
        own_model = load_model(fspath(model), Path())
    terms = earlier.selection.terms if earlier else None
    subject = prepare(own_model, rows, data, checked, source, terms)
    schema = subject.schema
    rows_frame, data_frame = as_frames(own_model, rows, data, source)
    positions = range(len(rows_frame))
    ids = ids_of(rows_frame, checked.id_column, frames.has_index(rows))
    batch = Batch(subject, positions, ids, gives_arrays=not frames.is_named(rows))
    if earlier:
        batch = batch.against(_in_same_order(earlier, schema, source))

    table = TableView(rows_frame)
    for_bands = table if data_frame is None else TableView(data_frame)
    grouper = Grouper(table, positions, for_bands, schema.features, source)
    by = grouper.segmentations(checked)

    with Workers(running.jobs, running.timeout) as workers:
        batch = batch.surveyed(workers)
        results = sorted(batch.results(positions, workers), key=lambda result: result.row)
        looks = second_looks(batch, results, checked, workers, known={})
    for result in results:
        result.class_names = checked.class_names

    selection = selection_of(
        batch,
        checked,
        by,
        looks,
        earlier,
        keys=[],
        choice={},
        settings={name: getattr(checked, name) for name in names_of_result_settings()},
        sources={"model": _name_of(model)},
    )
    is_regression = isinstance(subject.model.goal, RangeGoal)
    return ResultList(Run(results, selection, grouper, schema.kept_names, is_regression))


def _baseline(given: Any, source: Source) -> Baseline | None:
    if given is None:
        return None
    if isinstance(given, ResultList):
        return given.run.as_baseline()
    if isinstance(given, str | PathLike):
        return Baseline.at(Path(given))
    raise source.error(("baseline",), "give the whole list that explain returned, or a folder")


def _in_same_order(baseline: Baseline, schema: Schema, source: Source) -> dict[int, RowResult]:
    """The baseline's results, by the positions of their rows here."""
    earlier = dict(enumerate(baseline.results))
    if len(earlier) != len(schema.rows):
        fault = f"there are {len(schema.rows):,}, and the baseline has {len(earlier):,}"
        raise source.error(("rows",), f"{fault}. Give the same rows, in the same order")
    refuse_other_rows(earlier, schema, range(len(earlier)), source)
    return earlier


def _name_of(model: Any) -> str:
    if isinstance(model, str | PathLike):
        place = fspath(model)
        return without_secrets(place) if is_address(place) else place
    return str(getattr(model, "__name__", type(model).__name__))


def _show_settings_as_keywords() -> None:
    """Lists the declared settings in `help(explain)`, and for a notebook's completion."""
    signature = inspect.signature(explain)
    *parameters, _ = signature.parameters.values()
    lines = [inspect.cleandoc(explain.__doc__ or "")]
    for setting in declarations(_Keywords):
        kind = inspect.Parameter.KEYWORD_ONLY
        parameters.append(inspect.Parameter(setting.name, kind, default=setting.default))
        line = f"{setting.name}: {setting.help}"
        lines.append(fill(line, 96, initial_indent=" " * 4, subsequent_indent=" " * 8))
    vars(explain)["__signature__"] = signature.replace(parameters=parameters)
    explain.__doc__ = "\n".join(lines)


_show_settings_as_keywords()
