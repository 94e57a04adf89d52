"""Rows that take the same steps, as arrays.

A row's result must not depend on its team. So the size of each array follows from the layout and
the budget alone, all rows get the same random numbers, and a row with nothing to ask is masked.
"""

from collections.abc import Sequence
from copy import copy
from typing import Any, Self

import numpy as np

from dfest_cli.core.arrays import Floats, Indices, Mask, batches
from dfest_cli.core.budget import Budget
from dfest_cli.core.steps import CALL_CELLS, Asking
from dfest_cli.search.asking import UNSEEN, limited
from dfest_cli.search.nearest.frontier import Frontier
from dfest_cli.search.nearest.ledger import MARGIN, Ledger, in_step, offer, tagged
from dfest_cli.search.nearest.spaces import Spaces

WIDEST_GROUP = 8192  # The rows that share calls have at most so many coordinates in all.
MOST_MEMBERS = 12  # Only so many of a row's simplest flips are worked on.


class Team:
    """Its methods take offsets as (n, points, d), for its n rows.

    Attributes:
        rows: their numbers in the ledger.
        lines: (n, 1), which picks from each row its own (n, points) places.
    """

    def __init__(self, ledger: Ledger, rows: Indices) -> None:
        self.ledger = ledger
        self.rows = rows
        self.lines = np.arange(len(rows))[:, None]
        self.frontiers: list[Frontier] = [ledger.frontiers[row] for row in rows.tolist()]
        self.spaces = Spaces([frontier.space for frontier in self.frontiers])
        self._allowances: list[Floats] = []  # A part of a part draws on both.
        self._is_apart = False

    def allowed(self, queries: Floats | float) -> Self:
        """The same rows, for a part of the work on which each may spend only so many queries."""
        team = copy(self)
        team._allowances = [*self._allowances, np.minimum(self.left, queries)]
        return team

    def apart(self, limits: Floats) -> Self:
        """The same rows, short of (n, axes) limits. They know only the flips that they find."""
        team = copy(self)
        team.spaces = self.spaces.short_of(limits)
        team.frontiers = [frontier.emptied() for frontier in self.frontiers]
        team._is_apart = True
        return team

    def only(self, which: Sequence[bool] | Sequence[int]) -> "Team":
        return Team(self.ledger, self.rows[list(which)])

    # What is known

    @property
    def left(self) -> Floats:
        return np.asarray(np.minimum.reduce([self.ledger.left[self.rows], *self._allowances]))

    @property
    def can_ask(self) -> bool:
        has_calls = self.ledger.calls[self.rows] < self.ledger.most_calls
        return bool((has_calls & (self.left >= 1)).any())

    def best(self, most_changes: Indices | None = None) -> tuple[Floats, Floats]:
        """Each row's nearest flip with at most so many changes, and the distance to beat.

        A row that has none gets itself, and a distance that crosses most of the data.
        """
        spaces = self.spaces
        flips = np.zeros((spaces.n_rows, spaces.n_coordinates))
        radii = np.empty(spaces.n_rows)
        for line, frontier in enumerate(self.frontiers):
            size = None if most_changes is None else int(most_changes[line])
            flip = frontier.best(size)
            if flip is not None:
                flips[line] = flip
            radii[line] = frontier.distance_to_beat(size)
        return flips, radii

    def members(self) -> Floats:
        """Each row's nearest flip, and then its simplest ones. Offsets of 0 fill the list."""
        frontiers, spaces = self.frontiers, self.spaces
        count = 1 + min(frontiers[0].most_listed, spaces.n_features, MOST_MEMBERS)
        members = np.zeros((spaces.n_rows, count, spaces.n_coordinates))
        for own, frontier in zip(members, frontiers, strict=True):
            flips = np.roll(frontier.members(), 1, axis=0)[:count]
            own[: len(flips)] = flips
        return members

    def is_new(self, offsets: Floats) -> Mask:
        n_rows, n_points, d = offsets.shape
        numbered = tagged(offsets.reshape(-1, d), np.repeat(self.rows, n_points))
        return self.ledger.is_new(numbered).reshape(n_rows, n_points)

    # Asking. The margin of a point that is not wanted, or not paid for, is `UNSEEN`.

    def ask(
        self, offsets: Floats, wanted: Mask | bool = True, kind: int = MARGIN
    ) -> Asking[Floats]:
        """The (n, points) margins of allowed offsets, in one call."""
        is_wanted = np.broadcast_to(wanted, offsets.shape[:2])
        margins = np.full(is_wanted.shape, UNSEEN)
        margins[is_wanted] = yield from self._send(offsets[is_wanted], is_wanted.nonzero()[0], kind)
        return margins

    def ask_changed(
        self, bases: Floats, coordinates: Indices, moves: Floats, wanted: Mask, kind: int = MARGIN
    ) -> Asking[Floats]:
        """The margins of (n, b, d) bases, each with one of its (n, b, m) allowed moves in turn.

        There may be a move for every coordinate, so only the points of one call are built at once.
        """
        spaces = self.spaces
        coordinates, moves, wanted = np.broadcast_arrays(coordinates, moves, wanted)
        margins = np.full(wanted.shape, UNSEEN)
        for part in batches(wanted.shape[2], bases.shape[1] * WIDEST_GROUP, 2 * CALL_CELLS):
            lines, base, _ = places = wanted[:, :, part].nonzero()
            changed = coordinates[:, :, part][places]
            offsets = bases[lines, base]
            if spaces.n_axes < spaces.n_coordinates:
                offsets[spaces.feature_of == spaces.feature_of[changed, None]] = 0
            offsets[np.arange(len(lines)), changed] = moves[:, :, part][places]
            for line in spaces.ruled:
                offsets[lines == line] = spaces.each[line].project(offsets[lines == line])
            margins[:, :, part][places] = yield from self._send(offsets, lines, kind)
        return margins

    def pause(self, calls: int) -> Asking[None]:
        for _ in range(calls):
            yield np.empty((0, self.spaces.n_coordinates + 1))

    def in_exactly(self, calls: int, steps: Asking[Any]) -> Asking[None]:
        """A step that ends once the whole team is done would else shift those that follow it."""
        yield from in_step(limited(steps, Budget(), calls), self.pause(calls))

    def _send(self, offsets: Floats, lines: Indices, kind: int) -> Asking[Floats]:
        """The `lines` rise. It always yields once, so that searches side by side stay in step."""
        numbered = tagged(offsets, self.rows[lines])
        is_sent = np.ones(len(lines), dtype=bool)
        if self._allowances:
            is_new = self.ledger.is_new(numbered)
            running: Indices = np.cumsum(is_new)
            is_sent = running - (running - is_new)[lines.searchsorted(lines)] <= self.left[lines]
            for allowance in self._allowances:
                allowance -= np.bincount(lines[is_new & is_sent], minlength=len(self.rows))
        margins = np.full(len(lines), UNSEEN)
        answers: Floats = yield numbered[is_sent]
        margins[is_sent] = answers[:, kind]
        if self._is_apart:
            is_flip = answers[:, MARGIN] > 0
            offer(self.frontiers, tagged(offsets[is_sent][is_flip], lines[is_sent][is_flip]))
        return margins


def lone_team(frontier: Frontier) -> Team:
    """For a search of one row that keeps its own accounts, and runs the team's steps `alone`."""
    return Team(Ledger([frontier], np.inf, np.inf), np.zeros(1, dtype=np.intp))
