"""A model's answer as an array of labels, whatever their type."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dfest_cli.errors import UserError

Labels = NDArray[Any]


def as_labels(answer: Any, n_rows: int) -> Labels:
    if isinstance(answer, list | tuple) and not any(
        isinstance(a, list | np.ndarray) for a in answer[:1]
    ):
        labels = np.fromiter(answer, dtype=object)  # keeps tuples whole, and 1 apart from "1"
    else:
        labels = np.array(answer)  # a copy: the model may reuse its buffer
    if labels.shape not in ((n_rows,), (n_rows, 1)):
        raise UserError(
            f"the model answered {n_rows:,} rows with shape {labels.shape}. "
            "It must return one label a row; for probabilities, give a threshold"
        )
    if (labels != labels).any():
        raise UserError("the model returned NaN. It must return one label a row")
    return labels.reshape(n_rows)
