"""One walk over whatever fitted parts an object holds, to find the categories that they learnt."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import pandas as pd

# Their wrappers hand on the cells that they are given. A user's own code may change them first.
_LIBRARIES = {"sklearn", "imblearn", "xgboost", "lightgbm", "catboost"}
_NOT_PARTS = (type, ModuleType, FunctionType, pd.DataFrame, pd.Series, pd.Index)
MOST_ITEMS = 10_000  # a longer list is data, not parts


@dataclass(frozen=True)
class Learnt:
    """That a column is a category to some part of the model, with its values if the part says."""

    column: Any
    values: tuple[Any, ...] = ()
    strict: bool = False  # whether any other value is an error
    typed: bool = False  # whether it must come with the `category` dtype
    is_text: bool = False  # whether its cells are text, though they may look like numbers
    direct: bool = True  # whether the cells reach that part as they are


@dataclass(frozen=True)
class Inputs:
    """The names of the columns that reach a part, where they are known."""

    names: list[Any] | None
    direct: bool = True
    fillers: tuple[Any, ...] = ()  # what imputers on the way have put in the gaps

    def at(self, selection: Any) -> "Inputs":
        """Those chosen by position. A part that is given names has them itself."""
        try:
            chosen = np.atleast_1d(np.arange(len(self.names or ()))[selection])
        except (IndexError, TypeError):
            return replace(self, names=[selection] if isinstance(selection, str) else selection)
        return replace(self, names=self.names and [self.names[at] for at in chosen])


def package(kind: type) -> str:
    return kind.__module__.partition(".")[0]


def library(part: Any) -> str:
    """That of its class, or of the first of them that the class is built on."""
    packages = map(package, type(part).__mro__)
    return next((each for each in packages if each in _LIBRARIES), "")


def is_plain(part: Any) -> bool:
    """Whether it is a library's own class, and so does what that library's docs say."""
    return package(type(part)) in _LIBRARIES


def is_a(part: Any, *class_names: str) -> bool:
    """As `isinstance` for those libraries' classes, without the second that importing takes.

    An attribute of any other class may mean anything, whatever it is called.
    """
    return any(
        each.__name__ in class_names and package(each) in _LIBRARIES for each in type(part).__mro__
    )


def is_idle(step: Any) -> bool:
    """Whether a pipeline's step hands rows on as they are. A sampler works only in fitting."""
    if step is None or isinstance(step, str):
        return step != "drop"
    return hasattr(step, "fit_resample") and not hasattr(step, "transform")


def is_identity(step: Any) -> bool:
    return is_plain(step) and is_a(step, "FunctionTransformer") and step.func is None


def listed_names(names: Any) -> list[Any] | None:
    """An attribute's value as a list of columns' names, if it is one."""
    is_list = isinstance(names, list | tuple | np.ndarray | pd.Index) and len(names) > 0
    return list(names) if is_list else None


def walk(part: Any, inputs: Inputs, seen: set[int] | None = None) -> Iterator[tuple[Any, Inputs]]:
    """Every object within `part`, itself included, with what reaches it."""
    seen = set() if seen is None else seen
    if id(part) in seen or isinstance(part, _NOT_PARTS):
        return
    if isinstance(part, dict | list | tuple | np.ndarray):
        seen.add(id(part))
        items = part.values() if isinstance(part, dict) else part
        if isinstance(part, np.ndarray):
            items = part.ravel() if part.dtype == object else ()
        for item in items if len(items) <= MOST_ITEMS else ():
            yield from walk(item, inputs, seen)
    elif isinstance(part, MethodType):  # such as `model.predict`
        yield from walk(part.__self__, inputs, seen)
    elif hasattr(part, "__dict__"):
        seen.add(id(part))
        inputs = _own(part, inputs)
        yield part, inputs
        for child, reaching in _children(part, inputs):
            yield from walk(child, reaching, seen)


def _own(part: Any, inputs: Inputs) -> Inputs:
    if names := listed_names(vars(part).get("feature_names_in_")):
        return replace(inputs, names=names)
    count = vars(part).get("n_features_in_")
    is_other_count = isinstance(count, int | np.integer) and count != len(inputs.names or ())
    return replace(inputs, names=None) if is_other_count else inputs


def _children(part: Any, inputs: Inputs) -> Iterator[tuple[Any, Inputs]]:
    held = vars(part)
    inputs = replace(inputs, direct=inputs.direct and is_plain(part))
    if is_a(part, "Pipeline"):
        for _, step in part.steps:
            yield step, inputs
            inputs = _after(step, inputs)
    elif is_a(part, "ColumnTransformer") and "transformers_" in held:
        yield from ((child, inputs.at(columns)) for _, child, columns in part.transformers_)
    elif is_a(part, "BaseBagging") and "estimators_features_" in held:
        yield from zip(part.estimators_, map(inputs.at, part.estimators_features_), strict=True)
    else:
        # What a transformer holds works on values of its own making, as a binner's encoder does.
        makes_values = hasattr(part, "transform") and not hasattr(part, "predict")
        hidden = makes_values and not is_a(part, "FeatureUnion")
        for child in held.values():
            yield child, Inputs(None, direct=False) if hidden else inputs


def _after(step: Any, inputs: Inputs) -> Inputs:
    if is_idle(step) or is_identity(step):
        return inputs
    if is_plain(step) and "statistics_" in vars(step):
        fillers = step.statistics_.tolist() if step.strategy == "constant" else []
        return replace(inputs, fillers=(*inputs.fillers, *fillers))
    try:
        return Inputs(list(step.get_feature_names_out(inputs.names)), direct=False)
    except Exception:  # it need not have names; a later step may have its own
        return Inputs(inputs.names, direct=False)
