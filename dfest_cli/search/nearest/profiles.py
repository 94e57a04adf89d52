"""What each move of each feature is believed to gain, and which moves are worth a query."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from dfest_cli.core.arrays import Floats, Indices, Mask
from dfest_cli.search.nearest import tuning
from dfest_cli.search.nearest.options import Options


class Outlook(NamedTuple):
    """What is known of a model around n rows before they ask anything.

    Attributes:
        moves: (n, options), the moves that are worth telling apart.
        gains: what each is expected to add to the margin.
        clock: on a ladder it rises from rung to rung by the variance of the step between them.
            For a category's value it is the variance of its gain. None where that is not known.
        is_exact: (n, options), the gains that need no query.
    """

    moves: Floats
    gains: Floats
    clock: Floats | None
    is_exact: Mask

    def expecting(self, options: Options, swap_gains: Floats) -> "Outlook":
        """With the (n, swaps) gains that were measured from another base. NaN is unknown."""
        gains = options.joined(np.full(options.ladders(self.moves).shape, np.nan), swap_gains)
        return self._replace(gains=np.where(np.isnan(gains) | self.is_exact, self.gains, gains))


class Guide(ABC):
    """Knowledge of a model for the rows of one team, from a survey or from reading it."""

    follows_base = False  # Whether an outlook holds only around the base that it was made for.
    is_smooth = False  # Whether it knows the score to have slopes.
    sees_every_way = False  # Whether it also shows every class that would be a flip.

    @abstractmethod
    def outlook(self, options: Options, ladders: Floats, base: Floats, radii: Floats) -> Outlook:
        """It may put better moves on the (n, axes, rungs) `ladders`, but keeps the base's."""

    def slopes(self, bases: Floats) -> Floats | None:
        """Those of the margin at (n, b, d) bases, as (n, b, axes), if they need no query."""
        return None


def ladders_within(options: Options, radii: Floats, rng: np.random.Generator) -> Floats:
    """(n, axes, rungs) allowed moves out to each radius, closest together near the row."""
    spaces, count = options.spaces, options.middle
    axes = slice(spaces.n_axes)
    shares = (np.arange(1, count + 1)[:, None] - rng.random(spaces.n_axes)) / count
    shares = shares**tuning.LADDER_POWER
    shares[-1] = 1
    falls = np.maximum(-radii[:, None], spaces.lower[:, axes])[:, None] * shares[::-1]
    rises = np.minimum(radii[:, None], spaces.upper[:, axes])[:, None] * shares
    ladders = np.concatenate([falls, np.zeros_like(rises[:, :1]), rises], axis=1)
    return spaces.snapped(ladders).transpose(0, 2, 1)


def rung_for(ladders: Floats, base: Floats) -> Mask:
    """On each ladder, the rung that is to give way to the base's own move, if it makes one."""
    n_rungs = ladders.shape[2]
    own = base[:, : ladders.shape[1], None]
    sides = np.sign(np.arange(n_rungs) - n_rungs // 2)
    gaps = np.where(sides == np.sign(own), np.abs(ladders - own), np.inf)
    return np.asarray((np.arange(n_rungs) == gaps.argmin(axis=2)[..., None]) & (own != 0))


def with_base(ladders: Floats, base: Floats) -> Floats:
    own = base[:, : ladders.shape[1], None]
    return np.sort(np.where(rung_for(ladders, base), own, ladders), axis=2)


class Belief(NamedTuple):
    """Of each option's gain, as (n, options)."""

    means: Floats
    deviations: Floats


class Profiles:
    """The gains that were measured, each from a base point that differs in that feature alone.

    Between two measured rungs the gain is taken to wander like a Brownian bridge, and more so the
    more they differ. A gain holds only near its base, so a climb starts afresh now and then.
    """

    def __init__(self, options: Options, outlook: Outlook, base: Floats, radii: Floats) -> None:
        self.options = options
        self.moves = outlook.moves
        self.costs = options.costs(outlook.moves)
        self.radii = radii
        self._lines = np.arange(len(radii))[:, None]
        self._is_surveyed = outlook.clock is not None
        self._clock = outlook.moves / radii[:, None] if outlook.clock is None else outlook.clock
        self._expected = outlook.gains
        self._gains = outlook.gains.copy()
        self.is_exact = outlook.is_exact
        self._is_known = outlook.is_exact.copy()
        self._is_known[self._lines, options.nearest_to(base, outlook.moves)] = True

    def renew(self, fresh: "Profiles", rows: Mask) -> None:
        """These rows take over the fresh profiles, and all rows the gains that are exact."""
        self.radii = np.where(rows, fresh.radii, self.radii)
        which = rows[:, None] | fresh.is_exact
        for name in ("moves", "costs", "is_exact", "_clock", "_expected", "_gains", "_is_known"):
            setattr(self, name, np.where(which, getattr(fresh, name), getattr(self, name)))

    def belief(self, whole_gain: Floats) -> Belief:
        """`whole_gain` (n, 1) is about what a flip needs, and so the scale of what is not known."""
        options = self.options
        is_known = self._is_known
        surprises = self._gains - self._expected
        doubts = np.zeros(surprises.shape)
        unseen_time = np.where(is_known, 0, self._clock if self._is_surveyed else 1.0)
        surprises = np.where(is_known, surprises, surprises[:, options.stay[options.feature]])
        if not options.ladders(is_known).all():
            bridges = self._bridges(surprises)
            for values, on_ladders in zip((surprises, doubts, unseen_time), bridges, strict=True):
                values[:, options.of_axes] = on_ladders.reshape(len(values), -1)

        means = self._expected + surprises
        rate: Floats | float = tuning.SURVEYED_RATE
        if not self._is_surveyed:
            ranges = options.highest(means) + options.highest(-means)
            rate = (tuning.WANDERING * (tuning.LEAST_RANGE * whole_gain + ranges)) ** 2
            rate = rate[:, options.feature]
            rate[:, options.of_categories] += tuning.CATEGORY_DOUBT * whole_gain**2
        return Belief(means, np.sqrt(doubts + rate * unseen_time))

    def _bridges(self, surprises: Floats) -> tuple[Floats, Floats, Floats]:
        """From the known rungs on either side: a surprise, its doubt, and the unseen time."""
        options = self.options
        known = options.ladders(self._is_known)
        rungs = np.arange(options.n_rungs)
        before = np.maximum.accumulate(np.where(known, rungs, -1), axis=2)
        after = np.minimum.accumulate(np.where(known, rungs, len(rungs))[..., ::-1], axis=2)
        after = after[..., ::-1]
        is_beyond = (before < 0) | (after == len(rungs))
        before, after = np.where(before < 0, after, before), np.where(is_beyond, before, after)
        after = np.maximum(before, after)

        firsts = (self._lines * len(options.numbers) + options.starts[: known.shape[1]])[..., None]
        before += firsts
        after += firsts
        since = options.ladders(self._clock) - self._clock.take(before)
        length = self._clock.take(after) - self._clock.take(before)
        share = np.where(length > 0, since / (length + 1e-300), 0)
        step = surprises.take(after) - surprises.take(before)
        between = share * (1 - share)
        return (
            surprises.take(before) + share * step,
            between * step**2,
            np.where(is_beyond, tuning.BEYOND * np.abs(since), between * length),
        )

    def worth_asking(
        self, belief: Belief, price: Floats, radii: Floats, count: int, rng: np.random.Generator
    ) -> tuple[Indices, Mask]:
        """The (n, count) options that may best their feature's best by most, and which are real."""
        options = self.options
        fits = self.costs <= options.spaces.cost.terms(radii)[:, None]
        worths = np.where(fits, belief.means - price * np.where(fits, self.costs, 0), -np.inf)
        behind = options.highest(worths)[:, options.feature] - worths
        deviations = belief.deviations + 1e-300
        hopes = (
            np.log(deviations) - tuning.CAUTION * np.minimum(behind, 1e6 * deviations) / deviations
        )
        hopes += tuning.CHANCE * rng.gumbel(size=len(options.numbers))
        hopes[~fits | (belief.deviations == 0)] = -np.inf

        # One query tells much about its neighbours on the ladder, so those wait.
        on_ladders = options.ladders(hopes)
        padded = np.pad(on_ladders, ((0, 0), (0, 0), (2, 2)), "edge")
        around = np.maximum.reduce([padded[..., at : at + options.n_rungs] for at in (0, 1, 3, 4)])
        hopes[:, options.of_axes] -= tuning.WAITING * (on_ladders < around).reshape(len(hopes), -1)
        chosen = np.argsort(-hopes, axis=1, kind="stable")[:, :count]
        return chosen, np.isfinite(hopes[self._lines, chosen])

    def settle(self, base: Indices, belief: Belief) -> None:
        """Other gains are measured against those of the base's (n, features) options."""
        self._gains[self._lines, base] = belief.means[self._lines, base]
        self._is_known[self._lines, base] = True

    def learn(self, base: Indices, asked: Indices, rises: Floats) -> None:
        """Each of the (n, count) options raised the margin by so much over that of the base."""
        lines, places = np.isfinite(rises).nonzero()
        option = asked[lines, places]
        own = base[lines, self.options.feature[option]]
        self._gains[lines, option] = self._gains[lines, own] + rises[lines, places]
        self._is_known[lines, option] = True
