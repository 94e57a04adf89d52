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

SIGNATURE = b"{"  # of JSON and of UBJSON


def load(path: Path) -> Any:
    import xgboost

    content = bytearray(path.read_bytes())  # from a path, it would judge the format by the name
    booster = xgboost.Booster(model_file=content)
    if booster.attr("scikit_learn") and (best := booster.attr("best_iteration")):
        return booster[: int(best) + 1]  # as the estimator that saved it predicts
    return booster


def estimator(model: Any) -> Any:
    import xgboost

    if not isinstance(model, xgboost.Booster):
        return model
    learner = json.loads(model.save_config())["learner"]
    objective = learner["objective"]["name"]
    from_margins = objective in ("multi:softmax", "binary:logitraw")

    def call(rows: Any) -> Floats:
        matrix = xgboost.DMatrix(rows, enable_categorical=True)
        answer: Floats = model.predict(matrix, output_margin=from_margins)
        if not from_margins:
            return answer
        return softmax(answer) if answer.ndim == 2 else softmax(answer)[:, 1]

    about = call, model.feature_names, model.num_features()
    if objective.startswith(("binary:", "multi:")):
        count = int(learner["learner_model_param"]["num_class"])
        return NativeClassifier(*about).with_outputs(count)
    return NativeRegressor(*about)


def learnt(part: Any, inputs: Inputs, table: pd.DataFrame) -> Iterator[Learnt]:
    kinds = getattr(part, "feature_types", None) if hasattr(part, "save_config") else None
    if "c" not in (kinds or ()):
        return
    arrays = {}
    if hasattr(part, "get_categories"):  # from XGBoost 3.1 on
        pairs = part.get_categories(export_to_arrow=True).to_arrow() or []
        arrays = {at: array for at, (_, array) in enumerate(pairs) if array is not None}
    names = part.feature_names or inputs.names or ()
    for at, (name, kind) in enumerate(zip(names, kinds or (), strict=False)):
        if kind == "c":
            place = position_of(str(name).rpartition("__")[2], table.columns)
            cells = [] if place is None else table.iloc[:, place].dropna().unique()
            values = _categories(arrays[at], sorted(map(str, cells))) if at in arrays else []
            yield Learnt(name, tuple(values), bool(values), typed=part.feature_names is not None)


def _categories(array: Any, cells: list[str]) -> list[Any]:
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
