"""Finds out what a model's scores are good for around each row."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from dfest_cli.core.arrays import Floats, Mask
from dfest_cli.core.steps import Asking
from dfest_cli.search.nearest.flatness import FEW_FEATURES, ON_BOUNDARY, is_flat
from dfest_cli.search.nearest.slopes import is_smooth
from dfest_cli.search.nearest.team import Team
from dfest_cli.search.nearest.tighten import draw_in

SMOOTHNESS_QUERIES, SMOOTHNESS_CALLS = 6, 3
FLATNESS_PROBES = 7
FLATNESS_ROUNDS = int(np.ceil(-np.log(ON_BOUNDARY) / np.log(FLATNESS_PROBES + 1)))
FLATNESS_QUERIES, FLATNESS_CALLS = 55, FLATNESS_ROUNDS + 2


class Kind(Enum):
    SMOOTH = auto()
    STEPS = auto()
    LABELS = auto()  # There is no score, or it says no more than the label does.
    FLAT = auto()  # As `LABELS`, at a plane. There labels say more than a rounded score does.

    @property
    def has_scores(self) -> bool:
        return self in (Kind.SMOOTH, Kind.STEPS)


class Opening(NamedTuple):
    """The (n, points, d) offsets that were asked about first, the row before all, and margins."""

    offsets: Floats
    margins: Floats

    def of(self, which: Sequence[bool] | Sequence[int]) -> "Opening":
        return Opening(self.offsets[list(which)], self.margins[list(which)])

    def with_best_flips(self, team: Team) -> Asking["Opening"]:
        flips = team.best()[0][:, None]
        margins = yield from team.ask(flips)
        return Opening(np.hstack([self.offsets, flips]), np.hstack([self.margins, margins]))


def kinds_of_scores(team: Team, opening: Opening, rng: np.random.Generator) -> Asking[list[Kind]]:
    """Far past the boundary a score may be saturated, so it is judged near the boundary."""
    flips = yield from draw_in(team, team.best()[0][:, None], rounds=2, probes=2)
    margins = np.hstack([opening.margins, (yield from team.ask(flips))])
    smooth = yield from is_smooth(team, flips[:, 0], rng)
    kinds = []
    for has_slopes, own in zip(smooth, margins, strict=True):
        if has_slopes:
            kinds.append(Kind.SMOOTH)
        else:
            n_values = len(set(own[np.isfinite(own)].tolist()))
            kinds.append(Kind.STEPS if n_values > 2 else Kind.LABELS)
    return kinds


def meets_a_plane(team: Team, wanted: Mask, rng: np.random.Generator) -> Asking[Mask]:
    """Whether the best flip of each wanted row lies behind a flat boundary."""
    wanted = wanted & (team.spaces.is_fine.sum(axis=1) >= FEW_FEATURES)
    tested = team.allowed(np.where(wanted, np.inf, 0))
    flips = yield from draw_in(tested, team.best()[0][:, None], FLATNESS_ROUNDS, FLATNESS_PROBES)
    return np.asarray(wanted & (yield from is_flat(tested, flips[:, 0], rng)))
