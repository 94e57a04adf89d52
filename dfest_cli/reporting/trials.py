"""A run's records as one table, a line a trial."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from dfest_cli import figure4
from dfest_cli.config.scales import MAD, RANGE
from dfest_cli.config.source import fold
from dfest_cli.core import Metric
from dfest_cli.explainers import REFERENCE
from dfest_cli.metrics import METRICS, TAKEN_NAMES
from dfest_cli.metrics.nearness import nearness
from dfest_cli.records.trial import TrialRecord
from dfest_cli.statuses import OK

ALL_MODELS = "all models"
COSTS = ["queries", "calls", "seconds"]
_IDENTITY = ["model", "dims", "seed", "explainer", "status"]
_BUDGETS = ["precursors", "astar_budget", "max_queries"]
_LAST = ["distance", "reference", "task", "scores", "saw", "reason"]
_PHASES = ["uniform", "cluster"]
REFUTING = 0.998  # A proved flip may be a little farther than its bound, but not by this much.
ARENA = ["task", "scores"]  # trials are ranked only against those that share these
SERIES = ["model", "dims", "explainer", "variant", *ARENA]  # one setting over all its seeds


@dataclass(frozen=True)
class Trials:
    """A line's `variant` names the values of the `swept` options, which vary within an explainer.

    Attributes:
        references: the names under which `exact` ran. It is shown, but is no rival.
        terms: by model, its distance and target in words.
    """

    frame: pd.DataFrame
    swept: list[str]
    phases: list[str]
    metrics: list[Metric]
    references: frozenset[str]
    terms: dict[str, str]

    @classmethod
    def of(
        cls,
        records: Sequence[TrialRecord],
        swept: dict[str, list[str]] | None = None,
        others: Sequence[TrialRecord] = (),
    ) -> Self:
        """The flips of `others` count toward the best known too."""
        metrics, best = metrics_of([*others, *records]), _best_known([*records, *others])
        names = [metric.name for metric in metrics]
        swept = swept_options(records) if swept is None else swept
        phases = list(dict.fromkeys([*_PHASES, *(p for r in records for p in r.phases)]))
        lines = [_line(record, swept.get(record.explainer, []), best) for record in records]
        first = [*_IDENTITY, names[0], *COSTS, *_BUDGETS, *names[1:]]
        first += [f"{phase}_{cost}" for phase in phases for cost in ("seconds", "queries")]
        frame = pd.DataFrame(lines)
        options = [name for name in frame if name not in (*first, *_LAST)]
        frame = frame.reindex(columns=[*first, *options, *_LAST])
        columns = dict.fromkeys(_column(name) for each in swept.values() for name in each)
        references = frozenset(each.explainer for each in records if each.use == REFERENCE)
        frame = frame.astype(dict.fromkeys([*names, "distance"], float))
        last_by_model = {record.model: record for record in records}
        terms = {model: _terms(record) for model, record in last_by_model.items()}
        return cls(frame, list(columns), phases, metrics, references, terms)

    def pooled(self) -> Self:
        """As if every model were one, whose seeds are all of their rows."""
        rows = self.frame.groupby(["model", "dims", "seed"], sort=False).ngroup()
        unpublished = dict.fromkeys(["published_loss", "published_seconds"], np.nan)
        return replace(
            self, frame=self.frame.assign(model=ALL_MODELS, dims=0, seed=rows, **unpublished)
        )

    def for_csv(self) -> pd.DataFrame:
        """Counts stay whole numbers where some trials lack them."""
        frame = self.frame.drop(
            columns=["variant", "scored", "published_loss", "published_seconds"]
        )
        exact = {metric.name for metric in self.metrics} - {"changes"}
        counts = [name for name in frame if name not in exact and not str(name).endswith("seconds")]
        return frame.assign(**frame[counts].convert_dtypes())


def metrics_of(records: Sequence[TrialRecord]) -> list[Metric]:
    """The built-in ones, and the users' own as their records describe them."""
    own = {name: each for record in records for name, each in record.own_metrics.items()}
    endless = (-np.inf, np.inf)
    built_in = [metric for metric in METRICS if metric.name not in own]
    return built_in + [
        Metric(name, _stored, each.better, each.tolerance, endless, heading=name)
        for name, each in own.items()
    ]


def _stored(*_: object) -> float:
    raise NotImplementedError("a report reads a metric's values, and never runs its code")


# That of the nearest flip. Each model has units of its own, so only a model's own table shows it.
DISTANCE = Metric("distance", _stored, "lower", limits=(0, np.inf))


def _terms(record: TrialRecord) -> str:
    """In words, what a table's flips are measured by and must reach; empty for other models."""
    if record.model_use != "table":
        return ""
    given = {fold(key): value for key, value in (record.model_options.get("explain") or {}).items()}
    norm = str(given.get("distance", "euclidean")).strip().capitalize()
    scales = {"none": "six standard deviations", MAD: "median absolute deviation", RANGE: "range"}
    scale = scales.get(fold(given.get("scale")), "given scale")
    terms = f"Distance is {norm}, over each feature's {scale}."
    if (target := given.get(fold("target_class"))) is not None:
        terms += f" The target class is {target}."
    return terms


class _Reference(NamedTuple):
    """The distance that nearness is measured against, and what kind of distance it is."""

    distance: float | None = None
    kind: str = "best known"


def _best_known(records: Sequence[TrialRecord]) -> dict[Any, _Reference]:
    """By instance: the proved optimum, or else the nearest flip that anything found."""
    found: dict[Any, list[float]] = {}
    proved = {}
    for record in records:
        distances = [each for each in (record.distance, record.best_known) if each]
        found.setdefault(record.instance, []).extend(distances)
        if record.optimum:
            proved[record.instance] = _Reference(record.optimum, "exact")
    best = {instance: _Reference(min(each, default=None)) for instance, each in found.items()}
    for instance, reference in proved.items():
        # A flip that is nearer refutes the proof, whoever found it.
        if min(found[instance], default=np.inf) >= REFUTING * (reference.distance or 0):
            best[instance] = reference
    return best


def swept_options(records: Sequence[TrialRecord]) -> dict[str, list[str]]:
    """For each explainer, the options that take more than one value."""
    first: dict[str, dict[str, Any]] = {}
    swept: dict[str, set[str]] = {}
    for record in records:
        usual = first.setdefault(record.explainer, record.options)
        if record.options != usual:
            varying = {name for name, value in record.options.items() if value != usual.get(name)}
            swept.setdefault(record.explainer, set()).update(varying)
    return {explainer: sorted(names) for explainer, names in swept.items()}


def _column(option: str) -> str:
    return f"option_{option}" if option in TAKEN_NAMES else option


def _line(record: TrialRecord, swept: list[str], best: Mapping[Any, _Reference]) -> dict[str, Any]:
    line = {name: getattr(record, name) for name in (*_IDENTITY, *COSTS)}
    line |= {
        "distance": record.distance,
        "reference": None,
        "task": record.task,
        "scores": str(record.scores_allowed).lower(),
        "saw": record.saw,
        "reason": record.reason,
        "scored": record.status == OK or record.is_forfeit or record.answer is not None,
    }
    for name, value in (record.options | record.chosen).items():
        line[_column(name)] = str(value) if isinstance(value, list | dict) else value
    # What was asked for names the series, whatever a budget left of it.
    for name in swept:
        line[_column(name)] = record.options.get(name)

    line |= record.metrics
    if record.has_nearness:
        reference = best[record.instance]
        line["reference"] = reference.kind
        line["nearness"] = nearness(record.distance, reference.distance)
    for name, phase in record.phases.items():
        line[f"{name}_seconds"] = phase.seconds
        line[f"{name}_queries"] = phase.queries
    line["variant"] = ", ".join(f"{name}={record.options.get(name)}" for name in swept)

    is_as_published = record.model_use == "paper" and record.top_k == figure4.TOP_K and not swept
    published = figure4.rows().get((record.use, record.dims)) if is_as_published else None
    line["published_loss"] = published.loss if published else np.nan
    line["published_seconds"] = published.seconds if published and published.seconds else np.nan
    return line
