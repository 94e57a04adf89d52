"""The options of a benchmark's `table` family, and the keys of `explain` that it obeys."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field

from dfest_cli.config.about import declarations
from dfest_cli.config.constraints import written_out
from dfest_cli.config.job import FileSettings
from dfest_cli.config.source import Source, fold
from dfest_cli.config.validation import named, validate
from dfest_cli.config.values import Positive, Whole

Kind = Literal["logistic", "mlp", "deep", "forest", "boosting"]
DEEP_LAYERS = (128, 96, 64, 48, 32)
_KEY = ("explain",)
_SOURCE = Source()  # The config's own source adds the file and the line to each error.


@dataclass(frozen=True)
class TableFamily:
    """A real table at any width; it needs no dims. The seed picks a held-out row."""

    data: Annotated[str, Field(description="a file, or a public table: adult, german_credit, ...")]
    name: Annotated[str | None, Field(description="what every output calls it")] = None
    rows: Annotated[str | None, Field(description="a file of the rows to explain")] = None
    target_column: Annotated[str | None, Field(description="the labels of a file")] = None
    kind: Annotated[Kind, Field(description="the classifier to fit")] = "logistic"
    model: Annotated[str | None, Field(description="your own, in place of a kind")] = None
    trees: Annotated[Whole, Field(ge=1, le=1000, description="of a forest or boosting")] = 50
    fitted_rows: Annotated[Whole, Field(ge=20, description="the most rows to fit on")] = 5000
    exact_seconds: Annotated[Positive, Field(description="the solver's limit for a row")] = 60.0
    explain: Annotated[
        dict[str, Any] | None, Field(description="further keys, as for `dfest explain`")
    ] = None

    def settings(self, task: str, usual_target: str | None) -> FileSettings:
        """Its `explain` keys, of which any that a benchmark would not obey is refused."""
        given = named(self.explain, FileSettings.model_fields, _SOURCE, _KEY)
        for setting in declarations(FileSettings):
            if setting.name in given and not setting.about.in_benchmarks:
                raise _refusal(
                    setting.name, f"a benchmark cannot obey this. {setting.about.instead}"
                )
        if "batch_size" in given and self.model is None:
            raise _refusal("batch_size", "this is for a `model` of your own. Remove it")

        target = self.target_column or given.get("target_column") or usual_target
        if fold(given.get("target_column") or target) != fold(target):
            raise _refusal("target_column", f"it is '{target}' beside `data`. Keep one")
        settings = validate(FileSettings, given | {"target_column": target}, _SOURCE, _KEY)
        if task == "clusters":
            _refuse_what_clusters_lift(settings)
        return settings


def _refuse_what_clusters_lift(settings: FileSettings) -> None:
    why = "under `task: clusters`, categories are fixed and numbers are free of all limits"
    remedy = "Remove it, or use `task: nearest`"
    if settings.distance != "euclidean":
        raise _refusal("distance", f"the paper's clusters are Euclidean. {remedy}")
    conflicts = {
        "categories": settings.categories == "free",
        "bounds": settings.bounds == "data",
        "require": bool(settings.require),
    }
    for name, is_conflict in conflicts.items():
        if is_conflict and name in settings.model_fields_set:
            raise _refusal(name, f"{why}. {remedy}")

    constraints = settings.constraints if isinstance(settings.constraints, dict) else {}
    for feature, rules in constraints.items():
        key = (*_KEY, "constraints", str(feature))
        for rule, value in written_out(rules, _SOURCE, key).items():
            holds_it_fixed = rule == "fixed" and fold(value) not in ("false", "no", "off", "0")
            if rule != "scale" and not holds_it_fixed:
                raise _SOURCE.error((*key, rule), f"{why}. {remedy}")


def _refusal(name: str, message: str) -> Exception:
    return _SOURCE.error((*_KEY, name), message)
