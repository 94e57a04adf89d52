"""LightGBM's boosters and saved files."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dfest_cli.config.names import positions_of
from dfest_cli.config.source import fold
from dfest_cli.models.native import NativeClassifier, NativeRegressor
from dfest_cli.models.parts import Inputs, Learnt

_FOR_CLASSES = {"binary", "multiclass", "multiclassova", "cross_entropy"}


def recognises(start: bytes) -> bool:
    return start.startswith(b"tree")


def load(path: Path) -> Any:
    import lightgbm

    return lightgbm.Booster(model_str=path.read_text(encoding="utf-8"))


def estimator(model: Any) -> Any:
    if not hasattr(model, "dump_model"):
        return model
    about = model.predict, model.feature_name(), model.num_feature()
    header = model.dump_model(num_iteration=1)
    if objective_of(header) in _FOR_CLASSES:
        return NativeClassifier(*about).with_classes(header["num_class"])
    return NativeRegressor(*about)


def objective_of(stored: dict[str, Any]) -> str:
    """Its name, without the settings that follow it."""
    return str(stored.get("objective", "custom").split()[0])


def gives_probabilities(classifier: Any) -> bool:
    return objective_of(classifier.booster_.dump_model(num_iteration=1)) in _FOR_CLASSES


def learnt(part: Any, inputs: Inputs, table: pd.DataFrame) -> Iterator[Learnt]:
    if not hasattr(part, "dump_model"):
        return
    names = part.feature_name()
    infos = part.dump_model(num_iteration=1)["feature_infos"]
    declared = [at for at, name in enumerate(names) if infos.get(name, {}).get("values")]
    if names[0] == "Column_0" and len(inputs.names or ()) == len(names):
        names = inputs.names
    yield from (Learnt(names[at]) for at in declared)

    # It keeps the categories of each `category` column in order, but not which columns those were.
    places = positions_of([str(name).rpartition("__")[2] for name in names], table.columns)
    cells = [
        set() if at is None else set(map(fold, table.iloc[:5000, at].dropna().unique()))
        for at in (places if part.pandas_categorical else ())
    ]
    lists = [set(map(fold, values)) for values in part.pandas_categorical or ()]
    if not lists:
        return
    from scipy.optimize import linear_sum_assignment

    likeness = np.array([[len(a & b) / max(1, len(a | b)) for b in cells] for a in lists])
    likeness[:, declared] *= 2
    # Among equal lists, as of several yes/no columns, the order decides.
    likeness += 1e-9 * np.outer(np.linspace(0, 1, len(lists)), np.linspace(0, 1, len(cells)))
    for which, at in zip(*linear_sum_assignment(likeness, maximize=True), strict=True):
        if lists[which] & cells[at]:
            yield Learnt(names[at], tuple(part.pandas_categorical[which]), typed=True)
