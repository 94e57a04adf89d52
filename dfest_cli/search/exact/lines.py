"""What the matrix holds as one number moves, learnt by sending its values through the steps."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from dfest_cli.core.arrays import Floats, Indices, Mask
from dfest_cli.search.exact.lattice import Lattice, Places

# For (column of a point, n values) pairs, it gives the n lines of the matrix for each.
Read = Callable[[Sequence[tuple[int, Floats]]], Iterable[Floats]]

POINTS_A_ROUND = 2048  # A call costs about as much as this many points in it.
MOST_PARTS = 128


@dataclass(eq=False)
class Line:
    """
    Attributes:
        places: (n,), those read so far, in rising order.
        outputs: the columns of the matrix that depend on this number.
        cells: (n, outputs).
    """

    lattice: Lattice
    places: Places
    outputs: Indices
    cells: Floats

    @property
    def column(self) -> int:
        return self.lattice.axis.column

    @property
    def values(self) -> Floats:
        return self.lattice.values(self.places)


def extend(lines: Sequence[Line], wanted: Sequence[Places], read: Read) -> None:
    """Reads further places of each line, as far as they lie between its ends."""
    growing = []
    for line, places in zip(lines, wanted, strict=True):
        inner = places[(places > line.places[0]) & (places < line.places[-1])]
        if len(new := np.setdiff1d(inner, line.places)):
            growing.append((line, new))
    matrices = read([(line.column, line.lattice.values(new)) for line, new in growing])
    for (line, new), matrix in zip(growing, matrices, strict=True):
        places = np.concatenate([line.places, new])
        order = np.argsort(places)
        line.places = places[order]
        line.cells = np.concatenate([line.cells, matrix[:, line.outputs]])[order]


def narrow(lines: Sequence[Line], hides_a_change: Callable[[Line], Mask], read: Read) -> None:
    """Divides each of a line's n - 1 stretches that hides a change, until none does or can."""
    while True:
        opened = {line: hides_a_change(line) & (np.diff(line.places) > 1) for line in lines}
        lines = [line for line in lines if opened[line].any()]
        if not lines:
            return
        n_open = sum(int(opened[line].sum()) for line in lines)
        n_parts = int(np.clip(POINTS_A_ROUND // n_open, 2, MOST_PARTS))
        wanted = []
        for line in lines:
            starts = line.places[:-1][opened[line]]
            strides = np.maximum(np.diff(line.places)[opened[line]] // n_parts, 1)
            ends = line.places[1:][opened[line]]
            inner = starts[:, None] + strides[:, None] * np.arange(1, n_parts)
            wanted.append(inner[inner < ends[:, None]])
        extend(lines, wanted, read)


def differ(cells: Floats, others: Floats) -> Mask:
    """A gap is the same as a gap."""
    return np.asarray((cells != others) & ~(np.isnan(cells) & np.isnan(others)))
