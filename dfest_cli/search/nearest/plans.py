"""If the features' gains add up, the best point within a distance is a knapsack problem.

A price on cost lets each feature choose alone. The best plan seldom differs from those choices in
more than two features, so all such exchanges among the likeliest options are then tried.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from dfest_cli.core.arrays import Floats, Indices
from dfest_cli.search.nearest import tuning
from dfest_cli.search.nearest.options import Options

LOG_PRICES, PRICE_HALVINGS = 5.0, 7  # The price is sought within e^5 either way, to within 8%.
WORTHLESS = -1e3  # This is the gain of what cannot be had, where that of the best option is 1.


class Plans(NamedTuple):
    """(n, plans, features) options, and the (n, 1) gain that a unit of cost is worth there."""

    chosen: Indices
    price: Floats


class Knapsack:
    """For (n, options) gains over no move, and their costs, of which `most` (n,) may be spent."""

    def __init__(
        self,
        options: Options,
        gains: Floats,
        costs: Floats,
        most: Floats,
        most_changes: Indices | None = None,
    ) -> None:
        self._options = options
        self._lines = np.arange(len(gains))[:, None]
        self._most = most[:, None]
        self._most_changes = None if most_changes is None else most_changes[:, None]
        # From here on, 1 is all that may be spent, and the most that one option gains.
        self._costs = np.minimum(costs / self._most, 2)
        fits = self._costs <= 1
        self._unit = np.where(fits, gains, 0).max(axis=1, keepdims=True) + 1e-12
        self._gains = np.where(fits, gains / self._unit, WORTHLESS)

    def plans(self, shares: Floats, need: Floats) -> Plans:
        """The best within each share of the cost, and last the cheapest that gains the `need`."""
        need = need[:, None] / self._unit
        price = self._price(need)
        worths = self._gains - price * self._costs
        start = self._choices(worths)
        chosen = self._after_exchanges(start, self._likeliest(worths, start), shares, need)
        return Plans(chosen, price * self._unit / self._most)

    def _price(self, need: Floats) -> Floats:
        """About the lowest at which the features neither spend nor gain too much."""
        low = np.full(need.shape, -LOG_PRICES)
        high = -low
        for _ in range(PRICE_HALVINGS):
            middle = (low + high) / 2
            chosen = self._choices(self._gains - np.exp(middle) * self._costs)
            is_low = (self._sum(self._costs, chosen) > 1) | (self._sum(self._gains, chosen) > need)
            low = np.where(is_low, middle, low)
            high = np.where(is_low, high, middle)
        return np.asarray(np.exp(high))

    def _choices(self, worths: Floats) -> Indices:
        chosen = self._options.best(worths)
        if self._most_changes is None:
            return chosen
        places = np.argsort(np.argsort(-worths[self._lines, chosen], kind="stable"))
        return np.where(places < self._most_changes, chosen, self._options.stay)

    def _likeliest(self, worths: Floats, start: Indices) -> Indices:
        """The options that lose least at this price. The first is one that changes nothing."""
        options = self._options
        current = start[:, options.feature]
        losses = worths[self._lines, current] - worths
        is_useful = (self._gains > self._gains[:, options.inner]) | options.is_stay
        if self._most_changes is not None:
            # Room for another change can only be made by giving one up.
            losses = np.where(options.is_stay, -np.inf, losses)
        losses = np.where(is_useful & (options.numbers != current), losses, np.inf)
        likeliest = np.argsort(losses, axis=1, kind="stable")[:, : tuning.EXCHANGED]
        is_real = losses[self._lines, likeliest] < np.inf
        return np.hstack([start[:, :1], np.where(is_real, likeliest, start[:, :1])])

    def _after_exchanges(
        self, start: Indices, likeliest: Indices, shares: Floats, need: Floats
    ) -> Indices:
        options, lines = self._options, self._lines
        features = options.feature[likeliest]
        replaced = start[lines, features]
        first, second = _pairs(likeliest.shape[1])

        def totals(values: Floats) -> Floats:
            steps = values[lines, likeliest] - values[lines, replaced]
            return np.asarray(self._sum(values, start) + steps[:, first] + steps[:, second])

        is_change = likeliest != replaced
        clash = (features[:, first] == features[:, second]) & is_change[:, first]
        clash &= is_change[:, second]
        if self._most_changes is not None:
            counts = np.broadcast_to(~options.is_stay * 1.0, self._gains.shape)
            clash |= totals(counts) > self._most_changes
        gains = np.where(clash, WORTHLESS, totals(self._gains))
        costs = totals(self._costs)

        within = np.where(costs[:, None] <= shares[:, None], gains[:, None], -np.inf).argmax(axis=2)
        cheapest = np.where((gains > need) & (costs <= 1), costs, np.inf).argmin(axis=1)
        pairs = np.column_stack([within, cheapest])
        chosen = np.repeat(start[:, None], pairs.shape[1], axis=1)
        plans = np.arange(pairs.shape[1])
        for side in (first[pairs], second[pairs]):
            place = lines, plans, features[lines, side]
            chosen[place] = np.where(is_change[lines, side], likeliest[lines, side], chosen[place])
        return chosen

    def _sum(self, values: Floats, chosen: Indices) -> Floats:
        return np.asarray(values[self._lines, chosen].sum(axis=1, keepdims=True))


@cache
def _pairs(count: int) -> tuple[Indices, Indices]:
    first, second = np.triu_indices(count)
    return first, second
