"""Learns from every query: a Gaussian process rates guesses at a nearer flip, and asks the best.

A guess is a known or a planned point with a few random changes, just inside the distance to beat.
"""

import numpy as np

from dfest_cli.core.arrays import Floats, Indices, Mask, lengths
from dfest_cli.core.steps import Asking
from dfest_cli.search.nearest import tuning
from dfest_cli.search.nearest.options import Options
from dfest_cli.search.nearest.plans import Knapsack
from dfest_cli.search.nearest.process import Process
from dfest_cli.search.nearest.profiles import ladders_within, with_base
from dfest_cli.search.nearest.team import Team

PLAN_SHARES = np.array([1, 0.8])  # These are of the distance to beat.
RUNGS = 4
ASIDE_DRAWS = 3  # For each query to the side, the most doubtful of so many points is asked.


def guess(
    team: Team,
    process: Process,
    rounds: int,
    queries: int,
    rng: np.random.Generator,
    most_changes: Indices | None = None,
    is_last: bool = False,
) -> Asking[None]:
    """So many `queries` in each round.

    If no other search follows, `is_last` has its last rounds go for small and likely gains.
    """
    options = Options(team.spaces, RUNGS)
    for turn in range(rounds):
        if not team.can_ask:
            break
        is_late = is_last and turn >= (1 - tuning.LATE_SHARE) * rounds
        n_aside = 0
        if not process.has_scores and not is_late and team.spaces.n_axes:
            n_aside = int(queries * tuning.ASIDE_SHARE + rng.random())
        this_round = _Round(team, process, options, most_changes, rng)
        yield from this_round.ask(queries, n_aside, tuning.LATE_SAVINGS if is_late else 1)


class _Round:
    def __init__(
        self,
        team: Team,
        process: Process,
        options: Options,
        most_changes: Indices | None,
        rng: np.random.Generator,
    ) -> None:
        self._team = team
        self._process = process
        self._options = options
        self._most_changes = most_changes
        self._rng = rng
        self._spaces = spaces = team.spaces
        self._axes = slice(spaces.n_axes)
        self._base, self._radii = team.best(most_changes)
        process.fit(self._base, self._radii, rng)

        ladders = ladders_within(options, tuning.JUST_INSIDE * self._radii, rng)
        self._moves = options.moves(with_base(ladders, self._base))
        self._costs = options.costs(self._moves)
        self._most_cost = spaces.cost.terms(self._radii)
        self._fits = self._costs < self._most_cost[:, None]
        self._gains = np.where(self._fits, process.gains(options, self._moves), 0)
        process.weigh_features(options.highest(np.abs(self._gains)))
        self._slopes = self._secants()
        self._aim = spaces.uphill(self._slopes[:, None], self._most_cost[:, None])

    def ask(self, queries: int, n_aside: int, boldness: float) -> Asking[None]:
        team = self._team
        offsets = self._guesses(tuning.CANDIDATES + 2 * queries, boldness)
        means, deviations = self._process.predict(offsets)
        hopes = self._hopes(offsets, means / deviations)
        rated = [offsets, means, deviations, hopes]
        if n_aside:
            aside = self._aside(n_aside)
            rated = [np.concatenate(pair, axis=1) for pair in zip(rated, aside, strict=True)]
        best = np.argsort(-rated[-1], axis=1, kind="stable")[:, :queries]
        offsets, means, deviations, hopes = (each[team.lines, best] for each in rated)
        margins = yield from team.ask(offsets, hopes > -np.inf)
        self._process.learn(offsets, margins, means, deviations)

    def _secants(self) -> Floats:
        """The slope of each axis toward the end of its ladder that gains more, if either does."""
        ends = [0, -1]
        gains = self._options.ladders(self._gains)[..., ends]
        moves = self._options.ladders(self._moves)[..., ends]
        slopes = np.maximum(gains, 0) / np.where(moves != 0, moves, np.inf)
        return np.asarray(np.where(gains[..., 1] > gains[..., 0], slopes[..., 1], slopes[..., 0]))

    def _hopes(self, offsets: Floats, leads: Floats) -> Floats:
        """About the log of the share that each is expected to save. `leads` are in deviations."""
        savings = 1 - self._spaces.cost.distance(offsets) / self._radii[:, None]
        log_chances = -np.logaddexp(0, -1.6 * np.maximum(leads, -2)) - np.minimum(leads, 0) ** 2 / 2
        hopes = log_chances + np.log(np.maximum(savings, 1e-9))
        hopes += tuning.CHANCE * self._rng.gumbel(size=offsets.shape[1])
        return np.where((savings > 0) & self._team.is_new(offsets), hopes, -np.inf)

    # Guesses at a nearer flip

    def _parents(self) -> Floats:
        """The best flip, the plane's best points, the highest points inside, and plans."""
        spaces, rng, evidence = self._spaces, self._rng, self._process.evidence
        parents = np.repeat(self._base[:, None], 5, axis=1)
        spent = spaces.cost.terms(self._base[:, None, self._axes]).sum(axis=2)
        parents[:, 3:4, self._axes] = spaces.uphill(self._slopes[:, None], spent)
        parents[:, 4:] = 0
        parents[:, 4:, self._axes] = self._aim

        is_inside = spaces.cost.distance(evidence.offsets) < self._radii[:, None]
        heights = np.where(is_inside & np.isfinite(evidence.margins), evidence.targets, -np.inf)
        highest = np.argsort(-heights, axis=1, kind="stable")[:, :2]

        options = self._options
        blurred = self._gains * np.exp(rng.standard_normal(spaces.n_features) / 2)[options.feature]
        knapsack = Knapsack(options, blurred, self._costs, self._most_cost, self._most_changes)
        plans = knapsack.plans(spaces.cost.terms(PLAN_SHARES), np.full(spaces.n_rows, np.inf))
        planned = options.offsets(self._moves, plans.chosen[:, : len(PLAN_SHARES)])
        return np.concatenate([parents, evidence.offsets[self._team.lines, highest], planned], 1)

    def _guesses(self, count: int, boldness: float) -> Floats:
        rng = self._rng
        parents = self._parents()
        guesses = parents[:, rng.integers(parents.shape[1], size=count)]
        self._shorten_one_move(guesses, rng.random(count) < tuning.SHORTENED)
        # A row of the data differs in every feature, and needs only some of those changes.
        dropped = rng.random((count, 1)) * (rng.random((count, 1)) < tuning.THINNED)
        guesses *= rng.random(guesses.shape[1:]) >= dropped
        self._add_one_move(guesses)
        donors = parents[:, rng.integers(parents.shape[1], size=count)]
        is_taken = rng.random((count, self._spaces.n_features)) < 0.4
        is_taken &= rng.random((count, 1)) < tuning.CROSSED
        guesses = np.where(is_taken[:, self._spaces.feature_of], donors, guesses)
        guesses[:, : parents.shape[1]] = parents
        if self._most_changes is not None:
            self._keep_largest_moves(guesses, self._most_changes)
        return self._spaces.project(self._brought_inside(guesses, boldness))

    def _shorten_one_move(self, guesses: Floats, which: Mask) -> None:
        count, d = guesses.shape[1:]
        coordinates = ((guesses != 0) * self._rng.random((count, d))).argmax(axis=2)
        kept = np.sqrt(np.maximum(self._rng.uniform(-0.4, 1, count), 0))
        factors = np.where(which, kept * (coordinates < self._spaces.n_axes), 1)
        guesses[self._team.lines, np.arange(count), coordinates] *= factors

    def _add_one_move(self, guesses: Floats) -> None:
        """It replaces what its feature had. Features that count and gains make a move likelier."""
        options, rng, lines = self._options, self._rng, self._team.lines
        n_options = np.diff(options.starts, append=len(options.numbers))
        odds = (self._process.relevance / n_options)[:, options.feature]
        odds *= np.exp(self._gains / (np.abs(self._gains).max(axis=1, keepdims=True) + 1e-300))
        running = np.cumsum(odds * (self._fits & ~options.is_stay), axis=1)

        changed = np.flatnonzero(rng.random(guesses.shape[1]) < tuning.WITH_NEW_MOVE)
        draws = rng.random(len(changed)) * running[:, -1:]
        drawn = (running[:, None] < draws[..., None]).sum(axis=2)
        coordinates = options.coordinate[drawn]
        is_axis = coordinates < self._spaces.n_axes
        moves = self._moves[lines, drawn] * np.where(
            is_axis, rng.uniform(0.6, 1.2, len(changed)), 1
        )
        guesses[:, changed] *= self._spaces.feature_of != options.feature[drawn][..., None]
        guesses[lines, changed, coordinates] = moves

    def _keep_largest_moves(self, guesses: Floats, most_changes: Indices) -> None:
        sizes = np.abs(guesses) * self._rng.uniform(0.5, 1, guesses.shape[1:])
        places = np.argsort(np.argsort(-sizes, axis=2, kind="stable"), axis=2)
        guesses *= places < most_changes[:, None, None]

    def _brought_inside(self, guesses: Floats, boldness: float) -> Floats:
        """The axes shrink to fit what the categories leave, and some are stretched to fill it."""
        cost, rng, count = self._spaces.cost, self._rng, guesses.shape[1]
        least, most = tuning.SAVINGS
        savings = boldness * least * (most / least) ** rng.random(count)
        # Shrinking all moves at once loses every threshold that they have just passed.
        savings[rng.random(count) < tuning.LEFT_AS_IT_IS] = boldness * least / 2
        on_axes, swaps = guesses[..., self._axes], guesses[..., self._spaces.n_axes :]
        room = cost.left_of(self._radii[:, None] * (1 - savings), cost.distance(swaps))
        most_growth = np.where(rng.random(count) < tuning.STRETCHED, 50, 1)
        on_axes *= np.minimum(room / (cost.distance(on_axes) + 1e-300), most_growth)[..., None]
        return guesses

    # Queries that only teach

    def _aside(self, count: int) -> list[Floats]:
        """Points on the fitted boundary beside the best flip, where a label tells the most."""
        spaces, rng, axes = self._spaces, self._rng, self._axes
        n_draws = ASIDE_DRAWS * count
        weights = np.sqrt(self._process.relevance[:, axes])
        weights *= spaces.least_moves[:, axes] < self._radii[:, None]
        steps = rng.standard_normal((n_draws, spaces.n_axes)) * weights[:, None]
        size = tuning.ASIDE_STEP * np.maximum(lengths(self._base), lengths(self._aim[:, 0]) / 2)
        points = np.repeat(self._base[:, None], n_draws, axis=1)
        points[..., axes] += steps * (size[:, None] / (lengths(steps) + 1e-300))[..., None]
        points = spaces.project(points)

        # From the row to the boundary the fit rises by 1, so the aim is a lever of about that size.
        means, deviations = self._process.predict(points)
        for _ in range(2):
            points[..., axes] -= np.clip(means, -1, 1)[..., None] * self._aim
            points = spaces.project(points)
            means, deviations = self._process.predict(points)
        doubts = np.log(deviations) - (means / deviations) ** 2
        best = self._team.lines, np.argsort(-doubts, axis=1, kind="stable")[:, :count]
        first = np.where(self._team.is_new(points[best]), np.inf, -np.inf)
        return [points[best], means[best], deviations[best], first]
