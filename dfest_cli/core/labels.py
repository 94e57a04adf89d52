"""Labels as models give them, and as users name them."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from dfest_cli.core.arrays import Labels
from dfest_cli.errors import UserError


def is_named(label: Any, name: Any, any_case: bool = False) -> bool:
    """Whether `name`, which may have been typed as text, means this label or category."""
    is_whole_float = isinstance(label, float) and label.is_integer()
    if is_whole_float and str(name) == str(int(label)):
        return True
    if any_case:
        return str(label).strip().casefold() == str(name).strip().casefold() or label == name
    return bool(label == name) or str(label) == str(name)


def is_same_class(label: Any, other: Any) -> bool:
    """Two models may spell one class in two ways, such as 1 and "1", or in another letter case."""
    return is_named(label, other, any_case=True) or is_named(other, label, any_case=True)


def named_among(labels: Iterable[Any], name: Any) -> list[Any]:
    """The labels that `name` means most exactly. Letter case is ignored only as a last resort."""
    labels = list(labels)
    if identical := [label for label in labels if type(label) is type(name) and label == name]:
        return identical
    if spelt_alike := [label for label in labels if is_named(label, name)]:
        return spelt_alike
    return [label for label in labels if is_named(label, name, any_case=True)]


def as_labels(answer: Any, n_rows: int) -> Labels:
    """A model's answer as (n,) labels in an array of our own, or an error that says why not."""
    # For a list, an array of objects keeps tuples whole, and 1 apart from "1".
    labels = np.fromiter(answer, dtype=object) if _is_flat_sequence(answer) else np.array(answer)
    if labels.shape not in ((n_rows,), (n_rows, 1)):
        raise UserError(
            f"the model answered {n_rows:,} rows with shape {labels.shape}. "
            "It must return one label a row; for probabilities, give a threshold"
        )
    labels = labels.reshape(n_rows)
    if _has_gaps(labels):
        raise UserError("the model returned NaN or None. It must return one label a row")
    return labels


def _has_gaps(labels: Labels) -> bool:
    """A service that is down may answer so, and that must not pass for another label."""
    if labels.dtype == object and any(label is None for label in labels.tolist()):
        return True
    is_nan = labels != labels
    return bool(is_nan.any())


def _is_flat_sequence(answer: Any) -> bool:
    if not isinstance(answer, list | tuple):
        return False
    return not answer or not isinstance(answer[0], list | np.ndarray)
