"""A feature that takes one of some listed values, as variables of a programme."""

from collections.abc import Mapping
from itertools import product
from typing import NamedTuple

import numpy as np

from dfest_cli.core.arrays import Floats, Indices, Mask
from dfest_cli.search.exact.profiles import Reach
from dfest_cli.search.exact.programme import Programme


class Sum(NamedTuple):
    """`constant` plus `weights` times these variables."""

    variables: Indices
    weights: Floats
    constant: float


class Choice:
    """Its variable j is 1 if the chosen value comes after the j-th. The row's own is among them."""

    def __init__(self, programme: Programme, values: Floats, costs: Floats) -> None:
        self.values = values
        self.steps = programme.variables(len(costs) - 1, cost=np.diff(costs), whole=True)
        programme.add_cost(costs[0])
        programme.require_falling(self.steps)

    def chosen(self, solution: Floats) -> int:
        return int(np.rint(solution[self.steps]).sum())

    def among(self, admitted: Mask) -> Sum:
        """It is 1 if the chosen value is one of those, and else 0."""
        turns = np.flatnonzero(admitted[1:] != admitted[:-1])
        return Sum(self.steps[turns], np.where(admitted[turns], -1.0, 1.0), float(admitted[0]))

    def at(self, place: int) -> Sum:
        return self.among(np.arange(len(self.values)) == place)


def forbid_together(programme: Programme, sums: list[Sum]) -> None:
    """Of these sums, which are each 0 or 1, not all may be 1."""
    variables, weights, constants = zip(*sums, strict=True)
    most = len(sums) - 1 - sum(constants)
    programme.require(np.concatenate(variables), np.concatenate(weights), most=most)


def keep_rules(programme: Programme, reach: Reach, choices: Mapping[int, Choice]) -> None:
    """Tries each rule on every combination of its features' values, and forbids what breaks it."""
    row = reach.space.row
    for rule in reach.rules:
        # The feature with the most values goes last, where one line covers them all.
        columns = sorted(choices.keys() & rule.columns, key=lambda at: len(choices[at].values))
        if not columns:
            continue
        *others, last = involved = [choices[column] for column in columns]
        combinations = np.array(list(product(*(choice.values for choice in involved))))
        points = np.tile(row, (len(combinations), 1))
        points[:, columns] = combinations
        is_broken = rule.is_broken(row, points).reshape([len(each.values) for each in involved])
        for places in np.ndindex(is_broken.shape[:-1]):
            if is_broken[places].any():
                sums = [choice.at(place) for choice, place in zip(others, places, strict=True)]
                forbid_together(programme, [*sums, last.among(is_broken[places])])
