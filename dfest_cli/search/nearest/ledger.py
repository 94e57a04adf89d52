"""What the rows of a search have asked, spent and found.

A search of several rows yields (k, d + 1) offsets, each with the number of its row in the last
place. It is sent (k, 2) answers: the margin, and the margin if a target range had no far end.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dfest_cli.core.arrays import Floats, Indices, Mask
from dfest_cli.core.steps import Asking, Result, relay, together
from dfest_cli.search.asking import UNSEEN, hashes
from dfest_cli.search.nearest.frontier import Frontier

MARGIN, ONE_SIDED = 0, 1  # These are the columns of an answer.


def tagged(offsets: Floats, rows: Indices | int) -> Floats:
    """(k, d) offsets, with the numbers of their rows."""
    numbered = np.empty((len(offsets), offsets.shape[1] + 1))
    numbered[:, :-1] = offsets
    numbered[:, -1] = rows
    return numbered


def split_by_row(numbered: Floats) -> dict[int, Indices]:
    """For each row that has any, the places of its offsets."""
    rows = numbered[:, -1].astype(np.intp)
    order = np.argsort(rows, kind="stable")
    present, starts = np.unique(rows[order], return_index=True)
    return dict(zip(present.tolist(), np.split(order, starts)[1:], strict=True))


def offer(frontiers: Sequence[Frontier], numbered: Floats) -> None:
    """Each of these flips to the frontier that has its number."""
    for row, places in split_by_row(numbered).items():
        frontiers[row].offer(numbered[places, :-1])


def in_step(*searches: Asking[Any]) -> Asking[list[Any]]:
    """As `together`, but never in several batches, or a row's turns would depend on its team."""
    return together(*searches, most_cells=np.inf)


def for_row(steps: Asking[Result], row: int) -> Asking[Result]:
    """Lets a search of one row, which is sent margins alone, run among those of other rows."""

    def ask(offsets: Floats) -> Asking[Floats]:
        answers: Floats = yield tagged(offsets, row)
        return answers[:, MARGIN]

    return relay(steps, ask)


def alone(steps: Asking[Result]) -> Asking[Result]:
    """The reverse of `for_row`, for a team of one row."""

    def ask(numbered: Floats) -> Asking[Floats]:
        margins: Floats = yield numbered[:, :-1]
        return np.column_stack([margins, margins])

    return relay(steps, ask)


class Ledger:
    """It stands between the searches and the model, so that no row pays twice or too much.

    Attributes:
        left, calls: (n,), the queries that each row has left, and the calls that it was in.
        overshoots: by row, the last offset that passed right through a target range.
    """

    def __init__(self, frontiers: Sequence[Frontier], queries: float, most_calls: float) -> None:
        self.frontiers = frontiers
        self.most_calls = most_calls
        self.left: Floats = np.full(len(frontiers), float(queries))
        self.calls: Indices = np.zeros(len(frontiers), dtype=np.intp)
        self.overshoots: dict[int, Floats] = {}
        self._answers: dict[int, complex] = {}  # A pair of floats takes least room as one number.

    def is_new(self, numbered: Floats) -> Mask:
        """Whether each offset has yet to be asked about, and is the first of its kind here."""
        return self._first_of_new(hashes(numbered))

    def ask(self, numbered: Floats) -> Asking[Floats]:
        """An offset that its row cannot pay for is answered with `UNSEEN`."""
        keys = hashes(numbered)
        new = np.flatnonzero(self._first_of_new(keys))
        paid = new[self._charge(numbered[new, -1].astype(np.intp))]
        if len(paid):
            asked = numbered if len(paid) == len(numbered) else numbered[paid]
            answers: Floats = yield asked
            pairs = np.ascontiguousarray(answers).view(complex)[:, 0].tolist()
            self._answers.update(zip([keys[at] for at in paid.tolist()], pairs, strict=True))
            self._note_flips(asked, answers)
        unseen = complex(UNSEEN, UNSEEN)
        known = np.array([self._answers.get(key, unseen) for key in keys], dtype=complex)
        return known.view(float).reshape(-1, 2)

    def _first_of_new(self, keys: list[int]) -> Mask:
        backward = zip(reversed(keys), range(len(keys) - 1, -1, -1), strict=True)
        firsts = {key: at for key, at in backward if key not in self._answers}
        is_first = np.zeros(len(keys), dtype=bool)
        is_first[list(firsts.values())] = True
        return is_first

    def _charge(self, rows: Indices) -> Mask:
        """For a query of each of these rows in turn, whether it is paid for."""
        order = np.argsort(rows, kind="stable")
        earlier = np.empty(len(rows), dtype=np.intp)
        earlier[order] = np.arange(len(rows)) - rows[order].searchsorted(rows[order])
        is_paid = (earlier + 1 <= self.left[rows]) & (self.calls[rows] < self.most_calls)
        counts = np.bincount(rows[is_paid], minlength=len(self.left))
        self.left -= counts
        self.calls += counts > 0
        return np.asarray(is_paid)

    def _note_flips(self, asked: Floats, answers: Floats) -> None:
        is_flip = answers[:, MARGIN] > 0
        offer(self.frontiers, asked[is_flip])
        for overshoot in asked[~is_flip & (answers[:, ONE_SIDED] > 0)]:
            self.overshoots[int(overshoot[-1])] = overshoot[:-1]
