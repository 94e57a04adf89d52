"""A real table at any width, under a model that is fitted once or loaded from a file."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from dfest_cli.config.job import FileSettings
from dfest_cli.config.source import Source
from dfest_cli.config.validation import validate
from dfest_cli.config.values import Positive, Whole
from dfest_cli.core import CannotRun, Goal, GroundTruth
from dfest_cli.core.arrays import Floats
from dfest_cli.core.goal import Output
from dfest_cli.core.inside import Inside
from dfest_cli.errors import UserError
from dfest_cli.ground_truth.real import Real
from dfest_cli.ground_truth.trained import Kind

HELD_OUT = 0.2
MOST_HELD_OUT = 2000
SPLIT_SEED = 0  # every trial meets the same model


@dataclass(frozen=True)
class Table:
    """A real table at any width; it needs no dims. The seed picks a held-out row."""

    data: Annotated[str, Field(description="a file, or a public table: adult, german_credit, ...")]
    target_column: Annotated[str | None, Field(description="the labels of a file")] = None
    kind: Annotated[Kind, Field(description="the classifier to fit")] = "logistic"
    model: Annotated[str | None, Field(description="your own, in place of a kind")] = None
    trees: Annotated[Whole, Field(ge=1, le=1000, description="of a forest or boosting")] = 50
    fitted_rows: Annotated[Whole, Field(ge=20, description="the most rows to fit on")] = 5000
    exact_seconds: Annotated[Positive, Field(description="the solver's limit for a row")] = 60.0
    explain: Annotated[
        dict[str, Any] | None, Field(description="further keys, as for `dfest explain`")
    ] = None


class Study:
    """A `Table` with its files read, for one task."""

    def __init__(self, options: Table, folder: Path, task: str) -> None:
        import pandas as pd

        from dfest_cli.ground_truth import public_tables
        from dfest_cli.models.model import Model
        from dfest_cli.problems import files
        from dfest_cli.problems.subject import prepare

        self.options, source = options, Source()
        place, target = public_tables.located(options.data, folder)
        target = options.target_column or target
        if target is None and options.model is None:
            raise UserError("give target_column, to fit a model on; or your own model.")
        given = {**(options.explain or {}), "target_column": target}
        job = validate(FileSettings, given, source, ("explain",))
        model = files.load_model(options.model, folder) if options.model else Model(_anything)
        reading = files.load_data(place, folder, job, source)
        table = files.as_fitted(reading, options.data, model, job, source)
        table = table.iloc[np.random.default_rng(SPLIT_SEED).permutation(len(table))]
        rows = table[:MOST_HELD_OUT]
        if options.model is None:
            from dfest_cli.tables.columns import column_named

            target = column_named(table, target, source, "target_column")
            table = table[table[target].notna()]
            rows = table[: min(MOST_HELD_OUT, max(1, int(HELD_OUT * len(table))))]
            table = table[len(rows) :][: options.fitted_rows]
            self._labels = _classes(table[target])
        self._table, self._job = table, job
        self.subject = prepare(model, rows, table, job, source)
        self._fitted_on = self.subject.schema
        if task == "clusters":  # the paper's clusters are a matter of unbounded numbers
            numbers = {
                each.name: {"whole": False, "special": [], "scale": each.scale}  # type: ignore[attr-defined]
                for each in self.subject.schema.features
                if "number" in each.kind and not each.held
            }
            plain = {"categories": "fixed", "bounds": None, "constraints": numbers, "require": None}
            self.subject = prepare(model, rows, table, job.model_copy(update=plain), source)
        self.dims = sum(not feature.held for feature in self.subject.schema.features)
        cells = int(pd.util.hash_pandas_object(reading.frame.astype(str)).sum())
        self.fingerprint = f"{cells:x}{model.given.fingerprint[:16] if options.model else ''}"

    def case(self, seed: int) -> GroundTruth:
        n_rows = len(self.subject.schema.rows)
        if seed >= n_rows:
            raise CannotRun(f"the table has {n_rows:,} held-out rows, so seeds stop below that")
        problem = self.subject.problem(seed)[0]
        if not problem.n_features:
            raise CannotRun("every feature of this row is held fixed")
        goal, output, scores, inside = self._functions
        goal = goal.around(output(problem.space.row[None]))
        if goal.reached(output(problem.space.row[None])).any():
            raise CannotRun("this row has the target as it is")
        seconds = self.options.exact_seconds
        return Real(problem.space, goal, output, scores, inside, problem.max_radius, seconds).among(
            problem.background
        )

    @cached_property
    def _functions(self) -> tuple[Goal, Any, Any, Callable[[], Inside]]:
        subject = self.subject
        if self.options.model:
            scores = subject.scores if subject.caller.has_scores else None
            return subject.caller.goal, subject.output, scores, lambda: subject.inside

        from dfest_cli.models.goals import goal_of
        from dfest_cli.models.inside import read_inside
        from dfest_cli.models.model import Model

        points = self._fitted_on.encode(self._table[self._fitted_on.rows.columns])
        design = _design(self._fitted_on.features, points)
        model = _classifier(self.options.kind, self.options.trees)
        with warnings.catch_warnings(action="ignore"):
            model.fit(design(points), self._labels)

        def probabilities(points: Floats) -> Output:
            return np.asarray(model.predict_proba(design(points)))

        def inside() -> Inside:
            read = read_inside(model, design(points[:1]))
            return replace(read, read=lambda points: read.read(design(points)))

        return goal_of(Model(model), self._job, Source()), probabilities, probabilities, inside


def _anything(rows: Any) -> Any:
    """Stands for the model while the table is read, so that it is read as pandas would."""
    return np.zeros(len(rows))


def _classes(target: Any) -> Any:
    """A measurement is split at its median."""
    is_measured = target.dtype.kind in "iuf" and target.nunique() > 20
    labels = (target > target.median() if is_measured else target).to_numpy()
    if len(set(labels)) < 2:
        raise UserError(f"target_column: '{target.name}' has only one class. Name another.")
    return labels


def _design(features: list[Any], fitted: Floats) -> Callable[[Floats], Floats]:
    """Standardised numbers, with the mean for a gap, and one-hot categories."""
    numbers = [at for at, each in enumerate(features) if "number" in each.kind]
    numbers = [at for at in numbers if np.isfinite(fitted[:, at]).any()]
    sizes = [len(each.levels) if hasattr(each, "allowed") else 0 for each in features]
    coded = [(at, code) for at, size in enumerate(sizes) for code in range(size)]
    columns, codes = np.array(coded, dtype=np.intp).reshape(-1, 2).T
    mean, spread = np.nanmean(fitted[:, numbers], axis=0), np.nanstd(fitted[:, numbers], axis=0)
    spread[spread == 0] = 1

    def design(points: Floats) -> Floats:
        standard = (points[:, numbers] - mean) / spread
        return np.hstack(
            [np.where(np.isfinite(standard), standard, 0), points[:, columns] == codes]
        )

    return design


def _classifier(kind: Kind, trees: int) -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.neural_network import MLPClassifier

    return {
        "logistic": LogisticRegression(max_iter=1000),
        "mlp": MLPClassifier((64, 32), max_iter=60, random_state=0),
        "forest": RandomForestClassifier(trees, max_depth=6, random_state=0),
        "boosting": HistGradientBoostingClassifier(
            max_iter=trees, max_depth=4, early_stopping=False, random_state=0
        ),
    }[kind]
