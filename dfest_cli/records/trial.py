"""The record of one trial of a benchmark."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict

from dfest_cli.core.oracle import Phase, Track
from dfest_cli.statuses import FAILED


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, protected_namespaces=())


class OwnMetric(_Stored):
    use: str
    better: Literal["higher", "lower"] | None
    tolerance: float


class StoredFlip(_Stored):
    """
    Attributes:
        rank: the place of the cluster that it stands for, or -1.
        values: by its place in a point, each value that differs from the row's.
        cells: on a table, by column, each cell that differs from the row's.
    """

    rank: int
    distance: float
    values: dict[int, float]
    cells: dict[str, Any] = {}


class StoredRow(_Stored):
    """The explained row of a table: its position in its file, and its cells by column."""

    position: Any
    cells: dict[str, Any]


class StoredAnswer(_Stored):
    """A cluster is a string with one of `-`, `0` and `+` for each feature.

    The `flips` are nearest first. Formats 1 and 2 kept none.
    """

    clusters: list[str]
    distances: list[float] | None
    weights: list[float] | None
    flips: list[StoredFlip] = []


class StoredTruth(_Stored):
    k: int
    clusters: list[str]
    distances: list[float]


class Measurement(_Stored):
    """What a trial gave. One that was skipped, or whose model failed, has these defaults.

    Attributes:
        has_nearness: whether a `distance` of None means that it found no flip.
        distance: that of the answer's nearest flip.
        optimum: that of the nearest flip of all, where it is proved.
        best_known: that of the solver's flip, proved or not.
        chosen: the settings that the explainer chose for itself.
        is_forfeit: whether the explainer crashed, overran or claimed a false flip. Its answer is
            then an empty one.
    """

    metrics: dict[str, float | None] = {}
    has_nearness: bool = False
    distance: float | None = None
    optimum: float | None = None
    best_known: float | None = None
    queries: int | None = None
    calls: int | None = None
    seconds: float | None = None
    phases: dict[str, Phase] = {}
    saw: str | None = None
    stopped: str | None = None
    chosen: dict[str, Any] = {}
    answer: StoredAnswer | None = None
    truth: StoredTruth | None = None
    row: StoredRow | None = None
    is_forfeit: bool = False


class TrialRecord(Measurement):
    """
    Attributes:
        use, options: the explainer's built-in name or reference, and its options.
        model_use, model_options: the same for the family.
        inputs: a digest of the files that the family read.
        metrics_code: a digest of the users' metrics that it was scored with.
    """

    key: str
    status: str
    reason: str
    model: str
    dims: int
    seed: int
    explainer: str
    top_k: int
    task: str
    scores_allowed: Track
    use: str
    options: dict[str, Any]
    model_use: str
    model_options: dict[str, Any]
    inputs: str
    own_metrics: dict[str, OwnMetric]
    metrics_code: str = ""
    versions: dict[str, str]
    workers: int | str = 1
    threads: int = 1

    @classmethod
    def from_json(cls, line: Mapping[str, Any]) -> Self:
        return cls.model_validate(line)

    def to_json(self) -> dict[str, Any]:
        return {"key": self.key} | self.model_dump()

    @property
    def instance(self) -> tuple[str, int, int, str, str]:
        """The same for all trials that met the same model at the same row."""
        return self.model, self.dims, self.seed, self.inputs, self.task

    @property
    def has_result(self) -> bool:
        """Whether the explainer need not run again. A fault in a metric leaves its answer whole."""
        return self.status != FAILED or (self.answer is not None and not self.is_forfeit)

    def repeats(self, other: Self) -> bool:
        """Whether both gave all that a seeded trial repeats, as far as both have measured it."""
        # Nearness is left out, since the solver's time limit may decide the optimum.
        shared = self.metrics.keys() & other.metrics.keys() - {"nearness"}
        if any(self.metrics[name] != other.metrics[name] for name in shared):
            return False
        if self.has_nearness and other.has_nearness and self.distance != other.distance:
            return False
        return (self.status, self.truth, self.queries) == (other.status, other.truth, other.queries)
