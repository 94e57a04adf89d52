"""Rounds flips to values that people can read, and asks the model about exactly those."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dfest_cli.core.arrays import Floats, Mask, lengths
from dfest_cli.core.labels import Labels
from dfest_cli.search.frontier import changes
from dfest_cli.search.steps import Asking, Budget
from dfest_cli.tabular.row_space import RowSpace

# How far rounding may move a flip, as a share of its distance: first coarsely, and if the flip
# is then lost, more finely. Interactions lie close together, so theirs is finer throughout.
ROUNDING = (3e-3, 1e-5)
FINE = 1e-3  # of the above


def confirm(
    space: RowSpace,
    offsets: Floats,
    *,
    minimal: Mask,
    fine: Mask,
    flips: Callable[[Labels], Mask],
    budget: Budget,
) -> Asking[dict[int, tuple[Floats, Any]]]:
    """By position, the values and label of each flip that holds when asked twice.

    A `minimal` flip must also be lost when any one of its changes is undone. If it is not, that
    simpler flip takes its place.
    """
    sizes = lengths(offsets) / np.sqrt(changes(offsets)) * np.where(fine, FINE, 1)
    versions = [
        *(space.rounded(offsets, sizes * share) for share in ROUNDING),
        space.values(offsets),
    ]
    waiting = {at: [version[at] for version in versions] for at in range(len(offsets))}
    confirmed: dict[int, tuple[Floats, Any]] = {}
    while True:
        asked = {}
        for at, (values, *_) in waiting.items():
            questions = _questions(values, space.origin, minimal[at])
            if len(questions) <= budget.left:
                budget.left -= len(questions)
                asked[at] = questions
        if not asked:
            return dict(sorted(confirmed.items()))
        answers = yield np.concatenate(list(asked.values()))
        following = {}
        for at, questions in asked.items():
            labels, answers = np.split(answers, [len(questions)])
            flipped = flips(labels) & (questions != space.origin).any(axis=1)
            if flipped[2:].any():
                following[at] = [questions[2 + flipped[2:].argmax()]]
            elif flipped[:2].all():
                confirmed[at] = questions[0], labels[0]
            elif finer := waiting[at][1:]:
                following[at] = finer
        waiting = following


def _questions(values: Floats, origin: Floats, minimal: bool) -> Floats:
    """The point twice and, if it is to be minimal, once with each change undone."""
    moved = np.flatnonzero((values != origin) & minimal)
    questions = np.tile(values, (2 + len(moved), 1))
    questions[2 + np.arange(len(moved)), moved] = origin[moved]
    return questions
