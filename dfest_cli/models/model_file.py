"""Loads a model from a joblib, skops or booster's file, or from `file.py:name`."""

import hashlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from dfest_cli.config import references
from dfest_cli.errors import UserError, describe
from dfest_cli.models import catboost, lightgbm, skops_file, xgboost


@dataclass(frozen=True)
class ModelFile:
    """A saved model, or `file.py:name`. Workers are sent this, and load it themselves."""

    place: str
    fingerprint: str
    trusted: tuple[str, ...] = ()  # further types that a skops file may hold

    @classmethod
    def at(cls, place: str, folder: Path, trusted: tuple[str, ...] = ()) -> "ModelFile":
        path = folder / Path(place).expanduser()
        if path.suffix == ".py":
            raise UserError(f"name the function too, as in {place}:predict.")
        if path.is_file():
            with path.open("rb") as file:
                fingerprint = hashlib.file_digest(file, "sha256").hexdigest()
            return cls(str(path.resolve()), fingerprint, trusted)
        if not place.rpartition(":")[2].isidentifier() or ":" not in place:
            raise UserError(f"there is no file {path}. Correct the path.")
        reference = references.anchor(place, folder)
        references.load(reference)
        return cls(reference, references.fingerprint(reference))

    @property
    def is_code(self) -> bool:
        """If so it may load anything, and its fingerprint does not cover what it loads."""
        return not Path(self.place).is_file()

    def load(self) -> Any:
        return _load(self)


@cache
def _load(file: ModelFile) -> Any:
    if file.is_code:
        return references.load(file.place)
    path = Path(file.place)
    with path.open("rb") as content:
        start = content.read(64)
    try:
        for library in (catboost, xgboost, lightgbm):
            if library.recognises(start) and path.suffix.lower() != ".skops":
                return library.load(path)
        references.import_from(path.parent)  # for the user's own steps
        references.import_from(Path.cwd())
        if path.suffix.lower() == ".skops" or start.startswith(b"PK"):
            return skops_file.load(path, file.trusted)
        import joblib

        return joblib.load(path)
    except UserError:
        raise
    except Exception as error:
        raise UserError(
            f"{path} did not load ({describe(error)}). {_remedy(error, path)}"
        ) from None


def _remedy(error: Exception, path: Path) -> str:
    if isinstance(error, AttributeError) and "__main__" in str(error):
        return (
            "It has a step that the training script defines. If that is train.py, write a load.py "
            f"beside it with the lines `import joblib`, `from train import *` and `model = "
            f"joblib.load({str(path)!r})`, and give --model load.py:model."
        )
    if isinstance(error, ModuleNotFoundError):
        return f"Install {error.name}; or if it is yours, put it beside the model."
    return (
        "It must be a joblib or .skops file, or one that XGBoost, LightGBM or CatBoost saved in "
        "its own format. For anything else, use file.py:function."
    )
