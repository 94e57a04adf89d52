"""Loads a model from wherever it lives: a file, a folder, an address, or `file.py:name`."""

import hashlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from dfest_cli.config import references
from dfest_cli.errors import UserError, describe
from dfest_cli.models import catboost, lightgbm, mlflow, onnx, served, skops_file, xgboost
from dfest_cli.models.packaged import Loaded, Signature


@dataclass(frozen=True)
class ModelFile:
    """The place of a model. Workers are sent this, and load the model themselves."""

    place: str
    fingerprint: str
    trusted: tuple[str, ...] = ()  # further types that a skops file may hold

    @classmethod
    def at(cls, place: str, folder: Path, trusted: tuple[str, ...] = ()) -> "ModelFile":
        if served.is_address(place):
            served.check_address(place)
            return cls(place, hashlib.sha256(place.encode()).hexdigest())
        path = folder / Path(place).expanduser()
        if path.suffix == ".py":
            raise UserError(f"name the function too, as in {place}:predict.")
        if path.name == mlflow.MANIFEST and path.is_file():
            path = path.parent
        if path.is_dir():
            return cls(str(path.resolve()), _folder_digest(path))
        if path.is_file():
            return cls(str(path.resolve()), _file_digest(path), trusted)
        if not place.rpartition(":")[2].isidentifier() or ":" not in place:
            raise UserError(f"there is no file {path}. Correct the path.")
        reference = references.anchor(place, folder)
        references.load(reference)
        return cls(reference, references.fingerprint(reference))

    @property
    def is_served(self) -> bool:
        return served.is_address(self.place)

    @property
    def is_code(self) -> bool:
        """If so it may load anything, and its fingerprint does not cover what it loads."""
        return self.is_served or not Path(self.place).is_file()

    @property
    def signature(self) -> Signature | None:
        return _load(self).signature

    def load(self) -> Any:
        return _load(self).model


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _folder_digest(folder: Path) -> str:
    if not (folder / mlflow.MANIFEST).is_file():
        raise UserError(
            f"{folder} is a folder with no {mlflow.MANIFEST} file in it. Give an MLflow model's "
            "own folder, or a model's file."
        )
    # Loading the model's code leaves compiled copies of it behind.
    files = [path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"]
    listing = [(path.relative_to(folder).as_posix(), _file_digest(path)) for path in sorted(files)]
    return hashlib.sha256(repr(listing).encode()).hexdigest()


@cache
def _load(file: ModelFile) -> Loaded:
    if file.is_served:
        return Loaded(served.Service(file.place))
    path = Path(file.place)
    if not path.exists():
        return Loaded(references.load(file.place))
    try:
        return mlflow.load(path) if path.is_dir() else _from_file(path, file.trusted)
    except UserError:
        raise
    except Exception as error:
        raise UserError(
            f"{path} did not load ({describe(error)}). {_remedy(error, path)}"
        ) from None


def _from_file(path: Path, trusted: tuple[str, ...]) -> Loaded:
    with path.open("rb") as content:
        start = content.read(64)
    suffix = path.suffix.lower()
    # A file that is named as one of the safe kinds is never unpickled, whatever it holds.
    if suffix != ".skops":
        if suffix == ".onnx" or onnx.recognises(start):
            return onnx.load(path)
        for library in (catboost, xgboost, lightgbm):
            if library.recognises(start):
                return Loaded(library.load(path))
    references.import_from(path.parent)  # for the user's own steps
    references.import_from(Path.cwd())
    if suffix == ".skops" or start.startswith(b"PK"):
        return Loaded(skops_file.load(path, trusted))
    import joblib

    return Loaded(joblib.load(path))


def _remedy(error: Exception, path: Path) -> str:
    if isinstance(error, AttributeError) and "__main__" in str(error) and path.is_file():
        return (
            "It has a step that the training script defines. If that is train.py, write a load.py "
            f"beside it with the lines `import joblib`, `from train import *` and `model = "
            f"joblib.load({str(path)!r})`, and give --model load.py:model."
        )
    if isinstance(error, ModuleNotFoundError):
        return f"Install {error.name}; or if it is yours, put it beside the model."
    if path.is_dir():
        return f"Install the versions in {path / 'requirements.txt'}, or serve it with MLflow."
    return (
        "It must be a joblib, .skops or ONNX file, or one that XGBoost, LightGBM or CatBoost saved "
        "in its own format. For anything else, use file.py:function."
    )
