"""CatBoost's models and saved files. They keep categories as hashes, so only the columns show."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from dfest_cli.models.native import NativeRegressor
from dfest_cli.models.parts import Inputs, Learnt

_SIGNATURE = b"CBM1"
_KEYS_OF_JSON = (b'"ctr_data"', b'"features_info"')  # One of them comes first.


def recognises(start: bytes) -> bool:
    return start.startswith(_SIGNATURE) or start.lstrip(b"{ \r\n").startswith(_KEYS_OF_JSON)


def load(path: Path) -> Any:
    import catboost

    with path.open("rb") as file:
        kind = "cbm" if file.read(len(_SIGNATURE)) == _SIGNATURE else "json"
    return catboost.CatBoost().load_model(str(path), kind)


def estimator(model: Any) -> Any:
    """A file does not name the class that saved it, but only one class takes its loss."""
    import catboost

    if type(model) is not catboost.CatBoost or not model.is_fitted():
        return model
    try:
        return (catboost.to_classifier if len(model.classes_) else catboost.to_regressor)(model)
    except catboost.CatBoostError:  # It ranks, or has a loss of its author's own.
        return NativeRegressor(model.predict, model.feature_names_, len(model.feature_names_))


def loss_of(model: Any) -> str:
    return str(model.get_all_params().get("loss_function", "")) if model.is_fitted() else ""


def learnt(part: Any, inputs: Inputs, table: pd.DataFrame) -> Iterator[Learnt]:
    if hasattr(part, "get_cat_feature_indices") and part.is_fitted():
        names = part.feature_names_
        names = inputs.names if names[0] == "0" and inputs.names else names
        yield from (Learnt(names[at]) for at in part.get_cat_feature_indices())
