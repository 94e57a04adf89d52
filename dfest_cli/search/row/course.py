"""The steps from a first flip to the last polish, which depend on what the scores are good for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple
from zlib import crc32

import numpy as np

from dfest_cli.core.arrays import Floats, Indices, Mask
from dfest_cli.core.budget import Budget
from dfest_cli.core.flips import SIZES_LISTED
from dfest_cli.core.steps import Asking, together
from dfest_cli.search.asking import limited, remembered
from dfest_cli.search.nearest import singles
from dfest_cli.search.nearest.climb import climb
from dfest_cli.search.nearest.guess import guess
from dfest_cli.search.nearest.ledger import for_row
from dfest_cli.search.nearest.process import Process
from dfest_cli.search.nearest.profiles import Guide
from dfest_cli.search.nearest.slopes import CALLS_A_DESCENT, descend, is_smooth
from dfest_cli.search.nearest.team import Team
from dfest_cli.search.nearest.tighten import draw_in, pull_back
from dfest_cli.search.row import pace as paces
from dfest_cli.search.row.interactions import Interactions
from dfest_cli.search.row.pace import Pace

KIND_QUERIES, KIND_CALLS = 6, 3
FIRST_DESCENTS, LAST_DESCENTS = 3, 4
DESCENT_SHARE = 0.7
MOST_STARTS = 6
SINGLES_CALLS = 5
SIZE_ROUNDS = 4


class Kind(Enum):
    LABELS = auto()  # There is no score, or it says no more than the label.
    STEPS = auto()
    SMOOTH = auto()


class Opening(NamedTuple):
    """The (n, points, d) offsets that were asked about first, the row among them, and margins."""

    offsets: Floats
    margins: Floats

    def of(self, which: Sequence[bool] | Sequence[int]) -> "Opening":
        return Opening(self.offsets[list(which)], self.margins[list(which)])

    def and_also(self, offsets: Floats, margins: Floats) -> "Opening":
        return Opening(
            np.concatenate([self.offsets, offsets], axis=1), np.hstack([self.margins, margins])
        )


@dataclass(frozen=True)
class Course:
    """`limit` is each row's whole budget, and `interactions` has a search for each row."""

    seed: int
    limit: float
    has_scores: bool
    interactions: Sequence[Interactions]
    guide_for: Callable[[Team], Guide | None]

    def follow(self, team: Team, opening: Opening, pace: Pace) -> Asking[None]:
        kinds = [Kind.LABELS] * len(team.rows)
        flips = team.best()[0][:, None]
        if self.has_scores:
            # Far past the boundary a score may be saturated, so it is judged near the boundary.
            flips = yield from draw_in(team, flips, rounds=2, probes=2)
            pace = pace.after(KIND_QUERIES, KIND_CALLS)
        opening = opening.and_also(flips, (yield from team.ask(flips)))
        if self.has_scores:
            smooth = yield from is_smooth(team, flips[:, 0], self.rng("smooth"))
            kinds = list(map(_kind_of, smooth, opening.margins))

        steps = []
        for kind, part in team.split(kinds).items():
            own_opening = opening.of([each is kind for each in kinds])
            steps.append(_Steps(self, part, Kind(kind), own_opening, pace).all())
        yield from together(*steps)

    def rng(self, step: str) -> np.random.Generator:
        """Each step has its own, so that none depends on how long the team took over another."""
        return np.random.default_rng([self.seed, crc32(step.encode())])


def _kind_of(is_smooth: bool, margins: Floats) -> Kind:
    if is_smooth:
        return Kind.SMOOTH
    return Kind.STEPS if len(set(margins[np.isfinite(margins)].tolist())) > 2 else Kind.LABELS


@dataclass
class _Steps:
    course: Course
    team: Team
    kind: Kind
    opening: Opening
    pace: Pace
    slopes: Floats | None = field(init=False, default=None)
    swap_gains: Floats | None = field(init=False, default=None)

    def __post_init__(self) -> None:
        self.guide = None if self.kind is Kind.LABELS else self.course.guide_for(self.team)
        self.is_read = self.guide is not None and self.guide.follows_base

    def all(self) -> Asking[None]:
        if self.kind is not Kind.SMOOTH:
            yield from self._rest(is_settled=False)
            return
        is_flat = yield from self._descend_first()
        is_settled = (is_flat & self.team.spaces.is_fine.all(axis=1)).tolist()
        parts = []
        for key, team in self.team.split(is_settled).items():
            which = [each == key for each in is_settled]
            part = _Steps(self.course, team, self.kind, self.opening.of(which), self.pace)
            part.slopes = None if self.slopes is None else self.slopes[which]
            parts.append(part._rest(bool(key)))
        yield from together(*parts)

    def _rest(self, is_settled: bool) -> Asking[None]:
        """`is_settled` says that the nearest flip is known, as that of a plane is at once."""
        if not is_settled and not self.is_read:
            yield from self._guess_first()
        if self.course.limit >= paces.SWAPS_FROM:
            team = self.team.allowed(paces.SWAPS_SHARE * self.team.left)
            self.swap_gains = yield from singles.swaps_with_numbers(team)
            self.pace = self.pace.after(0, 2)
        yield from self._side_by_side(is_settled)
        yield from self._polish()

    # The first steps

    def _descend_first(self) -> Asking[Mask]:
        team, spaces = self.team, self.team.spaces
        bases = team.best()[0][:, None]
        if spaces.n_numbers < spaces.n_coordinates:
            bases[..., spaces.n_numbers :] = 0
        is_free = np.broadcast_to(
            np.arange(spaces.n_axes) < spaces.n_numbers, (*bases.shape[:2], spaces.n_axes)
        )
        allowed = team.allowed(DESCENT_SHARE * team.left)
        slopes, is_flat = yield from descend(allowed, bases, is_free, FIRST_DESCENTS, self.guide)
        self.slopes = slopes[:, 0]
        flips = team.best()[0][:, None]
        self.opening = self.opening.and_also(flips, (yield from team.ask(flips)))
        spent = min(DESCENT_SHARE * self.pace.queries, 2 * (spaces.n_numbers + 5))
        self.pace = self.pace.after(spent, FIRST_DESCENTS * CALLS_A_DESCENT)
        return np.asarray(is_flat[:, 0])

    def _guess_first(self) -> Asking[None]:
        has_scores = self.kind is not Kind.LABELS
        self.process = Process(self.team.spaces, *self.opening, has_scores)
        pace = self.pace
        if self.kind is Kind.SMOOTH:
            pace = pace.after(paces.SMOOTH_KEPT * (self.team.spaces.n_numbers + 6), 0)
        rounds, count = pace.first_guesses(
            paces.CHARTED_GUESSES if self.guide else paces.FIRST_GUESSES
        )
        is_last = pace.queries - rounds * count < 2 * paces.FEWEST_PROBES
        rng = self.course.rng("guess")
        slopes = yield from guess(self.team, self.process, rounds, count, rng, is_last=is_last)
        if not has_scores:
            self.slopes = slopes
        self.pace = self.pace.after(rounds * count, rounds)

    # Three searches that share their calls

    def _side_by_side(self, is_settled: bool) -> Asking[None]:
        team, spaces = self.team, self.team.spaces
        top_k = self.course.interactions[0].top_k
        shares = self.pace.shares(self.course.limit, spaces.n_numbers, top_k)
        if not spaces.n_numbers:
            shares = shares.for_categories_alone()
        if is_settled:
            shares = shares.without_nearest()
        calls = int(self.pace.calls - paces.POLISH_CALLS)
        # Each row has spent a little more or less than the pace supposes.
        scale = team.left / (self.pace.queries + 1e-9)

        searches = [self._simplest(team.allowed(shares.simplest * scale), shares.simplest, calls)]
        if not is_settled:
            nearest = team.allowed(shares.nearest * scale)
            searches.append(self._nearest(nearest, shares.nearest, calls))
        for line, row in enumerate(team.rows.tolist()):
            slopes = None if self.slopes is None else self.slopes[line]
            search = self.course.interactions[row].search(team.frontiers[line].members(), slopes)
            budget = Budget(shares.clusters * scale[line])
            searches.append(for_row(limited(remembered(search), budget, calls), row))
        yield from limited(together(*searches), Budget(), calls)

    def _nearest(self, team: Team, queries: float, calls: int) -> Asking[None]:
        rng = self.course.rng("nearest")
        if self.kind is Kind.LABELS:
            rounds, count = self.pace.guesses(queries, calls)
            yield from guess(team, self.process, rounds, count, rng, is_last=True)
            return
        probes = self.pace.probes(queries, calls, team.spaces.n_features)
        rounds = self.pace.read_rounds if self.is_read else calls
        yield from climb(team, rounds, probes, self.guide, rng, swap_gains=self.swap_gains)

    def _simplest(self, team: Team, queries: float, calls: int) -> Asking[None]:
        """Single changes, and then each size that is listed, from one below the fewest so far."""
        origin = np.zeros((len(team.rows), team.spaces.n_coordinates))
        swaps = singles.single_swaps(team, origin, team.best(np.ones(len(origin), dtype=int))[1])
        yield from together(singles.single_moves(team), swaps)

        n_sizes = min(SIZES_LISTED, team.spaces.n_features - 1)
        rounds = int(min(SIZE_ROUNDS, queries / SIZES_LISTED / paces.FEWEST_PROBES))
        process = Process(team.spaces, *self.opening, has_scores=False)
        sizes: Indices = np.ones(len(origin), dtype=np.intp)
        for turn in range(n_sizes * (rounds > 0)):
            fewest = np.array([frontier.fewest_changes for frontier in team.frontiers])
            sizes = np.maximum(sizes + 1, fewest - 1)
            largest = np.array([frontier.largest_useful_size for frontier in team.frontiers])
            part = team.allowed(team.left / (n_sizes - turn) * (sizes <= largest))
            count = int(queries / n_sizes / rounds)
            rng = self.course.rng(f"size {turn}")
            if self.kind is Kind.LABELS:
                search = guess(part, process, rounds, min(count, paces.MOST_GUESSES), rng, sizes)
            else:
                search = climb(part, rounds, count, self.guide, rng, sizes)
            yield from team.in_exactly(rounds + 1, search)

    # The last step

    def _polish(self) -> Asking[None]:
        team = self.team
        members = team.members()
        if self.kind is Kind.SMOOTH:
            yield from self._descend_last(members)
            return
        probes = int(np.clip(self.pace.queries / 1000, 1, 3))
        for_the_others = team.allowed(team.left / 2)
        yield from together(
            self._tighten(team, members[:, :1], probes),
            self._tighten(for_the_others, members[:, 1:], 1),
        )

    def _tighten(self, team: Team, flips: Floats, probes: int) -> Asking[None]:
        for _ in range(2):
            flips = yield from pull_back(team, flips, probes)
        yield from draw_in(team, flips, rounds=4, probes=3)

    def _descend_last(self, members: Floats) -> Asking[None]:
        team, spaces = self.team, self.team.spaces
        is_fine = spaces.is_fine[:, None, : spaces.n_axes]
        is_free = is_fine & (members[..., : spaces.n_axes] != 0)
        is_free[:, :1] = is_fine
        yield from together(
            descend(team, members[:, :1], is_free[:, :1], LAST_DESCENTS, self.guide),
            descend(team.allowed(team.left / 2), members[:, 1:], is_free[:, 1:], 2, self.guide),
        )
        yield from draw_in(team, team.members(), rounds=3, probes=7)
