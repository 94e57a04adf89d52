"""Says why a point could not be a real row, and holds a search to those that could."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from dfest_cli.cells import display_name, listed
from dfest_cli.core.arrays import Floats, Indices, Mask, batches
from dfest_cli.core.moves import Rule, differing_cells
from dfest_cli.features.categories import Category
from dfest_cli.features.feature import DERIVED
from dfest_cli.features.numbers import Number
from dfest_cli.features.schema import Schema
from dfest_cli.features.usual.equations import Equation, equations_of
from dfest_cli.features.usual.pairs import Clashes, Extents, Groups, Limits, Orders, Pairs

FEWEST_ROWS = 30
MOST_COLUMNS = 128
# The work grows with the rows times the pairs of columns.
MOST_ROWS, MOST_PAIRS_OF_CELLS = 10_000, 8_000_000
INSIDE = 0.98  # A point is mended to this share of an equation's tolerance.


class _Findings(NamedTuple):
    equations: list[Equation]
    pairs: list[Pairs]


@dataclass(frozen=True, eq=False)
class Sample:
    """A sample of the data, which is studied when a flip is first judged.

    Attributes:
        columns: the places in a point that are studied.
        is_whole_table: whether the sample is all of the data.
    """

    schema: Schema
    points: Floats
    columns: list[int]
    is_whole_table: bool

    @classmethod
    def of(cls, schema: Schema, data: pd.DataFrame | None) -> Self | None:
        """None if there are too few rows to tell what is usual."""
        if data is None or len(data) < FEWEST_ROWS:
            return None
        features = schema.features
        columns = [at for at, each in enumerate(features) if isinstance(each, Number | Category)]
        columns = [at for at in columns if not features[at].is_dropped]
        columns.sort(key=lambda at: features[at].held not in ("", DERIVED))
        columns = sorted(columns[:MOST_COLUMNS])
        count = min(MOST_ROWS, MOST_PAIRS_OF_CELLS // max(1, len(columns)) ** 2)
        if len(data) <= count:
            return cls(schema, schema.known_cells(data), columns, is_whole_table=True)
        chosen = np.random.default_rng(0).choice(len(data), count, replace=False)
        return cls(schema, schema.known_cells(data.iloc[chosen]), columns, is_whole_table=False)

    @cached_property
    def findings(self) -> _Findings:
        sample = np.where(np.isfinite(self.points), self.points, np.nan)
        varies = np.fmin.reduce(sample) < np.fmax.reduce(sample)
        studied = {at: self.schema.features[at] for at in self.columns if varies[at]}
        of_numbers = {at: each for at, each in studied.items() if isinstance(each, Number)}
        numbers = np.array(list(of_numbers), dtype=np.intp)
        categories = np.array([at for at in studied if at not in of_numbers], dtype=np.intp)
        derived = {at: each.extent for at, each in of_numbers.items() if _is_unbounded(each)}

        groups = Groups(sample, numbers, categories)
        pairs = [
            Orders(sample, numbers),
            Clashes(sample, categories, groups),
            Limits(sample, numbers, categories, groups),
            Extents(derived),
        ]
        equations = equations_of(sample, {at: each.rounding for at, each in of_numbers.items()})
        return _Findings(equations, [each for each in pairs if len(each.columns)])


class Judge:
    """For the points of one row. What is unusual in the row itself is not held against them."""

    def __init__(self, sample: Sample, row: Floats) -> None:
        self._sample = sample
        self._schema = sample.schema
        self._row = row

    def causes(self, points: Floats) -> list[str | None]:
        """For points whose derived columns have followed. A usual one has an empty cause.

        One that changes a column which was not studied has None, unless it has a cause.
        """
        changes = differing_cells(self._row, points)
        changes[:, self._sample.columns] = False
        causes: list[str | None] = [None if each.any() else "" for each in changes]
        for line, cause in self._breaches(points):
            causes[line] = causes[line] or cause
        return causes

    def rules(self, is_strict: bool) -> list[Rule]:
        """Those that usual points keep. Strict ones stay clear of what is only just usual."""
        rules = []
        for equation in self._equations:
            own = np.nan_to_num(abs(equation.gaps(self._row[None])[0]), posinf=0)
            tolerance = max(equation.typical, own) if is_strict else equation.usual
            columns = self._schema.with_inputs(equation.columns.tolist())
            band = -INSIDE * tolerance, INSIDE * tolerance
            holds = partial(equation.holds, tolerance)
            rules.append(Rule(columns, holds, equation.gaps, band))
        if self._pairs:
            paired = np.concatenate([pairs.columns[which] for pairs, which in self._pairs])
            involved = self._schema.with_inputs(np.unique(paired).tolist())
            rules.append(Rule(involved, self._keeps_pairs, blames=self._blamed))
        return rules

    @cached_property
    def _equations(self) -> list[Equation]:
        equations = self._sample.findings.equations
        return [each for each in equations if each.holds(each.usual, self._row[None])[0]]

    @cached_property
    def _pairs(self) -> list[tuple[Pairs, Indices]]:
        """Each kind, with those of its findings that are about no odd columns of the row."""
        findings = self._sample.findings
        odd = [each.columns for each in findings.equations if each not in self._equations]
        for pairs in findings.pairs:
            is_broken = pairs.broken(self._row[None], np.arange(len(pairs.columns)))[0]
            odd += list(pairs.columns[is_broken])
        width = len(self._row)
        excused = [width * first + second for each in odd for first in each for second in each]
        kept = [
            (pairs, np.flatnonzero(~np.isin(pairs.columns @ [width, 1], excused)))
            for pairs in findings.pairs
        ]
        return [(pairs, which) for pairs, which in kept if len(which)]

    def _breaches(self, points: Floats) -> Iterator[tuple[int, str]]:
        """The places of points and their causes, with the plainest causes first."""
        yield from self._breaches_of_pairs(points, (Orders, Clashes))
        yield from self._breaches_of_equations(points)
        yield from self._breaches_of_pairs(points, (Limits, Extents))

    def _breaches_of_pairs(
        self, points: Floats, kinds: tuple[type[Pairs], ...]
    ) -> Iterator[tuple[int, str]]:
        for pairs, which in self._pairs:
            if not isinstance(pairs, kinds):
                continue
            broken = pairs.broken(points, which)
            for line in np.flatnonzero(broken.any(axis=1)).tolist():
                finding = int(which[broken[line].argmax()])
                is_never = self._sample.is_whole_table and not pairs.has_exceptions[finding]
                rows = "no row" if is_never else "almost no row"
                words = pairs.words(finding, points[line], self._schema.features)
                yield line, f"{words}, as in {rows} of the data"

    def _breaches_of_equations(self, points: Floats) -> Iterator[tuple[int, str]]:
        for equation in self._equations:
            lines = np.flatnonzero(~equation.holds(equation.usual, points)).tolist()
            if lines:
                places = dict.fromkeys(equation.columns.tolist())
                first, *others = (display_name(self._schema.features[at].name) for at in places)
                cause = f"{first} does not go with {listed(others)} as it does in the data"
                yield from ((line, cause) for line in lines)

    def _keeps_pairs(self, points: Floats) -> Mask:
        return np.asarray(~self._blamed(points).any(axis=1))

    def _blamed(self, points: Floats) -> Mask:
        blamed = np.zeros(points.shape, dtype=bool)
        for pairs, which in self._pairs:
            for part in batches(len(points), len(which)):
                lines, findings = pairs.broken(points[part], which).nonzero()
                blamed[part][lines[:, None], pairs.columns[which[findings]]] = True
        for derivation in reversed(self._schema.derivations):
            blamed[:, derivation.inputs] |= blamed[:, [derivation.at]]
        return blamed


def _is_unbounded(number: Number) -> bool:
    """Whether it is derived, and the user has not said how far it may go."""
    return number.held == DERIVED and number.lowest == -np.inf and number.highest == np.inf
