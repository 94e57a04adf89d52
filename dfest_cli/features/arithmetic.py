"""The arithmetic of rules. It is in floats, but for whole numbers that a float would round."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dfest_cli.core.stepped import EXACT_INTEGERS

Operation = Callable[[Any, Any], Any]
_KEEP_WHOLE = (operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod)


def exactly(numbers: Sequence[Any]) -> Any:
    """An array of floats, or of Python's own numbers if any is too long for that."""
    floats = np.array(numbers, dtype=float)
    is_long = (isinstance(each, int) and abs(each) >= EXACT_INTEGERS for each in numbers)
    return np.array(numbers, dtype=object) if any(is_long) else floats


def calculated(operation: Operation, left: Any, right: Any) -> Any:
    """For arrays of either kind. What has no answer gives NaN or infinity."""
    if operation in _KEEP_WHOLE and object in (left.dtype, right.dtype):
        return np.frompyfunc(lambda *pair: _on_whole(operation, *pair), 2, 1)(left, right)
    return operation(left.astype(float, copy=False), right.astype(float, copy=False))


def _on_whole(operation: Operation, *pair: Any) -> Any:
    try:
        result = operation(*(int(each) if each % 1 == 0 else each for each in pair))
        return result if np.isfinite(float(result)) else np.nan
    except ArithmeticError:
        return np.nan
