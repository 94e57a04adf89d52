"""run.json: what a folder is for, and what its reports need besides the records."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import BaseModel, field_validator

from dfest_cli.config.explain import ExplainSettings, result_settings
from dfest_cli.features.description import Description
from dfest_cli.features.segmentation import Segmentation
from dfest_cli.results.findings import Findings, Scope, Tried
from dfest_cli.results.outcome import Outcome, SecondLook
from dfest_cli.results.row import RowResult
from dfest_cli.search.guides.chart import Chart

RunKind = Literal["benchmark", "explain"]


class Selection(BaseModel):
    """The rows of the last `dfest explain`, and the terms on which another model can be compared.

    Attributes:
        keys, rows: the key and the position of each row.
        choice: the settings that chose them.
        settings: those that their results depend on.
        terms: by feature, what was taken from the data.
        sources: the model, the table and the baseline, in words.
        categories: as in `Scope`.
        second_looks: by position, for the sample of rows that were searched again.
        baseline, baseline_scope: the baseline's findings, if there was one.
    """

    keys: list[str]
    rows: list[int]
    choice: dict[str, Any]
    settings: dict[str, Any]
    terms: dict[str, dict[str, Any]]
    sources: dict[str, str]
    by: dict[str, Segmentation]
    within: float
    look_again: int | None = None
    class_names: dict[str, str] = {}
    categories: dict[str, Tried] | None = None
    second_looks: dict[int, SecondLook] = {}
    baseline: list[Outcome]
    baseline_scope: Scope | None = None

    @field_validator("settings")
    @classmethod
    def _with_later_settings(cls, stored: dict[str, Any]) -> dict[str, Any]:
        """A run from before a setting existed was made with that setting's default."""
        return result_settings(ExplainSettings()) | stored

    @property
    def has_target(self) -> bool:
        goals = ("target_class", "target_min", "target_max")
        return any(self.settings[name] is not None for name in goals)

    def findings(self, results: Sequence[RowResult]) -> Findings:
        outcomes = [Outcome.of(each, self.second_looks.get(each.row)) for each in results]
        scope = Scope(self.sources["model"], self.within, self.by, self.categories, self.terms)
        return Findings(outcomes, scope)

    def baseline_findings(self) -> Findings | None:
        return Findings(self.baseline, self.baseline_scope) if self.baseline_scope else None


class Manifest(BaseModel):
    """
    Attributes:
        origin: the config that the folder belongs to, or a word for a run that has none.
        planned: the keys of the records that its files cover.
        files: those that dfest built, and so may replace.
        void: for some keys, the first line of the journal that counts.
        complete: a digest of the folder when all of its work was done and reported.
        printed, remarks: what was then shown.
    """

    kind: RunKind
    origin: str | None
    planned: list[str]
    files: list[str]
    name: str = ""
    void: dict[str, int] = {}
    complete: str | None = None
    printed: list[str | dict[str, Any]] = []
    remarks: list[str] = []
    has_own_metrics: bool = False

    # The rest is for `dfest explain` alone. `audit` is None until its rows have all run.
    audit: Selection | None = None
    features: list[Description] = []
    reading: list[str] = []  # Remarks on how the table's file was read.
    drawn: list[str] = []  # The keys of the rows that have figures.
    lime: dict[int, list[float] | None] = {}  # By the position of such a row, LIME's weights.
    second_looks: dict[str, SecondLook] = {}  # By key, all that a later command can reuse.
    charts: dict[str, Chart] = {}  # By key, what the surveys of the stored rows found.
    versions: dict[str, str] = {}
    is_regression: bool = False
    synergy_is_instability: bool = False  # That was its meaning in format 1.
