"""Names for the arrays that pass between modules, and the size of a batch.

Shapes in docstrings use n for a number of points and d for the coordinates of an offset.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.signedinteger[Any]]
Clusters = NDArray[np.int8]
Mask = NDArray[np.bool_]
Labels = NDArray[Any]
Output = NDArray[Any]  # A model gives (n,) labels or values, or (n, classes) probabilities.

BATCH_CELLS = 2**20  # That is 8 MB of offsets.


def batches(n_rows: int, row_cells: int, most_cells: int = BATCH_CELLS) -> Iterator[slice]:
    """Slices that cover `n_rows`, each within `most_cells` or else a single row."""
    size = max(1, most_cells // max(1, row_cells))
    return (slice(start, start + size) for start in range(0, n_rows, size))


def with_one_value(row: Floats, columns: Indices | int, values: Floats) -> Floats:
    """A copy of the row for each pair of a column and a value."""
    points = np.tile(row, (len(values), 1))
    points[np.arange(len(values)), columns] = values
    return points


def lengths(vectors: Floats) -> Floats:
    """The Euclidean length along the last axis, without a temporary of the input's size.

    This is for geometry, such as making a unit vector. How far a flip is, `Space.distance` says.
    """
    result: Floats = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    return result
