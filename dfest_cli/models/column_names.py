"""The names under which a model was given its columns, wherever its library keeps them."""

import re
from collections.abc import Iterator
from types import MethodType
from typing import Any

from dfest_cli.models.parts import Inputs, is_a, library, listed_names, package, walk
from dfest_cli.models.scikit_learn import steps_of

# A model that is fitted on an array may number the columns so.
_MADE_UP = {"lightgbm": "Column_{}", "catboost": "{}", "interpret": "feature_{:04}"}
_MADE_UP_BY_STATSMODELS = re.compile(r"const|x\d+")
_WORD_OF_A_FORMULA = re.compile(r"""["'`]([^"'`]+)["'`]|([^\W\d]\w*)""")


def column_names(estimator: Any, packages: set[str]) -> list[str] | None:
    """`packages` are those of the estimator's parts."""
    for candidate in _candidates(estimator, packages):
        if listed := listed_names(candidate):
            names = [str(name) for name in listed]
            forms = [form for name, form in _MADE_UP.items() if name in packages]
            numbered = [[form.format(at) for at in range(len(names))] for form in forms]
            return None if names in numbered else names
    return None


def owner_of(function: Any) -> Any:
    """A library's method, such as `model.predict`, takes the columns that its object does."""
    is_method = isinstance(function, MethodType)
    if is_method and (library(function.__self__) or _is_of(function.__self__, "statsmodels")):
        return function.__self__
    return function


def _candidates(estimator: Any, packages: set[str]) -> Iterator[Any]:
    if _is_of(estimator, "statsmodels"):
        yield _of_statsmodels(getattr(estimator, "model", estimator))
        return
    yield getattr(estimator, "feature_names_in_", None)
    yield getattr(estimator, "feature_names_", None)
    first = steps_of(estimator)[0]
    if not is_a(first, "ColumnTransformer"):  # It picks by name, and may not need them all.
        yield getattr(first, "feature_names_in_", None)
    if _is_of(first, "optbinning"):
        yield getattr(first, "variable_names", None)
    if _is_of(first, "lightgbm"):
        yield getattr(first, "feature_name_", None)
    if "catboost" in packages:
        # A wrapper around CatBoost has no names, as CatBoost keeps them under its own word.
        for part, inputs in walk(estimator, Inputs(None)):
            if inputs.direct and library(part) == "catboost":
                yield getattr(part, "feature_names_", None)


def _of_statsmodels(model: Any) -> list[Any] | None:
    """A formula takes the columns that it names. Any other fit takes its design by position."""
    data = getattr(model, "data", None)
    if formula := getattr(model, "formula", None):
        words = _WORD_OF_A_FORMULA.findall(str(formula).partition("~")[2])
        named = {quoted or bare for quoted, bare in words}
        return [name for name in getattr(data, "frame", ()) if name in named]
    # The names of its parameters may have more than the columns, as of a dispersion.
    if hasattr(design := getattr(data, "orig_exog", None), "columns"):
        return list(design.columns)  # type: ignore[union-attr]
    names = getattr(data, "xnames", None) or []
    return None if any(map(_MADE_UP_BY_STATSMODELS.fullmatch, names[-1:])) else names


def _is_of(part: Any, name: str) -> bool:
    return package(type(part)) == name
