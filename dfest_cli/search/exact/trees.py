"""Tree ensembles, after Kantchelian, Tygar and Joseph (2016): a variable a threshold and a leaf.

A feature's cost is constant between thresholds, so the programme is linear. Thresholds and leaves
beyond the radius are left out, which is most of the speed.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from dfest_cli.core.arrays import Floats, Indices, Mask, batches
from dfest_cli.core.inside import Inside, Trees, Unreadable
from dfest_cli.search.exact.choices import Choice, keep_rules
from dfest_cli.search.exact.deadline import Deadline, GaveUp
from dfest_cli.search.exact.demands import Demand
from dfest_cli.search.exact.profiles import Profile, Reach
from dfest_cli.search.exact.programme import Programme
from dfest_cli.search.exact.reading import Formulation, Reading

MOST_DECISIONS = 2**29  # Nodes times values, which must fit in memory.
# Roundings add up as a random walk does. This is over seven of its standard deviations.
ROUNDING_WALKS = 3


class Options(NamedTuple):
    """One feature's values that the trees tell apart, in order and with the row's among them."""

    column: int
    values: Floats
    moves: Floats
    nodes: Indices  # those that do not send them all one way
    goes_left: Mask  # (nodes, values)


class TreeReading(Reading):
    def __init__(
        self, inside: Inside, trees: Trees, reach: Reach, own: Floats, deadline: Deadline
    ) -> None:
        super().__init__(inside, reach, own, deadline)
        self.trees = trees
        self.own_sum = trees.scores(reach.own[None])[0]

    def formulation(self, unit: float) -> Formulation:
        return _TreeFormulation(self, unit)

    @cached_property
    def options(self) -> list[Options]:
        found = []
        n_decisions = 0
        for profile in self.reach.profiles:
            nodes = self._undecided_nodes(profile)
            n_decisions += len(nodes) * len(profile.values)
            if n_decisions > MOST_DECISIONS:
                raise GaveUp
            if len(nodes) or profile.column in self.reach.ruled_columns:
                found.append(self._options_of(profile, nodes))
        return found

    def _undecided_nodes(self, profile: Profile) -> Indices:
        """It passes over most of those whose thresholds are out of the feature's reach."""
        trees = self.trees
        nodes = trees.splits_on(profile.outputs)
        cells = np.vstack([self.reach.own[profile.outputs], profile.cells])
        output = profile.outputs.searchsorted(trees.column[nodes])
        by_set = np.isnan(trees.threshold[nodes])
        if profile.lattice and (np.nan_to_num(cells[:, np.unique(output[by_set])]) % 1).any():
            raise Unreadable("a category that the trees take from a column of fractions")
        lowest, highest = cells.min(axis=0)[output], cells.max(axis=0)[output]
        is_beyond = (trees.threshold[nodes] < lowest) | (trees.threshold[nodes] >= highest)
        return np.asarray(nodes[~is_beyond | trees.zero_is_gap[nodes]])

    def _options_of(self, profile: Profile, nodes: Indices) -> Options:
        is_other = profile.moves != 0
        values = np.append(self.reach.space.row[profile.column], profile.values[is_other])
        moves = np.append(0.0, profile.moves[is_other])
        cells = np.vstack([self.reach.own[profile.outputs], profile.cells[is_other]]).T
        output = profile.outputs.searchsorted(self.trees.column[nodes])
        goes_left = np.empty((len(nodes), len(values)), dtype=bool)
        for part in batches(*goes_left.shape):
            self.deadline.check()
            goes_left[part] = self.trees.goes_left(nodes[part], cells[output[part]])

        kept = np.argsort(np.abs(moves), kind="stable")
        if profile.column not in self.reach.ruled_columns:
            # Of the values that every node treats alike, only the nearest can be wanted.
            patterns = np.packbits(goes_left, axis=0).T
            kept = np.array([*{patterns[at].tobytes(): at for at in kept[::-1].tolist()}.values()])
        kept = kept[np.lexsort((values[kept], moves[kept]))]
        goes_left = goes_left[:, kept]
        tells = goes_left.any(axis=1) & ~goes_left.all(axis=1)
        return Options(profile.column, values[kept], moves[kept], nodes[tells], goes_left[tells])

    def _gains_at(self, points: Floats) -> Floats:
        reach = self.reach
        matrix = np.tile(reach.own, (len(points), 1))
        for profile in reach.profiles:
            values = points[:, profile.column]
            moved = np.flatnonzero(values != reach.space.row[profile.column])
            cells = profile.cells[profile.values.searchsorted(values[moved])]
            matrix[np.ix_(moved, profile.outputs)] = cells
        return np.asarray(self.trees.scores(matrix) - self.own_sum)

    def _noise_and_limit(self, errors: Floats) -> tuple[Floats, Floats]:
        largest = np.abs(self.own - self.own_sum) + self.trees.largest_sum
        walk = ROUNDING_WALKS * np.sqrt(len(self.trees.roots) + 2)
        noise = walk * np.finfo(self.inside.precision).eps * largest
        return np.maximum(noise, 2 * errors), 2 * noise


class _TreeFormulation(Formulation):
    def __init__(self, reading: TreeReading, unit: float) -> None:
        self.programme = programme = Programme()
        self._reading = reading
        reach, trees = reading.reach, reading.trees
        self._most = np.inf
        if reach.radius < np.inf:
            self._most = float(reach.space.cost.terms(np.array(reach.radius / unit)))
            programme.cap_cost(self._most)

        self._choices: list[Choice] = []
        self._costs: list[list[float]] = []
        self._splits: dict[int, tuple[int, int, int]] = {}  # the feature, its line, and a bit set
        for options in reading.options:
            self._add_choice(options, reach.space.cost.terms(options.moves / unit))
        columns = [options.column for options in reading.options]
        keep_rules(programme, reach, dict(zip(columns, self._choices, strict=True)))

        splits = np.flatnonzero(trees.left >= 0)
        stays_left = np.zeros(len(trees.left), dtype=bool)
        stays_left[splits] = trees.goes_left(splits, reach.own[trees.column[splits], None])[:, 0]
        self._stays_left: list[bool] = stays_left.tolist()
        self._children = trees.left.tolist(), trees.right.tolist()
        self._first_leaf = programme.n_variables
        self._leaves: list[int] = []
        for root in trees.roots.tolist():
            leaves = self._reach(root, {}, 0.0)
            programme.require(leaves, np.ones(len(leaves)), 1, 1)
        self.variables = programme.variables(len(self._leaves))
        self.gains = trees.values[self._leaves]
        self.fixed_gain = -reading.own_sum

    def demand(self, demand: Demand, gain: float) -> None:
        super().demand(demand, gain)
        n_trees = len(self._reading.trees.roots)
        if demand.strict and demand.least == 0 and self._reading.inside.scale == "votes":
            # Whole votes tie exactly and often, and a win by them alone is a whole vote away.
            votes = self.gains * n_trees
            is_split = (np.abs(votes - np.rint(votes)) > 1e-12).any(axis=1)
            self.programme.require_at_least(self.variables, votes @ demand.weights + is_split, 0.5)

    def points(self, solution: Floats) -> Floats:
        point = self._reading.reach.space.row.copy()
        for options, choice in zip(self._reading.options, self._choices, strict=True):
            point[options.column] = options.values[choice.chosen(solution)]
        return point[None]

    def rule_out(self, solution: Floats) -> bool:
        reached = self.variables[solution[self.variables] > 0.5]
        self.programme.require(reached, np.ones(len(reached)), most=len(reached) - 1)
        return True

    def _add_choice(self, options: Options, costs: Floats) -> None:
        self._reading.deadline.check()
        feature = len(self._choices)
        self._choices.append(Choice(self.programme, options.values, costs))
        by_cost = np.argsort(costs, kind="stable")  # so that a set's lowest bit is its cheapest
        self._costs.append(costs[by_cost].tolist())
        bits = np.packbits(options.goes_left[:, by_cost], axis=1, bitorder="little")
        for line, node in enumerate(options.nodes.tolist()):
            self._splits[node] = feature, line, int.from_bytes(bits[line].tobytes(), "little")

    def _reach(self, node: int, open_to: dict[int, int], cost: float) -> range:
        """The variables of the leaves below that a point within the radius can reach."""
        lefts, rights = self._children
        while lefts[node] >= 0 and node not in self._splits:
            node = lefts[node] if self._stays_left[node] else rights[node]
        start = self._first_leaf + len(self._leaves)
        if lefts[node] < 0:
            self._reading.deadline.check()
            self._leaves.append(node)
            return range(start, start + 1)
        feature, line, going_left = self._splits[node]
        costs = self._costs[feature]
        possible = open_to.get(feature, (1 << len(costs)) - 1)
        others = cost - costs[(possible & -possible).bit_length() - 1]
        sides = (lefts[node], possible & going_left), (rights[node], possible & ~going_left)
        for side, (child, kept) in enumerate(sides):
            needed = others + costs[(kept & -kept).bit_length() - 1]
            if kept and needed <= self._most:
                leaves = self._reach(child, open_to | {feature: kept}, needed)
                if kept != possible:
                    goes_left = self._reading.options[feature].goes_left[line]
                    self._only_if(leaves, self._choices[feature], goes_left != side)
        return range(start, self._first_leaf + len(self._leaves))

    def _only_if(self, leaves: range, choice: Choice, admitted: Mask) -> None:
        variables, weights, constant = choice.among(admitted)
        which = np.concatenate([np.arange(leaves.start, leaves.stop), variables])
        self.programme.require(which, np.append(np.ones(len(leaves)), -weights), most=constant)
