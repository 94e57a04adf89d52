"""Finds what two columns never do together, though many rows would if the two were unrelated."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import combinations
from typing import Literal

import numpy as np

from dfest_cli.cells import display_name
from dfest_cli.core.arrays import Floats, Indices, Mask
from dfest_cli.features.categories import Category
from dfest_cli.features.feature import Feature

EXPECTED = 15  # So many rows would have to do it by chance.
ROWS_AN_EXCEPTION = 500  # One row in so many may do it all the same, as a slip in the data.
RARER = 10  # The exceptions are at least so many times fewer than chance would give.
OUT_OF_ORDER = 0.02  # So many rows may have two numbers the wrong way round.
MOST_GROUPS, BANDS = 40, 10  # A number with more values than the first is cut into bands.
MARGIN = 0.3  # A number may pass those of a group by this share of their range.
NO_GROUP = -1


class Pairs(ABC):
    """Findings of one kind.

    Attributes:
        columns: (findings, 2), the places in a point that each is about.
        has_exceptions: (findings,), whether any row of the sample goes against it.
    """

    columns: Indices
    has_exceptions: Mask

    @abstractmethod
    def broken(self, points: Floats, which: Indices) -> Mask:
        """(points, which), for some of the findings. A gap breaks none."""

    @abstractmethod
    def words(self, finding: int, point: Floats, features: Sequence[Feature]) -> str:
        """What is odd in a point that breaks it."""


class Orders(Pairs):
    """One number is never above another, as a loan is not above the price."""

    def __init__(self, sample: Floats, numbers: Indices) -> None:
        values = sample[:, numbers]
        shuffled = np.random.default_rng(0).permutation(values)
        shape = (len(numbers), len(numbers))
        seen = np.reshape([(each[:, None] > values).sum(axis=0) for each in values.T], shape)
        by_chance = np.reshape([(each[:, None] > shuffled).sum(axis=0) for each in values.T], shape)
        is_known = np.isfinite(values).astype(float)
        together = is_known.T @ is_known
        # Where two columns are never filled in the same row, chance would not compare them either.
        apart = is_known.T @ np.isfinite(shuffled).astype(float)
        expected = by_chance * together / np.maximum(apart, 1)
        is_order = (seen <= OUT_OF_ORDER * together) & _is_telling(seen, expected)
        np.fill_diagonal(is_order, False)
        self.columns = numbers[np.argwhere(is_order)]
        self.has_exceptions = seen[is_order] > 0

    def broken(self, points: Floats, which: Indices) -> Mask:
        lesser, greater = self.columns[which].T
        return np.asarray(points[:, lesser] > points[:, greater])

    def words(self, finding: int, point: Floats, features: Sequence[Feature]) -> str:
        lesser, greater = (display_name(features[at].name) for at in self.columns[finding])
        return f"{lesser} is above {greater}"


class Groups:
    """The rows by each column's value, or by bands of it. Groups are numbered across columns."""

    def __init__(self, sample: Floats, numbers: Indices, categories: Indices) -> None:
        self._values: dict[int, Floats] = {}
        self._cuts: dict[int, Floats] = {}
        for at in (*numbers.tolist(), *categories.tolist()):
            cells = sample[np.isfinite(sample[:, at]), at]
            values, counts = np.unique(cells, return_counts=True)
            if at in categories or len(values) <= MOST_GROUPS:
                self._values[at] = np.sort(values[np.argsort(-counts, kind="stable")[:MOST_GROUPS]])
            else:
                shares = np.arange(1, BANDS) / BANDS
                self._cuts[at] = np.unique(np.quantile(cells, shares, method="lower"))
        sizes = {at: len(each) for at, each in self._values.items()}
        sizes |= {at: len(each) + 1 for at, each in self._cuts.items()}
        self._first = dict(zip(sizes, np.cumsum([0, *sizes.values()]).tolist(), strict=False))
        self.count = sum(sizes.values())

    def of(self, points: Floats, columns: Indices) -> Indices:
        """(points, columns), with `NO_GROUP` for a gap or a value that has none."""
        distinct, places = np.unique(columns, return_inverse=True)
        groups = np.empty((len(points), len(distinct)), dtype=np.intp)
        for place, at in enumerate(distinct.tolist()):
            cells = points[:, at]
            if at in self._cuts:
                own, has_one = self._cuts[at].searchsorted(cells), ~np.isnan(cells)
            else:
                own = self._values[at].searchsorted(cells)
                has_one = self._values[at].take(own, mode="clip") == cells
            groups[:, place] = np.where(has_one, self._first[at] + own, NO_GROUP)
        return groups[:, places]


class Limits(Pairs):
    """A number keeps to a part of its range in a group, as the years in a job do in the young."""

    def __init__(self, sample: Floats, numbers: Indices, others: Indices, groups: Groups) -> None:
        self._groups = groups
        self._place = np.zeros(sample.shape[1], dtype=np.intp)
        self._place[numbers] = np.arange(len(numbers))
        # The last line is that of `NO_GROUP`.
        self._low = np.full((groups.count + 1, len(numbers)), -np.inf)
        self._high = -self._low
        values = sample[:, numbers]
        ranked = [each[np.isfinite(each)] for each in np.sort(values, axis=0).T]
        found = []
        for at in (*numbers.tolist(), *others.tolist()):
            of_rows = groups.of(sample, np.array([at]))[:, 0]
            own, counts = np.unique(of_rows[of_rows != NO_GROUP], return_counts=True)
            own = own[counts > EXPECTED]
            if not len(own):
                continue
            low, high, n_rows = np.stack([_ends(values[of_rows == each]) for each in own], axis=1)
            n_exceptions = n_rows // ROWS_AN_EXCEPTION
            below, above = (
                _shares_below(ranked, low, "left"),
                1 - _shares_below(ranked, high, "right"),
            )
            has_low = _is_telling(n_exceptions, n_rows * below) & (numbers != at)
            has_high = _is_telling(n_exceptions, n_rows * above) & (numbers != at)
            self._low[own] = np.where(has_low, low, -np.inf)
            self._high[own] = np.where(has_high, high, np.inf)
            found += [(at, number) for number in numbers[(has_low | has_high).any(axis=0)]]
        self.columns = np.array(found, dtype=np.intp).reshape(-1, 2)
        self.has_exceptions = np.asarray(self.broken(sample, np.arange(len(found))).any(axis=0))

    def broken(self, points: Floats, which: Indices) -> Mask:
        by, limited = self.columns[which].T
        cell = self._groups.of(points, by), self._place[limited]
        values = points[:, limited]
        return np.asarray((values < self._low[cell]) | (values > self._high[cell]))

    def words(self, finding: int, point: Floats, features: Sequence[Feature]) -> str:
        by, limited = self.columns[finding].tolist()
        group = self._groups.of(point[None], np.array([by]))[0, 0]
        side = "high" if point[limited] > self._high[group, self._place[limited]] else "low"
        beside = _with_value(features[by], point[by])
        if not isinstance(features[by], Category):
            beside = f"its {display_name(features[by].name)}"
        return f"{display_name(features[limited].name)} is {side} for {beside}"


class Clashes(Pairs):
    """Two categories never have some values together, as a husband is never single."""

    def __init__(self, sample: Floats, categories: Indices, groups: Groups) -> None:
        self._groups = groups
        of_rows = groups.of(sample, categories)
        clashes, found, exceptions = [np.empty(0, dtype=np.intp)], [], []
        for pair in map(list, combinations(range(len(categories)), 2)):
            known = of_rows[:, pair][(of_rows[:, pair] != NO_GROUP).all(axis=1)]
            if not len(known):
                continue
            least = known.min(axis=0)
            cells = (known - least) @ [MOST_GROUPS, 1]
            seen = np.bincount(cells, minlength=MOST_GROUPS**2).reshape(MOST_GROUPS, -1)
            firsts, seconds = seen.sum(axis=1, keepdims=True), seen.sum(axis=0)
            is_rare = seen <= np.minimum(firsts, seconds) // ROWS_AN_EXCEPTION
            is_clash = is_rare & _is_telling(seen, firsts * seconds / len(known))
            if is_clash.any():
                clashes.append((np.argwhere(is_clash) + least) @ [groups.count, 1])
                found.append(categories[pair])
                exceptions.append(seen[is_clash].any())
        self._clashes = np.concatenate(clashes)
        self.columns = np.array(found, dtype=np.intp).reshape(-1, 2)
        self.has_exceptions = np.array(exceptions, dtype=bool)

    def broken(self, points: Floats, which: Indices) -> Mask:
        first, second = (self._groups.of(points, each) for each in self.columns[which].T)
        is_clash = np.isin(first * self._groups.count + second, self._clashes)
        return np.asarray(is_clash & (second != NO_GROUP))

    def words(self, finding: int, point: Floats, features: Sequence[Feature]) -> str:
        first, second = (_with_value(features[at], point[at]) for at in self.columns[finding])
        return f"{first} goes with {second}"


class Extents(Pairs):
    """A derived number has no bounds of its own, and so may leave the data's range."""

    def __init__(self, ranges: dict[int, tuple[float, float]]) -> None:
        self.columns = np.repeat(list(ranges), 2).astype(np.intp).reshape(-1, 2)
        self.has_exceptions = np.zeros(len(ranges), dtype=bool)
        self._low, self._high = np.reshape(list(ranges.values()), (-1, 2)).T

    def broken(self, points: Floats, which: Indices) -> Mask:
        values = points[:, self.columns[which, 0]]
        return np.asarray((values < self._low[which]) | (values > self._high[which]))

    def words(self, finding: int, point: Floats, features: Sequence[Feature]) -> str:
        at = self.columns[finding, 0]
        side = "high" if point[at] > self._high[finding] else "low"
        return f"{display_name(features[at].name)} is very {side}"


def _is_telling(seen: Floats | Indices, expected: Floats) -> Mask:
    return np.asarray(expected >= np.maximum(EXPECTED, RARER * seen))


def _shares_below(ranked: list[Floats], limits: Floats, side: Literal["left", "right"]) -> Floats:
    """For each of (groups, numbers) limits, the share of that number's values below it."""
    shares = np.empty(limits.shape)
    for place, values in enumerate(ranked):
        shares[:, place] = values.searchsorted(limits[:, place], side) / len(values)
    return shares


def _ends(values: Floats) -> Floats:
    """For each column, its lowest and highest values with a margin, and its count of them."""
    counts = np.isfinite(values).sum(axis=0)
    ranked = np.sort(values, axis=0)
    skipped = counts // ROWS_AN_EXCEPTION
    low, high = np.take_along_axis(ranked, np.stack([skipped, counts - 1 - skipped]), axis=0)
    return np.stack([low - MARGIN * (high - low), high + MARGIN * (high - low), counts])


def _with_value(feature: Feature, value: float) -> str:
    return f"{display_name(feature.name)} {feature.shown(float(value))}"
