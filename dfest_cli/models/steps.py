"""The steps before a model's last part, as far as the exact solver may lean on them."""

from collections.abc import Iterator
from numbers import Real
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import pandas as pd

from dfest_cli.core.arrays import Floats
from dfest_cli.core.inside import Doubt, Unreadable
from dfest_cli.errors import shortlist
from dfest_cli.models.parts import Inputs, is_a, is_identity, is_idle, is_plain, package, walk

# Each output column of these depends on one input. The scalers keep it on a straight line.
_SCALERS = {"StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler"}
_IMPUTERS = {"SimpleImputer", "MissingIndicator"}
_ENCODERS = {"OneHotEncoder", "OrdinalEncoder", "TargetEncoder"}
_BINNERS = {"KBinsDiscretizer", "Binarizer"}
_PARTS = {"Pipeline": "steps", "ColumnTransformer": "transformers_"}
_PARTS["FeatureUnion"] = "transformer_list"
HUGE = 1e300
MOST_HINTS = 4096
LONGEST_LIST = 1024  # A longer one is data, and not a step's setting.


def doubt_about(model: Any, steps: list[Any]) -> Doubt | None:
    """None if all of these steps of the model keep numbers on a straight line."""
    is_direct = {id(part): inputs.direct for part, inputs in walk(model, Inputs(None))}
    unlisted, jumping = [], []
    for step in _single_steps(steps):
        if not is_plain(step) or is_a(step, "FunctionTransformer"):
            unlisted.append(step)
        elif _may_jump(step, is_direct.get(id(step), False)):
            jumping.append(step)
    if not unlisted and not jumping:
        return None
    names = shortlist(dict.fromkeys(type(step).__name__ for step in unlisted or jumping))
    hints = [_edges_or_marker(step) for step in jumping] + [_numbers_in(unlisted)]
    return Doubt(f"the step {names}", not unlisted, np.unique(np.concatenate(hints)))


def _single_steps(steps: list[Any]) -> Iterator[Any]:
    for step in steps:
        if is_plain(step) and (attribute := _PARTS.get(type(step).__name__)):
            yield from _single_steps([part[1] for part in getattr(step, attribute)])
        elif not (isinstance(step, str) or is_idle(step) or is_identity(step)):
            yield step


def _may_jump(step: Any, is_direct: bool) -> bool:
    """For a library's own class. One that is on no list is refused."""
    name = type(step).__name__
    if name in _SCALERS and getattr(step, "clip", False):
        raise Unreadable(f"the step {name} with clip=True")
    if name in _IMPUTERS and _has_number_as_marker(step):
        if not is_direct:
            raise Unreadable(f"the step {name} with a marker for gaps, behind another step")
        return True
    if name in _ENCODERS:
        return not is_direct  # A column that reaches it directly moves as a category.
    if name not in _SCALERS | _IMPUTERS | _BINNERS and not is_a(step, "SelectorMixin"):
        raise Unreadable(f"the step {name}")
    return name in _BINNERS


def _has_number_as_marker(imputer: Any) -> bool:
    return isinstance(imputer.missing_values, Real) and not pd.isna(imputer.missing_values)


def _edges_or_marker(step: Any) -> Floats:
    if type(step).__name__ in _IMPUTERS:
        return np.array([step.missing_values], dtype=float)
    return _numbers_in([getattr(step, name, None) for name in ("bin_edges_", "threshold")])


def _numbers_in(holder: Any) -> Floats:
    """Those in its attributes and in its own code, the least deeply held first."""
    numbers: dict[float, None] = {}
    seen = set()
    held = [holder]
    for each in held:  # The list grows as more is met.
        if isinstance(each, int | float | np.integer | np.floating) and -HUGE < each < HUGE:
            numbers[float(each)] = None
        elif id(each) not in seen:
            seen.add(id(each))
            held += _held_by(each)
        if len(numbers) >= MOST_HINTS:
            break
    return np.array(list(numbers))


def _held_by(holder: Any) -> list[Any]:
    if isinstance(holder, dict):
        return [list(holder), list(holder.values())]
    if isinstance(holder, np.ndarray | pd.Index | pd.Series):
        return np.ravel(holder).tolist() if holder.size <= LONGEST_LIST else []
    if isinstance(holder, list | tuple | set | frozenset):
        return list(holder) if len(holder) <= LONGEST_LIST else []
    if isinstance(holder, pd.Interval):
        return [holder.left, holder.right]
    if isinstance(holder, CodeType):
        return list(holder.co_consts)
    if isinstance(holder, FunctionType):
        named = [holder.__globals__.get(name) for name in holder.__code__.co_names]
        enclosed = [cell.cell_contents for cell in holder.__closure__ or ()]
        # Following the functions that it calls would lead through whole libraries.
        is_near = [getattr(each, "__module__", None) in (None, holder.__module__) for each in named]
        near = [each for each, is_it in zip(named, is_near, strict=True) if is_it]
        return [holder.__code__, holder.__defaults__, *enclosed, *near]
    if isinstance(holder, type | ModuleType | MethodType | pd.DataFrame):
        return []
    held = list(getattr(holder, "__dict__", {}).values())
    if hasattr(holder, "transform") and package(type(holder)) != "sklearn":
        held += vars(type(holder)).values()
    return held
