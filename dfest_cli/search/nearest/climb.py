"""With scores: climb the margin just inside the distance to beat, and restart where that stalls.

Each round asks about a few plans, and about single moves from the base point, in one call.
"""

import numpy as np

from dfest_cli.core.arrays import Floats, Indices, Mask
from dfest_cli.core.steps import Asking
from dfest_cli.search.nearest import tuning
from dfest_cli.search.nearest.options import Options
from dfest_cli.search.nearest.plans import Knapsack, Plans
from dfest_cli.search.nearest.profiles import (
    Belief,
    Guide,
    Outlook,
    Profiles,
    ladders_within,
    with_base,
)
from dfest_cli.search.nearest.team import Team


def climb(
    team: Team,
    rounds: int,
    probes: int,
    guide: Guide | None,
    rng: np.random.Generator,
    most_changes: Indices | None = None,
    swap_gains: Floats | None = None,
) -> Asking[None]:
    """It starts from each row's best flip with at most so many changes, or else from the row.

    `swap_gains` has what is known of each other value of a category, and NaN for the rest.
    """
    if not team.can_ask:
        return
    climber = _Climber(team, guide, most_changes, swap_gains, rng)
    yield from climber.start()
    for turn in range(1, rounds + 1):
        if not team.can_ask:
            return
        if turn > 1:
            climber.renew_profiles(is_stale=turn % tuning.LADDER_ROUNDS == 0)
        yield from climber.step(probes)


class _Climber:
    def __init__(
        self,
        team: Team,
        guide: Guide | None,
        most_changes: Indices | None,
        swap_gains: Floats | None,
        rng: np.random.Generator,
    ) -> None:
        self._team = team
        self._guide = guide
        self._most_changes = most_changes
        self._swap_gains = swap_gains
        self._rng = rng
        self._options = Options(team.spaces, tuning.RUNGS)
        self._is_read = guide is not None and guide.follows_base
        self._base, self._radii = team.best(most_changes)
        self._profiles = self._fresh_profiles(rng)
        self._highest = np.full(len(team.rows), -np.inf)
        self._idle = np.zeros(len(team.rows), dtype=np.intp)

    def start(self) -> Asking[None]:
        margins = yield from self._team.ask(np.stack([np.zeros_like(self._base), self._base], 1))
        own, self._margin = np.where(np.isfinite(margins), margins, -1).T
        self._deficit = np.abs(own[:, None]) + 1e-9
        self._price = self._deficit / self._most_cost[:, None]

    def step(self, n_probes: int) -> Asking[None]:
        team, options = self._team, self._options
        profiles = self._profiles
        base = options.nearest_to(self._base, profiles.moves)
        belief = profiles.belief(self._price * self._most_cost[:, None])
        profiles.settle(base, belief)
        belief.deviations[team.lines, base] = 0

        restarts = self._idle >= (1 if self._is_read else tuning.PATIENCE)
        plans = self._plans(belief, base, restarts)
        probes, is_real = profiles.worth_asking(
            belief, self._price, self._radii, n_probes, self._rng
        )
        probed = np.repeat(base[:, None], probes.shape[1], axis=1)
        probed[team.lines, np.arange(probes.shape[1]), options.feature[probes]] = probes
        chosen = np.concatenate([plans, probed], axis=1)
        wanted = np.hstack([np.ones(plans.shape[:2], dtype=bool), is_real])
        wanted[restarts, 1:] = False

        offsets = options.offsets(profiles.moves, chosen)
        if self._is_read:
            self._scatter(offsets, wanted, restarts)
        if self._is_read or team.spaces.ruled:
            offsets = team.spaces.project(offsets)
        margins = yield from team.ask(offsets, wanted)
        profiles.learn(base, probes, margins[:, plans.shape[1] :] - self._margin[:, None])
        self._move_on(offsets, margins, restarts)

    @property
    def _most_cost(self) -> Floats:
        return self._team.spaces.cost.terms(self._radii)

    def _fresh_profiles(self, rng: np.random.Generator) -> Profiles:
        options = self._options
        ladders = with_base(ladders_within(options, self._radii, rng), self._base)
        if self._guide:
            outlook = self._guide.outlook(options, ladders, self._base, self._radii)
        else:
            moves = options.moves(ladders)
            outlook = Outlook(moves, np.zeros(moves.shape), None, np.zeros(moves.shape, dtype=bool))
        if self._swap_gains is not None:
            outlook = outlook.expecting(options, self._swap_gains)
        return Profiles(options, outlook, self._base, self._radii)

    def renew_profiles(self, is_stale: bool) -> None:
        """Ladders are laid anew now and then, and once they reach far past the distance to beat."""
        rows = is_stale | (self._radii < tuning.LADDER_USED * self._profiles.radii)
        # The random numbers must not depend on which rows of the team need them.
        (rng,) = self._rng.spawn(1)
        if rows.any() or self._is_read:
            self._profiles.renew(self._fresh_profiles(rng), rows)

    def _plans(self, belief: Belief, base: Indices, restarts: Mask) -> Indices:
        """A row that restarts plans with gains that are blurred at random."""
        options, profiles, rng = self._options, self._profiles, self._rng
        cost = options.spaces.cost
        gains = belief.means - belief.means[:, options.stay[options.feature]]
        need = gains[self._team.lines, base].sum(axis=1) - self._margin

        factors = np.exp(rng.standard_normal(len(options.starts)))[options.feature]
        blurred = np.where(restarts[:, None], gains * factors, gains)
        knapsack = Knapsack(options, blurred, profiles.costs, self._most_cost, self._most_changes)
        plans = knapsack.plans(cost.terms(tuning.PLAN_SHARES), np.where(restarts, np.inf, need))
        self._follow_price(plans, restarts)
        return plans.chosen

    def _follow_price(self, plans: Plans, restarts: Mask) -> None:
        usual = self._deficit / self._most_cost[:, None]
        price = np.clip(plans.price, *(share * usual for share in tuning.PRICE_RANGE))
        self._price = np.where(restarts[:, None], self._price, np.sqrt(self._price * price))

    def _scatter(self, offsets: Floats, wanted: Mask, restarts: Mask) -> None:
        """A reading has only moves that gain alone. A random point shows those that need others.

        It takes the place of the plans of each row that restarts.
        """
        spaces, count = self._team.spaces, tuning.SCATTERED
        ways = np.zeros((count, spaces.n_coordinates))
        ways[:, : spaces.n_numbers] = self._rng.standard_normal((count, spaces.n_numbers))
        reach = tuning.SCATTER_REACH * self._radii[restarts, None, None]
        offsets[restarts, :count] = reach * ways / (spaces.cost.distance(ways)[:, None] + 1e-300)
        wanted[restarts, :count] = True

    def _move_on(self, offsets: Floats, margins: Floats, restarts: Mask) -> None:
        """To a nearer flip, or else to the highest point inside the distance to beat."""
        team, cost = self._team, self._team.spaces.cost
        _, radii = team.best(self._most_changes)
        distances = cost.distance(offsets)
        is_allowed = np.isfinite(margins)
        if self._most_changes is not None:
            is_allowed &= np.count_nonzero(offsets, axis=2) <= self._most_changes[:, None]
        is_inside = is_allowed & (distances < tuning.JUST_INSIDE * radii[:, None])
        heights = margins - tuning.THRIFT * self._price * cost.terms(distances)
        heights = np.where(is_inside, heights, -np.inf)
        flips = np.where(is_allowed & (margins > 0), distances, np.inf)

        is_nearer = flips.min(axis=1) < self._radii
        is_higher = heights.max(axis=1) > self._highest + 1e-9
        has_restarted = restarts & np.isfinite(margins).any(axis=1)
        top = np.where(restarts, margins.argmax(axis=1), heights.argmax(axis=1))
        top = np.where(is_nearer, flips.argmin(axis=1), top)
        moves_on = is_nearer | has_restarted | is_higher

        place = team.lines[:, 0], top
        self._base = np.where(moves_on[:, None], offsets[place], self._base)
        self._margin = np.where(moves_on, margins[place], self._margin)
        self._highest = np.where(is_higher, heights.max(axis=1), self._highest)
        self._highest[is_nearer | has_restarted] = -np.inf
        self._idle = np.where(moves_on, 0, self._idle + 1)
        self._radii = radii
