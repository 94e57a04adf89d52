"""`dfest explain`, from Python."""

import inspect
from os import PathLike, fspath
from pathlib import Path
from textwrap import fill
from typing import Annotated, Any

from pydantic import Field

from dfest_cli import limits
from dfest_cli.config.about import declarations
from dfest_cli.config.explain import ExplainSettings
from dfest_cli.config.source import Source
from dfest_cli.config.validation import Settings, validate
from dfest_cli.config.values import Seconds, Whole
from dfest_cli.errors import suggest
from dfest_cli.models.model import Model
from dfest_cli.problems.files import load_model
from dfest_cli.problems.matching import as_frames, ids_of
from dfest_cli.problems.subject import prepare
from dfest_cli.results.result_list import ResultList
from dfest_cli.runs.rows.batch import Batch
from dfest_cli.runs.workers import Workers
from dfest_cli.tables import frames


class _Running(Settings):
    jobs: Annotated[Whole, Field(ge=1, le=limits.JOBS)]
    timeout: Seconds | None


def explain(
    model: Any,
    rows: Any,
    *,
    data: Any = None,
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
        jobs: Worker processes.
        timeout: The most seconds for one row, after which it has failed.
    """
    for name in settings:
        if name not in ExplainSettings.model_fields:
            remedy = suggest(name, inspect.signature(explain).parameters)
            raise TypeError(f"explain() got an unexpected keyword argument '{name}'. {remedy}")
    source = Source()
    running = validate(_Running, {"jobs": jobs, "timeout": timeout}, source)
    checked = validate(ExplainSettings, settings, source)

    own_model = Model(model)
    if isinstance(model, str | PathLike):
        own_model = load_model(fspath(model), Path())
    subject = prepare(own_model, rows, data, checked, source)
    rows_frame, data_frame = as_frames(own_model, rows, data, source)
    positions = range(len(rows_frame))
    ids = ids_of(rows_frame, checked.id_column, frames.has_index(rows))
    batch = Batch(subject, positions, ids, gives_arrays=not frames.is_named(rows))

    with Workers(running.jobs, running.timeout) as workers:
        results = sorted(batch.results(positions, workers), key=lambda result: result.row)
    return ResultList(results, rows_frame, data_frame)


def _show_settings_as_keywords() -> None:
    """Lists the declared settings in `help(explain)`, and for a notebook's completion."""
    signature = inspect.signature(explain)
    *parameters, _ = signature.parameters.values()
    lines = [inspect.cleandoc(explain.__doc__ or "")]
    for setting in declarations(ExplainSettings):
        kind = inspect.Parameter.KEYWORD_ONLY
        parameters.append(inspect.Parameter(setting.name, kind, default=setting.default))
        line = f"{setting.name}: {setting.help}"
        lines.append(fill(line, 96, initial_indent=" " * 4, subsequent_indent=" " * 8))
    vars(explain)["__signature__"] = signature.replace(parameters=parameters)
    explain.__doc__ = "\n".join(lines)


_show_settings_as_keywords()
