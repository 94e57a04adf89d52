"""XGBoost's boosters and saved files."""

import json
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dfest_cli.config.names import position_of
from dfest_cli.core.arrays import Floats
from dfest_cli.core.margins import softmax
from dfest_cli.models.native import NativeClassifier, NativeRegressor
from dfest_cli.models.parts import Inputs, Learnt

_SAVING_CLASSES = {
    "classifier": "XGBClassifier",
    "regressor": "XGBRegressor",
    "ranker": "XGBRanker",
}
_GIVING_PROBABILITIES = {"binary:logistic", "binary:hinge", "reg:logistic"}
_GIVING_PROBABILITIES |= {"multi:softprob", "multi:softmax"}


def recognises(start: bytes) -> bool:
    return start.startswith(b"{")  # So do both JSON and UBJSON.


def load(path: Path) -> Any:
    """In the class that saved it, which has its own cut-off and heeds early stopping."""
    import xgboost

    content = bytearray(path.read_bytes())  # from a path, it would judge the format by the name
    booster = xgboost.Booster(model_file=content)
    kind = json.loads(booster.attr("scikit_learn") or "{}").get("_estimator_type")
    if kind not in _SAVING_CLASSES:
        return booster
    model = getattr(xgboost, _SAVING_CLASSES[kind])(enable_categorical=True)
    model.load_model(content)
    return model


def estimator(model: Any) -> Any:
    import xgboost

    if not isinstance(model, xgboost.Booster):
        return model
    learner = _learner(model)
    objective = learner["objective"]["name"]
    from_margins = objective in ("multi:softmax", "binary:logitraw")

    def call(rows: Any) -> Floats:
        matrix = xgboost.DMatrix(rows, enable_categorical=True)
        answer: Floats = model.predict(matrix, output_margin=from_margins)
        if not from_margins:
            return answer
        return softmax(answer) if answer.ndim == 2 else softmax(answer)[:, 1]

    about = call, model.feature_names, model.num_features()
    dressed = NativeRegressor(*about)
    if objective.startswith(("binary:", "multi:")):
        count = int(learner["learner_model_param"]["num_class"])
        dressed = NativeClassifier(*about).with_classes(count)
    dressed.n_outputs_ = n_targets(model)
    return dressed


def n_targets(booster: Any) -> int:
    return int(_learner(booster)["learner_model_param"].get("num_target", 1))


def gives_probabilities(classifier: Any) -> bool:
    return _learner(classifier.get_booster())["objective"]["name"] in _GIVING_PROBABILITIES


def learnt(part: Any, inputs: Inputs, table: pd.DataFrame) -> Iterator[Learnt]:
    kinds = getattr(part, "feature_types", None) if hasattr(part, "save_config") else None
    if "c" not in (kinds or ()):
        return
    arrays = stored_arrays(part)
    names = part.feature_names or inputs.names or ()
    for at, (name, kind) in enumerate(zip(names, kinds or (), strict=False)):
        if kind == "c":
            place = position_of(str(name).rpartition("__")[2], table.columns)
            cells = [] if place is None else table.iloc[:, place].dropna().unique().tolist()
            values = categories_in(arrays[at], sorted(map(str, cells))) if at in arrays else []
            is_typed = bool(values) or _was_numbered_by_pandas(part, at, cells)
            yield Learnt(name, tuple(values), bool(values), is_typed and bool(part.feature_names))


def _learner(booster: Any) -> Any:
    return json.loads(booster.save_config())["learner"]


def stored_arrays(booster: Any) -> dict[int, Any]:
    """The categories of each column that was fitted as pandas' `category`, from XGBoost 3.1 on."""
    if not hasattr(booster, "get_categories"):
        return {}
    pairs = booster.get_categories(export_to_arrow=True).to_arrow() or []
    return {at: array for at, (_, array) in enumerate(pairs) if array is not None}


def _was_numbered_by_pandas(booster: Any, column: int, cells: list[Any]) -> bool:
    """For a column with no stored categories. If not, `feature_types` declared its own numbers."""
    if not all(isinstance(cell, int | float) for cell in cells):
        return True
    if sorted(cells) == list(range(len(cells))):
        return False  # pandas would give them the numbers that they have.
    codes = set()
    stored = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]
    for tree in stored.get("gbtree", stored)["model"].get("trees", ()):
        for node, members in sets_of(tree).items():
            if tree["split_indices"][node] == column:
                codes.update(members)
    if hasattr(booster, "get_categories"):
        # This release would have stored them, unless an earlier one fitted the model.
        return bool(codes) and codes.isdisjoint(cells)
    return max(codes, default=0) < len(cells)


def sets_of(tree: dict[str, Any]) -> dict[int, list[int]]:
    """For each node that splits on a category, the codes that go right."""
    spans = zip(tree["categories_segments"], tree["categories_sizes"], strict=True)
    sets = [tree["categories"][start : start + size] for start, size in spans]
    return dict(zip(tree["categories_nodes"], sets, strict=True))


def categories_in(array: Any, cells: list[str]) -> list[Any]:
    """XGBoost 3.2 counts letters where it means bytes, which cuts up text that is not ASCII."""
    ends, content = array.buffers()[-2], array.buffers()[-1]
    if "string" not in str(array.type) or content.to_pybytes().isascii():
        return list(array.to_pylist())
    spans = list(pairwise(np.frombuffer(ends, np.int32)[: len(array) + 1].tolist()))
    by_bytes = [content.to_pybytes()[a:b].decode(errors="replace") for a, b in spans]
    text, by_letters = content.to_pybytes().decode(errors="ignore"), list[str]()
    for a, b in spans:  # the last ones are cut short, and the table completes them
        whole = (c for c in cells if len(c) == b - a and c.startswith(text[a:b]))
        by_letters.append(next((c for c in whole if c not in by_letters), text[a:b]))
    return max(by_bytes, by_letters, key=lambda values: len(set(values) & set(cells)))
