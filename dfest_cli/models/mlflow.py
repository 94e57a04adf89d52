"""A folder that MLflow saved. Loading one runs its code."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dfest_cli.errors import UserError, require_extra
from dfest_cli.models import onnx
from dfest_cli.models.packaged import TEXT, Loaded, Packaged, Signature, cause_in

MANIFEST = "MLmodel"
# MLflow only hands rows on to these. The model itself gives scores too, and can be read.
_PLAIN_FLAVOURS = {"sklearn", "xgboost", "lightgbm", "catboost", "statsmodels"}


def load(folder: Path) -> Loaded:
    require_extra("mlflow", "mlflow", "An MLflow model")
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    import mlflow.models
    import mlflow.pyfunc

    about = mlflow.models.Model.load(str(folder))
    if "onnx" in about.flavors:
        return onnx.load(folder / about.flavors["onnx"]["data"])
    model = mlflow.pyfunc.load_model(str(folder))
    signature = _signature(about.get_input_schema())

    settings = about.flavors["python_function"]
    is_plain = settings["loader_module"].removeprefix("mlflow.") in _PLAIN_FLAVOURS
    calls_predict = settings.get("predict_fn", "predict") == "predict"
    if is_plain and calls_predict and not about.get_params_schema():
        return Loaded(model.get_raw_model(), signature)
    return Loaded(PythonFunction(model), signature)


class PythonFunction(Packaged):
    """Any flavour, as MLflow itself calls it."""

    name = "an MLflow model of this flavour"

    def __init__(self, model: Any) -> None:
        self._predict = model.predict

    def predict(self, rows: pd.DataFrame) -> Any:
        from mlflow.exceptions import MlflowException

        categories = rows.select_dtypes("category").columns
        try:
            answer = self._predict(rows.astype(dict.fromkeys(categories, object)))
        except MlflowException as error:
            raise UserError(cause_in(error.message)) from None
        is_one_tensor = isinstance(answer, dict) and len(answer) == 1
        return next(iter(answer.values())) if is_one_tensor else answer


def _signature(schema: Any) -> Signature | None:
    if schema is None:
        return None
    names = [str(name) for name in schema.input_names()] if schema.has_input_names() else None
    if not schema.is_tensor_spec():
        return Signature([_dtype(column.type) for column in schema.inputs], names)
    if all(tensor.shape[1:] in ((), (1,)) for tensor in schema.inputs):
        return Signature([tensor.type for tensor in schema.inputs], names)
    tensor, *others = schema.inputs
    if others or len(tensor.shape) != 2 or tensor.shape[1] < 0:
        raise UserError(f"its signature, {schema}, is of no table. Give a function that calls it.")
    return Signature([tensor.type] * tensor.shape[1])


def _dtype(kind: Any) -> np.dtype[Any]:
    """A column of lists or maps has none, and is sent as it is."""
    if not hasattr(kind, "to_numpy"):
        return np.dtype("void")
    dtype: np.dtype[Any] = kind.to_numpy()
    return TEXT if dtype.kind == "U" else dtype
