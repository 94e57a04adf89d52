"""Tree ensembles, after Kantchelian, Tygar and Joseph (2016): a variable a threshold and a leaf.

A feature's cost is constant between thresholds, so the programme is linear. Thresholds and leaves
beyond the radius are left out, which is most of the speed.
"""

from typing import NamedTuple

import numpy as np

from dfest_cli.core import Space
from dfest_cli.core.arrays import Floats, Indices, Mask
from dfest_cli.core.inside import Inside, Trees
from dfest_cli.search.exact import options
from dfest_cli.search.exact.options import Options
from dfest_cli.search.exact.programme import Programme

# How far past a threshold to step, as a share of the values: for float64, and for float32 steps.
CROSSINGS = (1e-13, 1e-6)


class _Choice(NamedTuple):
    """One feature's options, in order along it and with staying put among them."""

    options: Options
    goes_left: Mask  # (its nodes, options)
    nodes: Indices


class TreeProgramme:
    def __init__(
        self, inside: Inside, trees: Trees, space: Space, radius: float, unit: float
    ) -> None:
        self.programme, self._space = Programme(), space
        own = inside.read(space.row[None])[0][0]
        self._choices = _choices(inside, trees, space, own, radius)
        splits = np.flatnonzero(trees.left >= 0)
        stays_left = np.zeros(len(trees.left), dtype=bool)
        stays_left[splits] = trees.goes_left(splits, own[trees.column[splits], None])[:, 0]
        self._stays_left: list[bool] = stays_left.tolist()

        # Variable j of a feature is 1 if its option comes after the j-th.
        self._steps, self._costs = [], []
        self._splits: dict[int, tuple[int, int, int]] = {}  # the feature, its line, and a bit set
        first_options = 0.0
        for number, choice in enumerate(self._choices):
            costs = space.cost.terms(choice.options.moves / unit)
            steps = self.programme.variables(len(costs) - 1, cost=np.diff(costs), whole=True)
            for earlier in steps[:-1].tolist():
                self.programme.require([earlier, earlier + 1], [1, -1], least=0)
            first_options += costs[0]
            self._steps.append(steps)
            by_cost = np.argsort(costs, kind="stable")  # so that a set's lowest bit is its cheapest
            self._costs.append(costs[by_cost].tolist())
            bits = np.packbits(choice.goes_left[:, by_cost], axis=1, bitorder="little")
            for line, node in enumerate(choice.nodes.tolist()):
                self._splits[node] = number, line, int.from_bytes(bits[line].tobytes(), "little")
        self._first_leaf = 1 + int(self.programme.variables(1, 1, 1, cost=first_options)[0])
        self._most = float(space.cost.terms(np.array(radius / unit)))
        if radius < np.inf:
            self.programme.cap_cost(self._most)

        self._leaves: list[int] = []
        self._children = trees.left.tolist(), trees.right.tolist()
        for root in trees.roots.tolist():
            leaves = self._reach(root, {}, 0.0)
            self.programme.require(leaves, np.ones(len(leaves)), 1, 1)
        self.variables = self.programme.variables(len(self._leaves))
        self.gains = trees.values[self._leaves]
        self.base = -trees.scores(own[None])[0]

    def offset(self, point: Floats) -> Floats:
        offset = np.zeros(len(self._space.free))
        for choice, steps in zip(self._choices, self._steps, strict=True):
            chosen = int(np.rint(point[steps]).sum())
            offset[choice.options.coordinates[chosen]] = choice.options.moves[chosen]
        return offset

    def rule_out(self, point: Floats) -> None:
        reached = self.variables[point[self.variables] > 0.5]
        self.programme.require(reached, np.ones(len(reached)), most=len(reached) - 1)

    def _reach(self, node: int, open_to: dict[int, int], cost: float) -> range:
        """The variables of the leaves below that a point within the radius can reach."""
        lefts, rights = self._children
        while lefts[node] >= 0 and node not in self._splits:
            node = lefts[node] if self._stays_left[node] else rights[node]
        start = self._first_leaf + len(self._leaves)
        if lefts[node] < 0:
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
                    self._only_if(leaves, feature, self._choices[feature].goes_left[line] != side)
        return range(start, self._first_leaf + len(self._leaves))

    def _only_if(self, leaves: range, feature: int, admitted: Mask) -> None:
        turns = np.flatnonzero(admitted[1:] != admitted[:-1])
        weights = np.concatenate([np.ones(len(leaves)), np.where(admitted[turns], 1, -1)])
        self.programme.require([*leaves, *self._steps[feature][turns]], weights, most=admitted[0])


def _choices(
    inside: Inside, trees: Trees, space: Space, own: Floats, radius: float
) -> list[_Choice]:
    splits = np.flatnonzero(trees.left >= 0)
    features = options.listed(space)
    for at, slope in zip(options.unlisted(space), options.slopes(inside, space, own), strict=True):
        nodes = splits[slope[trees.column[splits]] != 0]
        features.append(_crossings(space, at, trees, nodes, own, slope))
    features = [each.where(np.abs(each.moves) <= radius) for each in features]
    together = Options(*map(np.concatenate, zip(*features, strict=True)))
    ends = np.cumsum([len(each.moves) for each in features])
    matrices = np.split(options.seen_by_scorer(inside, space, together), ends[:-1])
    choices = []
    for feature, matrix in zip(features, matrices, strict=True):
        touched = ((matrix != own) & ~(np.isnan(matrix) & np.isnan(own))).any(axis=0)
        nodes = splits[touched[trees.column[splits]]]
        if not len(nodes):
            continue
        moves = np.append(0.0, feature.moves)
        goes_left = trees.goes_left(nodes, np.vstack([own, matrix]).T[trees.column[nodes]])
        by_cost = np.argsort(np.abs(moves), kind="stable").tolist()
        kept = np.array([*{goes_left[:, at].tobytes(): at for at in by_cost[::-1]}.values()])
        kept = kept[np.argsort(moves[kept], kind="stable")]
        if len(kept) > 1:
            coordinates = np.append(feature.coordinates[0], feature.coordinates)
            choices.append(
                _Choice(Options(coordinates[kept], moves[kept]), goes_left[:, kept], nodes)
            )
    return choices


def _crossings(
    space: Space, at: int, trees: Trees, nodes: Indices, own: Floats, slope: Floats
) -> Options:
    """The least allowed moves of a number that pass each threshold, among others that do not."""
    gapped = nodes[trees.zero_is_gap[nodes]]
    columns = trees.column[np.append(nodes, gapped)]
    thresholds = np.append(trees.threshold[nodes], np.zeros(len(gapped)))
    if np.isnan(thresholds).any():  # a set of whole numbers
        codes = np.unique([code for node in nodes.tolist() for code in trees.sets.get(node, ())])
        codes = np.concatenate([codes - 0.5, codes + 0.5])
        columns, thresholds = (
            np.append(columns, [columns[0]] * len(codes)),
            np.append(thresholds, codes),
        )
    exact = (thresholds - own[columns]) / slope[columns]
    sizes = np.abs(exact) + np.abs(own[columns] / slope[columns])
    sizes += abs(space.origin[at] / space.scale[at]) + 1e-9
    moves = np.concatenate([exact + way * share * sizes for share in CROSSINGS for way in (1, -1)])
    moves = moves[np.isfinite(moves)]
    moves = np.unique(np.sign(moves) * np.maximum(np.abs(moves), space.gap[at]))
    for spacing in space.grid.spacing[space.grid.at == at]:
        moves = np.append(moves, moves + np.sign(moves) * spacing)
    moves = np.unique(space.along(at, moves))
    return Options(np.full(np.count_nonzero(moves), at), moves[moves != 0])
