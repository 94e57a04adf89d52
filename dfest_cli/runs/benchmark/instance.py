"""One model at one row, with its truth. Every explainer meets the same ones."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import lru_cache
from time import perf_counter

import numpy as np

from dfest_cli.config.explain import ExplainSettings
from dfest_cli.core import CannotRun, Explanation, GroundTruth, Truth
from dfest_cli.core.arrays import Floats
from dfest_cli.errors import UserError
from dfest_cli.ground_truth.real import Real
from dfest_cli.ground_truth.table import row_of
from dfest_cli.records.trial import Measurement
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


@dataclass(frozen=True)
class Built:
    """
    Attributes:
        nearest: the nearest flip of all, if the family or the solver knows one.
        seconds: what the truth and that flip took.
        on_any_track: by explainer, what one gave that never asked whether there are scores.
    """

    model: GroundTruth
    truth: Truth
    background: Floats
    nearest: Explanation | None
    seconds: float
    on_any_track: dict[str, Measurement] = field(default_factory=dict)

    @property
    def settings(self) -> ExplainSettings:
        """A table's `explain` keys, which the stages obey."""
        return self.model.settings if isinstance(self.model, Real) else ExplainSettings()


@lru_cache(maxsize=1)
def build(instance: Instance) -> Built:
    """The last one is kept, as the trials on one instance run one after another."""
    model = _model_of(instance)
    start = perf_counter()
    truth = _true_clusters(model, instance)
    nearest = model.nearest()
    if nearest and nearest.lower_bound == np.inf:
        raise CannotRun("no flip of this row exists")
    if nearest and nearest.stopped == "done":
        truth = replace(truth, optimum=nearest.distance)
    background = model.background(instance.rng("background"))
    return Built(model, truth, background, nearest, perf_counter() - start)


def _model_of(instance: Instance) -> GroundTruth:
    if instance.family.is_table:
        table = study(instance.family, instance.task)
        if table.fingerprint != instance.inputs:
            raise UserError("the table or model differs from that which this run was planned with")
        return row_of(table, instance.seed)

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
