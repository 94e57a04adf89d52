"""Two versions of a lender's rule."""

import numpy as np

BONUS = {"north": 0.0, "south": 0.5, "east": -0.5}


def _probability(rows, weight_of_debt):
    margin = (rows.income - 45_000) / 12_000 - weight_of_debt * (rows.debt - 0.5)
    margin += rows.region.map(BONUS).fillna(0) + 0.4 * rows.owner
    return 1 / (1 + np.exp(-margin))


def old(rows):
    return _probability(rows, weight_of_debt=3)


def new(rows):
    return _probability(rows, weight_of_debt=6)
