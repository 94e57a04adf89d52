"""A user's model, and what it knows of its features and classes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dfest_cli.core.arrays import Labels
from dfest_cli.models import catboost, lightgbm, scikit_learn, xgboost
from dfest_cli.models.column_names import column_names, owner_of
from dfest_cli.models.model_file import ModelFile
from dfest_cli.models.needed import runs_own_code
from dfest_cli.models.onnx import Graph
from dfest_cli.models.packaged import TEXT, Signature
from dfest_cli.models.parts import Inputs, Learnt, is_plain, library, listed_names, package, walk

_BOOSTERS = {"xgboost": xgboost, "lightgbm": lightgbm, "catboost": catboost}


@dataclass
class Model:
    given: Any  # an estimator, a booster, a function or a ModelFile

    def __getstate__(self) -> dict[str, Any]:
        return {"given": self.given}  # a worker loads a file for itself

    def load(self) -> Any:
        return self.given.load() if isinstance(self.given, ModelFile) else self.given

    @cached_property
    def estimator(self) -> Any:
        return _dressed(self.load())

    @cached_property
    def last_step(self) -> Any:
        """The estimator whose answers a pipeline, a search or a frozen model hands on."""
        return scikit_learn.decider(self.estimator)

    @property
    def signature(self) -> Signature | None:
        return self.given.signature if isinstance(self.given, ModelFile) else None

    @cached_property
    def feature_names(self) -> list[Any] | None:
        if self.signature and self.signature.names:
            return self.signature.names
        return column_names(_dressed(owner_of(self.load())), self.packages)

    @property
    def n_features(self) -> int | None:
        if self.signature:
            return len(self.signature.dtypes)
        count = getattr(self.estimator, "n_features_in_", None)
        if isinstance(count, int | np.integer) and count:
            return int(count)
        return len(listed_names(getattr(self.estimator, "feature_names_", None)) or ()) or None

    @cached_property
    def classes(self) -> Labels | None:
        """None for a function, a regressor, and a model with several outputs."""
        classes: Any = getattr(self.estimator, "classes_", None)
        if classes is None:
            classes = getattr(self.last_step, "classes_", None)
        if not listed_names(classes) or self.is_regressor or np.ndim(classes[0]):
            return None
        return np.asarray(classes)

    @property
    def is_regressor(self) -> bool:
        return scikit_learn.is_regressor(self.estimator)

    @cached_property
    def packages(self) -> set[str]:
        """Those that its parts come from, or are built on."""
        kinds = {type(part) for part, _ in walk(self.load(), Inputs(None))}
        return {package(base) for kind in kinds for base in kind.__mro__}

    @cached_property
    def has_foreign_steps(self) -> bool:
        """Whether rows pass through a step that may encode them in ways of its own."""
        parts = (part for part, _ in walk(self.load(), Inputs(None)))
        return isinstance(self.estimator, Graph) or any(map(runs_own_code, parts))

    @cached_property
    def lists_its_categories(self) -> bool:
        """Whether `learnt` misses none, as all its parts are of libraries that dfest knows."""
        parts = [part for part, _ in walk(self.load(), Inputs(None)) if hasattr(part, "predict")]
        is_known = is_plain(self.load()) and all(map(is_plain, parts))
        return is_known and not self.has_foreign_steps

    def learnt(self, table: pd.DataFrame) -> Iterator[Learnt]:
        """The categories of all its parts. `table` has its features, in its order."""
        if self.signature:
            columns = zip(table.columns, self.signature.dtypes, strict=True)
            yield from (Learnt(name, is_text=True) for name, dtype in columns if dtype == TEXT)
        for part, inputs in walk(self.load(), Inputs(list(table.columns))):
            module = _BOOSTERS.get(library(part), scikit_learn)
            for each in module.learnt(part, inputs, table):
                yield replace(each, direct=inputs.direct)


def _dressed(model: Any) -> Any:
    """A booster as an estimator, and any other model as it is."""
    module = _BOOSTERS.get(library(model))
    return module.estimator(model) if module else model
