"""A benchmark's config, checked whole before any work."""

import inspect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from dfest_cli import limits
from dfest_cli.config import references
from dfest_cli.config.benchmark import BenchmarkSettings, Entry, MetricSettings, Sizes, entries
from dfest_cli.config.source import Key, Source, fold
from dfest_cli.config.validation import named, validate
from dfest_cli.config.yaml_file import read_yaml
from dfest_cli.core import Metric
from dfest_cli.core.oracle import Track
from dfest_cli.errors import UserError
from dfest_cli.explainers import FIGURE_4, NEAREST
from dfest_cli.metrics import METRICS, TAKEN_NAMES
from dfest_cli.runs.benchmark.components import EXPLAINER, FAMILY, Component, study

# Any other flag but --explainers is an option of the explainers that have it.
_FLAGS_FOR_KEYS = ("model", "dims", "seeds", "top_k", "scores", "task")


class Family(NamedTuple):
    component: Component
    dims: list[int]
    task: str
    inputs: str = ""  # A digest of the files that it reads.


@dataclass(frozen=True)
class Config:
    models: list[Family]
    seeds: list[int]
    top_k: int
    tracks: list[Track]
    explainers: list[Component]
    metrics: tuple[Component, ...]

    @property
    def n_trials(self) -> int:
        n_instances = sum(len(family.dims) for family in self.models) * len(self.seeds)
        return n_instances * len(self.explainers) * len(self.tracks)


def load_config(path: Path | None, flags: Mapping[str, str] | None = None) -> Config:
    """The config in a file, if any, under command-line flags named as its keys or as options."""
    # A table's files may have changed since they were last read.
    study.cache_clear()
    given, source = read_yaml(path) if path else ({}, Source())
    given = named(given, BenchmarkSettings.model_fields, source, ())

    option_flags = dict(flags or {})
    chosen_explainers = option_flags.pop("explainers", None)
    for name in list(option_flags):
        source.mark_flag((name,))
        if name in _FLAGS_FOR_KEYS:
            given[name] = option_flags.pop(name)
    settings = validate(BenchmarkSettings, given, source)

    models = _families(settings, source)
    listed = _explainer_entries(settings, models, chosen_explainers, source)
    config = Config(
        models,
        settings.seeds,
        settings.top_k,
        settings.scores,
        _explainers(listed, settings.max_queries, option_flags, source),
        tuple(_metric(name, each, source) for name, each in settings.metrics.items()),
    )
    if config.n_trials > limits.TRIALS:
        message = f"{config.n_trials:,} trials pass the limit of {limits.TRIALS:,}. Split the run"
        raise source.error((), message)
    return config


def _families(settings: BenchmarkSettings, source: Source) -> list[Family]:
    families = []
    seen: set[tuple[str, int]] = set()
    for entry in entries(settings.model, source, ("model",)):
        for family in _families_of(entry, settings, source):
            sized = {(family.component.name, dims) for dims in family.dims}
            if seen & sized:
                raise source.error(
                    entry.key, f"'{family.component.name}' is listed twice. Keep one"
                )
            seen |= sized
            families.append(family)
    return families


def _families_of(entry: Entry, settings: BenchmarkSettings, source: Source) -> Iterator[Family]:
    options, dims = entry.options, settings.dims
    if isinstance(options, dict):
        own_dims = {name: value for name, value in options.items() if fold(name) == "dims"}
        options = {name: value for name, value in options.items() if name not in own_dims}
        if ("dims",) not in source.flags:
            dims = validate(Sizes, own_dims, source, entry.key).dims or dims

    for component in FAMILY.components(entry.name, options, source, entry.key):
        if component.is_table:
            yield _table(component, settings.task or "nearest", source, entry.key)
        elif dims is None:
            raise source.error(("dims",), "this key is missing. Add it, as in `dims: 2..128`")
        else:
            yield Family(component, dims, settings.task or "clusters")


def _table(component: Component, task: str, source: Source, key: Key) -> Family:
    try:
        table = study(component, task)
    except UserError as error:
        raise source.error(key, str(error)) from None
    return Family(component, [table.dims], task, table.fingerprint)


def _explainer_entries(
    settings: BenchmarkSettings, models: list[Family], chosen: str | None, source: Source
) -> list[Entry]:
    """A name that is `chosen` by the flag keeps the options that the config gives it."""
    given = settings.explainers
    if given is None:
        has_clusters = any(family.task == "clusters" for family in models)
        given = list(FIGURE_4 if has_clusters else NEAREST)
    configured = list(entries(given, source, ("explainers",)))
    if chosen is None:
        return configured

    flag_key = ("chosen", "explainers")
    source.mark_flag(flag_key)
    by_name = {fold(entry.name): entry for entry in configured}
    return [by_name.get(fold(entry.name), entry) for entry in entries(chosen, source, flag_key)]


def _explainers(
    listed: list[Entry], max_queries: list[int] | None, flags: Mapping[str, str], source: Source
) -> list[Component]:
    explainers: list[Component] = []
    for name, options, key in listed:
        if max_queries and isinstance(options, dict) and "max_queries" not in map(fold, options):
            options = {**options, "max_queries": max_queries}
        components = EXPLAINER.components(name, options, source, key, flags)
        if any(components[0].name == earlier.name for earlier in explainers):
            remedy = f"Name one anew, as in `other: {{use: {name}}}`"
            raise source.error(key, f"'{name}' is listed twice. {remedy}")
        explainers += components

    for option in flags:
        if not any(option in explainer.options for explainer in explainers):
            raise source.error((option,), "none of the explainers has this option. Remove it")
    return explainers


def _metric(name: str, given: Any, source: Source) -> Component:
    key = ("metrics", name)
    is_replaceable = any(name == metric.name for metric in METRICS if metric.of_nearest)
    if (fold(name) in TAKEN_NAMES and not is_replaceable) or name.endswith(
        ("_seconds", "_queries")
    ):
        raise source.error(key, "the tables have a column of this name. Choose another")
    metric = validate(MetricSettings, _metric_written_out(given), source, key)
    if metric.tolerance is not None and metric.direction is None:
        raise source.error(key, "a tolerance needs a direction: higher or lower is better. Add it")
    try:
        reference = references.anchor(metric.use, source.folder)
        inspect.signature(references.load(reference)).bind(None, None)
    except (UserError, TypeError) as error:
        remedy = "It must be a function of (explanation, truth)"
        raise source.error((*key, "use"), f"{str(error).rstrip('.')}. {remedy}") from None

    tolerance = Metric.tolerance if metric.tolerance is None else metric.tolerance
    options = {"better": metric.direction, "tolerance": tolerance}
    return Component(name, metric.use, reference, references.fingerprint(reference), options)


def _metric_written_out(given: Any) -> Any:
    """A bare reference is its `use`, and `better` is another word for `direction`."""
    if isinstance(given, str):
        return {"use": given}
    if not isinstance(given, dict):
        return given
    return {"direction" if fold(name) == "better" else name: value for name, value in given.items()}
