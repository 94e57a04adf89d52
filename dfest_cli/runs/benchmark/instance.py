"""One model at one row, with its truth. Every explainer meets the same ones."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from time import perf_counter
from typing import NamedTuple

import numpy as np

from dfest_cli.config.explain import ExplainSettings
from dfest_cli.config.scales import small_change
from dfest_cli.core import CannotRun, Explanation, GroundTruth, Truth
from dfest_cli.errors import UserError
from dfest_cli.ground_truth.real import Real
from dfest_cli.ground_truth.table import TableRow
from dfest_cli.records.trial import TrialRecord
from dfest_cli.runs.benchmark.components import Component, study


@dataclass(frozen=True)
class Instance:
    """It leaves out the explainer, so that comparisons are paired.

    `inputs` is a digest of the files that the family reads.
    """

    family: Component
    dims: int
    seed: int
    top_k: int
    task: str = "clusters"
    inputs: str = ""

    def rng(self, role: str) -> np.random.Generator:
        """Each role has a stream of its own. With one for all, `random` would draw the truth."""
        name = f"{role}|{self.family.name}|{self.dims}|{self.seed}"
        return np.random.default_rng(int.from_bytes(hashlib.sha256(name.encode()).digest()[:16]))


class Solution(NamedTuple):
    """The nearest flip of all, if the family or the solver knows one, and the time that it took."""

    nearest: Explanation | None
    seconds: float

    @property
    def optimum(self) -> float | None:
        """Its distance, if that is proved."""
        is_proved = self.nearest is not None and self.nearest.stopped == "done"
        return self.nearest.distance if self.nearest and is_proved else None


class Built:
    """
    Attributes:
        truth: it lacks the optimum, so that a stored answer can be scored without the solver.
        on_any_track: by explainer, the record of one that never asked whether there are scores.
    """

    def __init__(self, instance: Instance) -> None:
        self.model = model = _model_of(instance)
        self.oracle = model.oracle()
        self.on_any_track: dict[str, TrialRecord] = {}
        start = perf_counter()
        clusters = _true_clusters(model, instance)
        self._truth_seconds = perf_counter() - start
        self.truth = replace(
            clusters,
            oracle=self.oracle,
            nudge=small_change(self.settings.scale),
            real_rows=model.study.real_rows if isinstance(model, TableRow) else None,
        )
        self.background = model.background(instance.rng("background"))

    @property
    def settings(self) -> ExplainSettings:
        """A table's `explain` keys, which the stages obey."""
        return self.model.settings if isinstance(self.model, Real) else ExplainSettings()

    @cached_property
    def solution(self) -> Solution:
        start = perf_counter()
        nearest = self.model.nearest()
        return Solution(nearest, self._truth_seconds + perf_counter() - start)


# The last one is kept, as the trials on one instance run one after another.
build = lru_cache(maxsize=1)(Built)


def _model_of(instance: Instance) -> GroundTruth:
    if instance.family.is_table:
        table = study(instance.family, instance.task)
        if table.fingerprint != instance.inputs:
            raise UserError("the table or model differs from that which this run was planned with")
        return TableRow(table, instance.seed)

    model = instance.family.load()(instance.dims, instance.rng("model"))
    if not isinstance(model, GroundTruth):
        raise UserError(f"a family must return a dfest_cli.core.GroundTruth, not {type(model)}")
    if np.any(model.flips(np.zeros((1, model.n_features)))):
        raise UserError("the family says that the origin flips, but that is the explained point")
    return model


def _true_clusters(model: GroundTruth, instance: Instance) -> Truth:
    if instance.task != "clusters":
        return Truth(np.empty((0, model.n_features), np.int8), np.empty(0), 0, model.distances)
    truth = model.truth(instance.top_k)
    if not truth.k:
        raise CannotRun("no cluster flips this model within max_radius")
    return truth
