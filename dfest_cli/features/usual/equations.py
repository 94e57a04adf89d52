"""Finds the numbers that follow from others, as a sum or a product does, exactly or nearly.

Each number gives two terms: itself and its logarithm. Each term is fitted by a straight line in as
few others as will do.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dfest_cli.core.arrays import Floats, Indices, Mask

FEWEST_ROWS = 30
ROWS_A_TERM = 10  # A fit of more terms than the rows allow would be exact by chance.
MOST_TERMS = 12
COMPLETE_SHARE = 0.25  # Columns with gaps are left out until so many rows are complete.
POSITIVE_SHARE = 0.9  # A column with fewer cells above 0 has no logarithm.
TRIMMED, TRIMMINGS = 0.03, 2  # So many of the worst rows are left out of a fit, so many times.
LOOSEST = 0.2  # An equation leaves at most this share of its term's spread unexplained.
NEEDED = 2.0  # A term stays if the unexplained variance would be so many times larger without it.
EXACT = 1e-12  # This share of a variance is only rounding.
# So many rows are within an equation's two tolerances. A search ends on the edge of its own.
USUAL_SHARE, TYPICAL_SHARE = 0.99, 0.9
WIDEST = 4  # Wrong cells in the data widen the first to at most so many times the second.
BENEFIT = 1.4  # A flip gets this benefit of the doubt, as a real row may lie just past the rest.
NOISE = 1e-6  # of a term's spread


@dataclass(frozen=True, eq=False)
class Equation:
    """In real rows, the `weights` times the terms of its `columns` add up to the `constant`.

    Attributes:
        columns: places in a point. The first follows from the others.
        roundings: for each, how far a cell may be from the value that it stands for.
        usual, typical: how far from the constant nearly all rows are, and most rows.
    """

    columns: Indices
    is_logged: Mask
    weights: Floats
    constant: float
    roundings: Floats
    usual: float
    typical: float

    def gaps(self, points: Floats) -> Floats:
        """NaN where a cell is missing."""
        terms = _terms(points[:, self.columns], self.is_logged)
        with np.errstate(invalid="ignore"):
            return np.asarray((terms * self.weights).sum(axis=1) - self.constant)

    def holds(self, tolerance: float, points: Floats) -> Mask:
        gaps = np.abs(self.gaps(points))
        if self.roundings.any():
            sizes = np.where(self.is_logged, np.abs(points[:, self.columns]) + self.roundings, 1)
            rounding = (np.abs(self.weights) * self.roundings / (sizes + 1e-300)).sum(axis=1)
            return np.asarray(~(gaps > np.maximum(tolerance, rounding)))
        return np.asarray(~(gaps > tolerance))


class _Fit(NamedTuple):
    unexplained: float  # This is a share of the first term's variance.
    terms: list[int]


def equations_of(sample: Floats, roundings: Mapping[int, float]) -> list[Equation]:
    """`roundings` has the places of the numbers in the sample's points. The tightest is first."""
    numbers = _mostly_complete(sample, np.array(list(roundings), dtype=np.intp))
    positive = numbers[(sample[:, numbers] > 0).sum(axis=0) >= _n_needed(sample[:, numbers])]
    columns = np.append(numbers, positive)
    is_logged = np.arange(len(columns)) >= len(numbers)
    terms = _terms(sample[:, columns], is_logged)
    terms = terms[np.isfinite(terms).all(axis=1)]
    if len(numbers) < 2 or len(terms) < FEWEST_ROWS:
        return []

    correlations = _correlations(_without_worst_rows(terms))
    most_terms = min(MOST_TERMS, len(terms) // ROWS_A_TERM)
    fits = [_pruned(correlations, each) for each in _forward(correlations, columns, most_terms)]
    equations: list[Equation] = []
    for fit in sorted(fits, key=lambda fit: (max(fit.unexplained, EXACT), len(fit.terms))):
        own = columns[fit.terms]
        is_known = any(np.isin(each.columns, own).all() for each in equations)
        if fit.unexplained <= LOOSEST**2 and len(own) > 1 and not is_known:
            rounding = np.array([roundings[at] for at in own.tolist()])
            equations.append(_equation(sample, own, is_logged[fit.terms], rounding))
    return equations


def _terms(values: Floats, is_logged: Mask) -> Floats:
    with np.errstate(divide="ignore"):
        return np.where(is_logged, np.log(np.maximum(values, 0)), values)


def _n_needed(values: Floats) -> Floats:
    return np.asarray(POSITIVE_SHARE * np.isfinite(values).sum(axis=0))


def _mostly_complete(sample: Floats, numbers: Indices) -> Indices:
    is_known = np.isfinite(sample[:, numbers])
    order = np.argsort(-is_known.sum(axis=0), kind="stable")
    n_complete = np.logical_and.accumulate(is_known[:, order], axis=1).sum(axis=0)
    return np.sort(numbers[order[n_complete >= max(FEWEST_ROWS, COMPLETE_SHARE * len(sample))]])


def _standardised(terms: Floats) -> Floats:
    centred = terms - terms.mean(axis=0)
    spreads = centred.std(axis=0)
    varies = spreads > EXACT * np.abs(terms).max(axis=0)
    return np.asarray(centred * varies / np.where(varies, spreads, 1))


def _correlations(terms: Floats) -> Floats:
    standard = _standardised(terms)
    return np.asarray(standard.T @ standard / len(terms))


def _without_worst_rows(terms: Floats) -> Floats:
    """A few wrong cells would hide an exact equation. Such a row is far from its own fit."""
    for _ in range(TRIMMINGS):
        precision = np.linalg.inv(_correlations(terms) + NOISE * np.eye(terms.shape[1]))
        errors = np.abs(_standardised(terms) @ precision) / np.sqrt(np.diag(precision))
        worst = errors.max(axis=1)
        terms = terms[worst <= np.quantile(worst, 1 - TRIMMED)]
    return terms


def _forward(correlations: Floats, columns: Indices, most_terms: int) -> list[list[int]]:
    """Each term that others explain well, and then those, the most telling first."""
    everyone = np.arange(len(columns))
    # Line t is for the fit of term t: what is left of each variance, and of the covariance.
    variances = np.tile(np.diag(correlations), (len(columns), 1))
    covariances = correlations.copy()
    is_open = columns[:, None] != columns
    directions: list[Floats] = []
    chosen = [[term] for term in everyone.tolist()]
    for _ in range(most_terms):
        is_open &= (variances > EXACT) & (variances[everyone, everyone] > EXACT)[:, None]
        gains = np.where(is_open, covariances**2 / np.maximum(variances, EXACT), 0)
        best = gains.argmax(axis=1)
        takes = gains[everyone, best] > 0
        direction = correlations[best] - sum(d[everyone, best, None] * d for d in directions)
        direction *= (takes / np.sqrt(np.maximum(variances[everyone, best], EXACT)))[:, None]
        directions.append(direction)
        variances -= direction**2
        covariances -= direction[everyone, everyone, None] * direction
        for term in np.flatnonzero(takes).tolist():
            chosen[term].append(int(best[term]))
    is_explained = (np.diag(variances) <= LOOSEST**2) & (np.diag(correlations) > 0)
    return [chosen[term] for term in np.flatnonzero(is_explained).tolist()]


def _pruned(correlations: Floats, terms: list[int]) -> _Fit:
    """Without each term that the fit does not need."""
    target, *others = terms
    while others:
        inverse = np.linalg.pinv(correlations[np.ix_(others, others)], hermitian=True)
        weights = inverse @ correlations[others, target]
        unexplained = max(0.0, float(1 - weights @ correlations[others, target]))
        losses = weights**2 / np.diag(inverse)
        if losses.min() > (NEEDED - 1) * unexplained + EXACT * len(others):
            return _Fit(unexplained, [target, *others])
        del others[int(losses.argmin())]
    return _Fit(1.0, [target])


def _equation(sample: Floats, columns: Indices, is_logged: Mask, roundings: Floats) -> Equation:
    terms = _terms(sample[:, columns], is_logged)
    terms = terms[np.isfinite(terms).all(axis=1)]
    fitted = terms
    for _ in range(1 + TRIMMINGS):
        centre, spreads = fitted.mean(axis=0), fitted.std(axis=0) + 1e-300
        standard = (fitted - centre) / spreads
        slopes = np.linalg.lstsq(standard[:, 1:], standard[:, 0], rcond=None)[0]
        weights = np.append(1, -slopes * spreads[0] / spreads[1:])
        gaps = np.abs((terms - centre) @ weights)
        fitted = terms[gaps <= np.quantile(gaps, 1 - TRIMMED)]
    usual, typical = np.quantile(gaps, [USUAL_SHARE, TYPICAL_SHARE]) + NOISE * terms[:, 0].std()
    constant = float(centre @ weights)
    tolerances = BENEFIT * float(min(usual, WIDEST * typical)), float(typical)
    return Equation(columns, is_logged, weights, constant, roundings, *tolerances)
