"""How usual a point is among real rows, by a measure that no explainer minimises."""

from functools import cached_property

import numpy as np

from dfest_cli.core.arrays import Floats, Mask, batches

NEIGHBOURS = 5
GAP_COST = 0.5  # between a missing cell and one that is not


class RealRows:
    """(n, columns) points, of which the columns marked `is_number` and `is_category` count.

    Two rows differ by the sum of the gaps between their numbers' ranks, which run from 0 to 1, and
    by 1 for each category. A point is as strange as its five nearest rows are far.
    """

    def __init__(self, points: Floats, is_number: Mask, is_category: Mask) -> None:
        self._points = points
        self._is_number = is_number
        self._is_category = is_category

    def share_as_strange(self, point: Floats, row: Floats) -> float:
        """The share of rows that are at least as strange as a point that was made from `row`.

        That row is left out, as it would be a neighbour of any near flip. NaN if rows are too few.
        """
        gaps = self._gaps(self._ranked(np.array([point, row])))
        is_other = gaps[1] > 0
        if is_other.sum() <= NEIGHBOURS:
            return np.nan
        strangeness = _mean_of_nearest(gaps[:1, is_other])
        return float((self._own_strangeness[is_other] >= strangeness).mean())

    @cached_property
    def _own_strangeness(self) -> Floats:
        rows = self._ranked_rows
        gaps = np.concatenate([self._gaps(rows[part]) for part in batches(len(rows), rows.size)])
        np.fill_diagonal(gaps, np.inf)
        return _mean_of_nearest(gaps)

    @cached_property
    def _ranked_rows(self) -> Floats:
        return self._ranked(self._points)

    @cached_property
    def _rank_tables(self) -> dict[int, tuple[Floats, Floats]]:
        """By column, values and their ranks. Past either end, a rank goes on at its mean slope."""
        tables = {}
        for column in np.flatnonzero(self._is_number).tolist():
            cells = self._points[:, column]
            values, counts = np.unique(cells[np.isfinite(cells)], return_counts=True)
            if len(values) > 1:
                ranks = (np.cumsum(counts) - counts / 2) / counts.sum()
                far = 1e6 * np.array([-1, 1])
                tables[column] = (
                    np.sort(np.append(values, values[[0, -1]] + far * np.ptp(values))),
                    np.sort(np.append(ranks, ranks[[0, -1]] + far)),
                )
        return tables

    def _ranked(self, points: Floats) -> Floats:
        """The numbers as ranks, and then the categories."""
        ranks = [np.interp(points[:, at], *table) for at, table in self._rank_tables.items()]
        return np.column_stack([*ranks, points[:, self._is_category]])

    def _gaps(self, ranked: Floats) -> Floats:
        """(points, rows), from each ranked point to each row."""
        rows, n_numbers = self._ranked_rows, len(self._rank_tables)
        gaps = np.abs(ranked[:, None] - rows)
        gaps[..., n_numbers:] = np.minimum(gaps[..., n_numbers:], 1)
        one_is_missing = np.isnan(ranked)[:, None] != np.isnan(rows)
        return np.asarray(np.nansum(gaps, axis=2) + GAP_COST * one_is_missing.sum(axis=2))


def _mean_of_nearest(gaps: Floats) -> Floats:
    return np.asarray(np.partition(gaps, NEIGHBOURS - 1, axis=1)[:, :NEIGHBOURS].mean(axis=1))
