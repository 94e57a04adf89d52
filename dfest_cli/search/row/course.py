"""The steps from a first flip to the last polish, which depend on what the scores are good for."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self
from zlib import crc32

import numpy as np

from dfest_cli.core.arrays import Floats
from dfest_cli.core.budget import Budget
from dfest_cli.core.steps import Asking
from dfest_cli.search.asking import limited
from dfest_cli.search.interactions.search import Interactions
from dfest_cli.search.nearest import singles
from dfest_cli.search.nearest.climb import climb
from dfest_cli.search.nearest.detour import detour
from dfest_cli.search.nearest.flatness import FEW_FEATURES, follow_plane
from dfest_cli.search.nearest.guess import guess
from dfest_cli.search.nearest.ledger import in_step
from dfest_cli.search.nearest.process import Process
from dfest_cli.search.nearest.profiles import Guide
from dfest_cli.search.nearest.slopes import CALLS_A_DESCENT, are_parallel, descend
from dfest_cli.search.nearest.team import Team
from dfest_cli.search.row import kinds
from dfest_cli.search.row import pace as paces
from dfest_cli.search.row.kinds import Kind, Opening
from dfest_cli.search.row.pace import Pace
from dfest_cli.search.row.polish import polish
from dfest_cli.search.row.simplest import simplest


@dataclass
class Course:
    """A team whose rows each have a flip, and all that its steps hand on to the next.

    Attributes:
        slopes: (n, axes), toward a flip, where those have been measured or fitted.
        is_settled: whether the nearest flip is known already, as that behind a plane is.
    """

    team: Team
    opening: Opening
    pace: Pace
    seed: int
    interactions: Interactions
    guide_for: Callable[[Team], Guide | None]
    kind: Kind
    guide: Guide | None = None
    slopes: Floats | None = None
    is_settled: bool = False

    def follow(self) -> Asking[None]:
        """Its `kind` need only say whether there are scores."""
        if self.kind.has_scores:
            self.guide = self.guide_for(self.team)
        found = yield from self._kinds()
        self.opening = yield from self.opening.with_best_flips(self.team)
        yield from in_step(
            *(replace(part, kind=kind)._start() for kind, part in self._split(found))
        )

    def _kinds(self) -> Asking[list[Kind]]:
        team = self.team
        if self.guide and self._is_read:
            return [Kind.SMOOTH if self.guide.is_smooth else Kind.STEPS] * len(team.rows)
        found = [self.kind] * len(team.rows)
        if self.kind.has_scores:
            found = yield from kinds.kinds_of_scores(team, self.opening, self._rng("smooth"))
            self.pace = self.pace.after(kinds.SMOOTHNESS_QUERIES, kinds.SMOOTHNESS_CALLS)
        if not self._is_worth_testing_for_a_plane:
            return found
        wanted = np.array([kind is not Kind.SMOOTH for kind in found])
        flat = yield from kinds.meets_a_plane(team, wanted, self._rng("flat"))
        return [Kind.FLAT if is_flat else kind for is_flat, kind in zip(flat, found, strict=True)]

    @property
    def _is_read(self) -> bool:
        return self.guide is not None and self.guide.follows_base

    @property
    def _fits_planes(self) -> bool:
        return self.pace.fits_planes(self.team.spaces.n_numbers)

    @property
    def _is_worth_testing_for_a_plane(self) -> bool:
        has_many = self.team.spaces.n_numbers >= FEW_FEATURES
        could_matter = self._fits_planes or (has_many and self.kind.has_scores)
        return could_matter and self.pace.limit >= paces.FLATNESS_FROM

    def _rng(self, step: str) -> np.random.Generator:
        """Each step has its own, so that none depends on how long the team took over another."""
        return np.random.default_rng([self.seed, crc32(step.encode())])

    def _split(self, keys: Sequence[Hashable]) -> Iterator[tuple[Any, Self]]:
        """A course for the rows with each of the keys."""
        if len(set(keys)) == 1:
            yield keys[0], self
            return
        for key in dict.fromkeys(keys):
            which = [each == key for each in keys]
            team = self.team.only(which)
            guide = self.guide and self.guide_for(team)
            slopes = None if self.slopes is None else self.slopes[which]
            opening = self.opening.of(which)
            yield key, replace(self, team=team, opening=opening, guide=guide, slopes=slopes)

    # The first steps

    def _start(self) -> Asking[None]:
        if self.kind is Kind.SMOOTH:
            parts = self._split((yield from self._descend()))
            yield from in_step(*(replace(part, is_settled=key)._go_on() for key, part in parts))
            return
        if not self._is_read and self._is_worth_testing_for_a_plane:
            self.pace = self.pace.after(kinds.FLATNESS_QUERIES, kinds.FLATNESS_CALLS)
        if self.kind is Kind.FLAT and self._fits_planes:
            queries, calls = self.pace.for_a_plane(self.team.spaces.n_axes)
            self.slopes = yield from follow_plane(self.team, queries, calls, self._rng("plane"))
            self.opening = yield from self.opening.with_best_flips(self.team)
            self.pace = self.pace.after(queries, calls + 4)
        yield from self._go_on()

    def _descend(self) -> Asking[list[bool]]:
        """By the numbers alone, from several flips. Returns the rows that this settles."""
        team, spaces = self.team, self.team.spaces
        count = self.pace.starts(spaces.n_numbers)
        distances = spaces.cost.distance(self.opening.offsets)
        order = np.argsort(np.where(self.opening.margins > 0, distances, np.inf), kind="stable")
        # The second is the row itself, which need not look toward the same part of the boundary.
        places = np.insert(order, 1, 0, axis=1)[:, :count]
        bases = self.opening.offsets[team.lines, places]
        bases[..., spaces.n_numbers :] = 0
        is_free = np.arange(spaces.n_axes) < np.full((*places.shape, 1), spaces.n_numbers)

        allowed = team.allowed(paces.DESCENT_SHARE * team.left)
        slopes, is_flat = yield from descend(allowed, bases, is_free, paces.DESCENTS, self.guide)
        self.slopes = slopes[:, 0]
        self.opening = yield from self.opening.with_best_flips(team)
        queries = self.pace.for_descents(spaces.n_numbers) * count
        self.pace = self.pace.after(queries, paces.DESCENTS * CALLS_A_DESCENT + 2)
        is_one_plane = is_flat.all(axis=1) & are_parallel(slopes, slopes[:, :1]).all(axis=1)
        return [bool(each) for each in np.asarray(is_one_plane & spaces.is_fine.all(axis=1))]

    def _go_on(self) -> Asking[None]:
        team = self.team
        process = Process(team.spaces, *self.opening, self.kind.has_scores)
        if not self.is_settled and not (self.guide and self.guide.sees_every_way):
            yield from self._guess(process)
        if not self.is_settled and self._is_read:
            # The other two searches start from the flips so far, which had better be near.
            rng = self._rng("read")
            yield from climb(team, paces.FIRST_READ_ROUNDS, paces.FEWEST_PROBES, self.guide, rng)
            self.pace = self.pace.after(paces.FEWEST_PROBES, paces.FIRST_READ_ROUNDS)
        swap_gains = None
        if self.pace.limit >= paces.SWAPS_FROM and team.spaces.n_axes < team.spaces.n_coordinates:
            allowed = team.allowed(paces.SWAPS_SHARE * team.left)
            swap_gains = yield from singles.swaps_with_numbers(allowed)
            self.pace = self.pace.after(0, 2)
        yield from self._side_by_side(process, swap_gains)
        yield from polish(team, self.kind is Kind.SMOOTH, self.pace.polishing_probes, self.guide)

    def _guess(self, process: Process) -> Asking[None]:
        pace = self.pace
        if self.kind is Kind.SMOOTH:
            pace = pace.after(pace.for_descents(self.team.spaces.n_numbers) / 2, 0)
        rounds, count = pace.first_guesses(is_guided=self.guide is not None and not self._is_read)
        is_last = pace.after(rounds * count, 0).is_nearly_spent
        yield from guess(self.team, process, rounds, count, self._rng("guess"), is_last=is_last)
        self.pace = self.pace.after(rounds * count, rounds)

    # Three searches that share their calls

    def _side_by_side(self, process: Process, swap_gains: Floats | None) -> Asking[None]:
        team, pace = self.team, self.pace
        shares = pace.shares(team.spaces.n_numbers, self.interactions.top_k)
        if not team.spaces.n_numbers:
            shares = shares.for_categories_alone()
        if self.is_settled:
            shares = shares.without_nearest()
        calls = pace.calls_before_polishing
        # Each row has spent a little more or less than the pace supposes.
        scale = team.left / (pace.queries + 1e-9)

        for_simplest = team.allowed(shares.simplest * scale)
        labelled = None if self.kind.has_scores else process.copy()
        searches: list[Asking[Any]] = [
            simplest(for_simplest, shares.simplest, calls, labelled, self.guide, self._rng)
        ]
        if not self.is_settled:
            for_nearest = team.allowed(shares.nearest * scale)
            searches.append(self._nearest(for_nearest, shares.nearest, process, swap_gains))
        for_clusters = team.allowed(shares.clusters * scale)
        rng = self._rng("clusters")
        searches.append(self.interactions.search(for_clusters, calls, self.slopes, rng))
        yield from limited(in_step(*searches), Budget(), calls)

    def _nearest(
        self, team: Team, queries: float, process: Process, swap_gains: Floats | None
    ) -> Asking[Any]:
        rng, pace, n_features = self._rng("nearest"), self.pace, team.spaces.n_features
        calls = pace.calls_before_polishing
        if not self.kind.has_scores:
            rounds, count = paces.guesses(queries, calls, n_features)
            guessing = guess(team, process, rounds, count, rng, is_last=True)
            return in_step(guessing, self._detour(team, queries - rounds * count, rounds))
        is_whole = self.guide is not None and self.guide.sees_every_way
        # A reading that may miss a class has had its turn in the first steps.
        guide = None if self._is_read and not is_whole else self.guide
        rounds = pace.read_rounds if is_whole else calls
        probes = paces.probes(queries, calls, n_features)
        return climb(team, rounds, probes, guide, rng, swap_gains=swap_gains)

    def _detour(self, team: Team, queries: float, calls: int) -> Asking[None]:
        """With the queries that the guesses have no calls for. A plane has no second basin."""
        if queries < paces.DETOUR_FROM or self.kind is Kind.FLAT:
            return
        yield from team.pause(paces.CALLS_BEFORE_DETOUR)
        rounds, count = paces.detour(queries, calls, team.spaces.n_features)
        starts = self.opening.offsets
        yield from detour(team.allowed(queries), starts, rounds, count, self._rng("detour"))
